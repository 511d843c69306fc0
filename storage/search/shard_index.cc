#include "storage/search/shard_index.h"

#include <fmt/core.h>

#include <utility>

#include "storage/search/index_batch.h"
#include "storage/search/rebuild.h"

namespace coldshard {
namespace {

// Marks an index that a write has found unusable. Any other failure is returned.
absl::Status NoteDamage(ShardFile& file, IndexId id, const absl::Status& failure) {
  if (id == IndexId{} || !IsIndexDamage(failure)) {
    return failure;
  }
  return file.Write(Durability::kRedoable, [&](Database& db) {
    ASSIGN_OR_RETURN(
        const int64_t marked,
        db.Sql("UPDATE search_indexes SET damage = ? WHERE id = ?", MessageOf(failure), id)
            .Changes());
    return marked > 0 ? absl::OkStatus() : failure;
  });
}

// Merges some of the index's segments. True once there is only one, which has no removed entries.
absl::StatusOr<bool> MergeSome(Database& db, const SearchIndex& index) {
  constexpr int kPagesAtOnce = 2000;
  ASSIGN_OR_RETURN(const int64_t before, db.Sql("SELECT total_changes()").Int());
  RETURN_IF_ERROR(
      db.Sql(fmt::format("INSERT INTO {0}({0}, rank) VALUES ('merge', ?)", index.table()),
             -kPagesAtOnce)
          .Run());
  ASSIGN_OR_RETURN(const int64_t after, db.Sql("SELECT total_changes()").Int());
  return after - before < 2;  // FTS5's documented sign that it found nothing to do.
}

}  // namespace

ShardIndex::ShardIndex(std::shared_ptr<ShardFile> file, ProjectSpec spec)
    : file_(std::move(file)), spec_(std::move(spec)), definition_(DefinitionOf(spec_)) {}

absl::Status ShardIndex::Cover(const std::vector<CopyId>& copies, const Progress& progress) {
  for (size_t done = 0; done < copies.size();) {
    IndexId suspect{};
    const absl::Status status = file_->Write(Durability::kRedoable, [&](Database& db) {
      ASSIGN_OR_RETURN(std::optional<SearchIndex> index, Indexes(db).Find(IndexState::kActive));
      if (!index) {
        ASSIGN_OR_RETURN(index, Indexes(db).Create(IndexState::kActive, definition_));
      }
      if (!index->damage.empty()) {
        done = copies.size();
      }
      IndexBatch batch(db, spec_, *index, {});
      for (; done < copies.size(); ++done) {
        const absl::StatusOr<bool> whole = batch.Add(copies[done]);
        suspect = batch.copy_is_damaged() ? IndexId{} : index->id;
        RETURN_IF_ERROR(whole.status());
        if (!*whole) {
          break;
        }
      }
      return batch.Finish();
    });
    RETURN_IF_ERROR(NoteDamage(*file_, suspect, status));
    RETURN_IF_ERROR(progress(0, 0));
  }
  return absl::OkStatus();
}

absl::Status ShardIndex::Rewrite(const Progress& progress) {
  for (bool done = false; !done;) {
    bool needs_rebuild = false;
    IndexId suspect{};
    const absl::Status status = file_->Write(Durability::kPowerLoss, [&](Database& db) {
      ASSIGN_OR_RETURN(const std::vector<SearchIndex> all, Indexes(db).All());
      done = true;
      for (const SearchIndex& index : all) {
        const bool spoilt = index.has_residue || !index.damage.empty();
        if (spoilt && index.state == IndexState::kActive) {
          needs_rebuild = true;
        } else if (spoilt) {
          RETURN_IF_ERROR(Indexes(db).Drop(index));
        } else if (done && index.has_table()) {
          suspect = index.id;
          ASSIGN_OR_RETURN(done, MergeSome(db, index));
          suspect = {};
        }
      }
      return absl::OkStatus();
    });
    RETURN_IF_ERROR(NoteDamage(*file_, suspect, status));
    if (needs_rebuild) {
      RETURN_IF_ERROR(RebuildIndex(*this, {.skip_damaged = true}, [&](const RebuildProgress&) {
                        return progress(0, 0);
                      }).status());
    }
    done &= status.ok() && !needs_rebuild;
    RETURN_IF_ERROR(progress(0, 0));
  }
  return absl::OkStatus();
}

void ShardIndex::NoteRunning(LeaseEpoch epoch) {
  const absl::MutexLock lock(&mutex_);
  running_.insert(epoch);
}

void ShardIndex::NoteStopped(LeaseEpoch epoch) {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = running_.find(epoch); found != running_.end()) {
    running_.erase(found);
  }
}

bool ShardIndex::IsRunning(LeaseEpoch epoch) {
  const absl::MutexLock lock(&mutex_);
  return running_.contains(epoch);
}

}  // namespace coldshard

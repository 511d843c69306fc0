#include "storage/search/rebuild.h"

#include <fmt/core.h>

#include "absl/time/clock.h"
#include "storage/search/index_batch.h"
#include "storage/search/parity.h"
#include "storage/search/shard_index.h"

namespace coldshard {
namespace {

constexpr int64_t kCopiesInPage = 4096;

class Rebuild {
 public:
  Rebuild(ShardIndex& shard, const RebuildOptions& options)
      : shard_(shard), file_(shard.file()), options_(options) {}

  Rebuild(const Rebuild&) = delete;
  Rebuild& operator=(const Rebuild&) = delete;
  ~Rebuild() { shard_.NoteStopped(epoch_); }

  absl::StatusOr<RebuildProgress> Run(const OnRebuildProgress& on_progress) {
    RETURN_IF_ERROR(file_.Write(Durability::kPowerLoss, [&](Database& db) { return Begin(db); }));
    const absl::Status status = Work(on_progress);
    if (status.ok()) {
      return progress_;
    }
    if (!absl::IsCancelled(status)) {
      // If this fails too, the run shows as interrupted, which has the same remedy.
      AsHolder(Durability::kRedoable, [&](Database&, RebuildLease& lease, SearchIndex&) {
        lease.error = MessageOf(status);
        return absl::OkStatus();
      }).IgnoreError();
    }
    return status;
  }

 private:
  using Step = absl::FunctionRef<absl::Status(Database&, RebuildLease&, SearchIndex&)>;

  IndexState TargetState() const {
    return options_.roll_back ? IndexState::kPrevious : IndexState::kBuilding;
  }

  absl::Status Begin(Database& db) {
    ASSIGN_OR_RETURN(RebuildLease lease, ReadLease(db));
    if (shard_.IsRunning(lease.epoch) && lease.epoch != options_.take_over) {
      return Error(
          Reason::kLeaseHeld, "its index is being rebuilt by " + lease.Holder(),
          fmt::format("wait for that; or if it is stuck, add --take-over {}", Raw(lease.epoch)));
    }
    lease.Take();
    ASSIGN_OR_RETURN(progress_.index, ChooseIndex(db));
    if (lease.index != progress_.index) {
      lease.index = progress_.index;
      lease.cursor = {};
      ASSIGN_OR_RETURN(const int64_t newest, db.Sql("SELECT max(id) FROM copies").Int());
      lease.snapshot = CopyId{newest};
    }
    ASSIGN_OR_RETURN(progress_.total_copies, Indexes(db).CountPending(lease.index, {}));
    // Under the write lock, so that nobody sees the lease without its run.
    epoch_ = lease.epoch;
    shard_.NoteRunning(epoch_);
    return WriteLease(db, lease);
  }

  absl::StatusOr<IndexId> ChooseIndex(Database& db) const {
    Indexes indexes(db);
    ASSIGN_OR_RETURN(std::optional<SearchIndex> index, indexes.Find(TargetState()));
    if (options_.roll_back) {
      if (!index || !index->damage.empty()) {
        return Error(Reason::kConstraintFailed, "it has no sound index to roll back to",
                     "run `coldshard rebuild-index` to make a new one");
      }
      return index->id;
    }
    if (index && (options_.start_over || index->definition != shard_.definition() ||
                  !index->damage.empty())) {
      RETURN_IF_ERROR(indexes.Drop(*index));
      index.reset();
    }
    if (!index) {
      ASSIGN_OR_RETURN(index, indexes.Create(IndexState::kBuilding, shard_.definition()));
    }
    return index->id;
  }

  absl::StatusOr<SearchIndex> FindTarget(Database& db) const {
    ASSIGN_OR_RETURN(const RebuildLease lease, ReadLease(db));
    if (lease.epoch != epoch_) {
      return Error(Reason::kStaleEpoch, "the rebuild was taken over by " + lease.Holder());
    }
    ASSIGN_OR_RETURN(std::optional<SearchIndex> index, Indexes(db).Find(TargetState()));
    if (!index || index->id != progress_.index) {
      return Error(Reason::kStaleEpoch, "an erasure has discarded the index that was being built",
                   "run `coldshard rebuild-index` again");
    }
    return *std::move(index);
  }

  // One transaction, if the lease is still ours. What `step` does to the lease commits with it.
  absl::Status AsHolder(Durability durability, Step step) {
    return file_.Write(durability, [&](Database& db) {
      ASSIGN_OR_RETURN(SearchIndex index, FindTarget(db));
      ASSIGN_OR_RETURN(RebuildLease lease, ReadLease(db));
      RETURN_IF_ERROR(step(db, lease, index));
      return WriteLease(db, lease);
    });
  }

  absl::Status Work(const OnRebuildProgress& on_progress) {
    RETURN_IF_ERROR(on_progress(progress_));
    do {
      bool reached_end = false;
      RETURN_IF_ERROR(AsHolder(Durability::kRedoable, [&](auto& db, auto& lease, auto& index) {
        ASSIGN_OR_RETURN(reached_end, AddPage(db, lease, index));
        return absl::OkStatus();
      }));
      RETURN_IF_ERROR(on_progress(progress_));
      if (reached_end) {
        RETURN_IF_ERROR(Prove());
        RETURN_IF_ERROR(AsHolder(Durability::kPowerLoss, [&](auto& db, auto& lease, auto& index) {
          return Promote(db, lease, index);
        }));
      }
    } while (!progress_.promoted && absl::Now() < options_.limits.deadline);
    return absl::OkStatus();
  }

  // True if no copy is left after the cursor.
  absl::StatusOr<bool> AddPage(Database& db, RebuildLease& lease, const SearchIndex& index) {
    ASSIGN_OR_RETURN(const std::vector<CopyId> page,
                     Indexes(db).Pending(index.id, lease.cursor, kCopiesInPage));
    IndexBatch batch(db, shard_.spec(), index, options_.limits);
    bool reached_end = std::ssize(page) < kCopiesInPage;
    for (const CopyId copy : page) {
      const absl::StatusOr<bool> whole = batch.Add(copy);
      if (batch.copy_is_damaged() && options_.skip_damaged) {
        batch.Skip(copy);
      } else if (batch.copy_is_damaged()) {
        return Error(Reason::kDamaged, MessageOf(whole.status()),
                     "put back a backup of the shard's file, or add --skip-damaged");
      } else if (!whole.ok()) {
        return whole.status();
      } else if (!*whole) {
        reached_end = false;
        break;
      }
      lease.cursor = copy;
      ++progress_.copies;
    }
    progress_.rows += batch.rows();
    progress_.bytes += batch.bytes();
    RETURN_IF_ERROR(batch.Finish());
    return reached_end;
  }

  absl::Status Prove() {
    absl::Status status = file_.Read([&](Database& db) {
      ASSIGN_OR_RETURN(const SearchIndex index, FindTarget(db));
      return CheckParity(db, index);
    });
    if (!IsIndexDamage(status)) {
      return status;
    }
    RETURN_IF_ERROR(AsHolder(Durability::kRedoable, [&](Database& db, auto&, SearchIndex& index) {
      index.damage = MessageOf(status);
      return Indexes(db).Update(index);
    }));
    return Error(Reason::kDamaged, "the parity check failed: " + MessageOf(status),
                 "run `coldshard rebuild-index` again, which starts afresh");
  }

  // Under the write lock no copy can be sealed, so none falls between the two generations.
  absl::Status Promote(Database& db, RebuildLease& lease, SearchIndex& index) {
    Indexes indexes(db);
    // Copies are not sealed in the order of their ids, so one may have arrived behind the cursor.
    lease.cursor = {};
    ASSIGN_OR_RETURN(const std::vector<CopyId> missed, indexes.Pending(index.id, {}, 1));
    if (!missed.empty()) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(std::vector<SearchIndex> others, indexes.All());
    for (SearchIndex& other : others) {
      if (other.state == IndexState::kActive) {
        other.state = IndexState::kPrevious;
        RETURN_IF_ERROR(indexes.Update(other));
      } else if (other.id != index.id) {
        RETURN_IF_ERROR(indexes.Drop(other));
      }
    }
    index.state = IndexState::kActive;
    lease.index = {};
    progress_.promoted = true;
    return indexes.Update(index);
  }

  ShardIndex& shard_;
  ShardFile& file_;
  const RebuildOptions& options_;
  LeaseEpoch epoch_{};
  RebuildProgress progress_;
};

}  // namespace

absl::StatusOr<RebuildProgress> RebuildIndex(ShardIndex& shard, const RebuildOptions& options,
                                             const OnRebuildProgress& on_progress) {
  return Rebuild(shard, options).Run(on_progress);
}

}  // namespace coldshard

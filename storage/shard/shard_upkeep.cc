#include "storage/shard/shard_upkeep.h"

#include <fmt/core.h>

#include <utility>

#include "absl/time/clock.h"
#include "storage/secure_delete.h"
#include "storage/shard/copies.h"

namespace coldshard {
namespace {

// How long a transaction goes on deleting, so that moves get their turn at the lock.
constexpr absl::Duration kDropTime = absl::Milliseconds(50);
constexpr int64_t kPagesPerShrink = 1024;

SpareState SpareStateOf(CopyState state) {
  if (state == CopyState::kCopying) {
    return SpareState::kIncomplete;
  }
  return state == CopyState::kSuperseded ? SpareState::kSuperseded : SpareState::kUndecided;
}

absl::StatusOr<bool> IsGarbage(Database& db, const Manifest& copy, int64_t superseded_by_ms) {
  if (copy.state != CopyState::kCopying) {
    return db
        .Sql("SELECT 1 FROM copies WHERE id = ? AND state = ? AND superseded_at_ms <= ?", copy.id,
             CopyState::kSuperseded, superseded_by_ms)
        .Exists();
  }
  // If the shard refuses every epoch of its migration, nobody can ever complete it.
  const absl::Status lease =
      ShardLedger(db).CheckLease({MigrationId{Raw(copy.id)}, LeaseEpoch{INT64_MAX}});
  if (Is(lease, Reason::kStaleEpoch)) {
    return true;
  }
  RETURN_IF_ERROR(lease);
  return false;
}

class LocalShardUpkeep final : public ShardUpkeep {
 public:
  LocalShardUpkeep(std::shared_ptr<ShardFile> file, std::shared_ptr<ShardIndex> index)
      : file_(std::move(file)), index_(std::move(index)) {}

  absl::StatusOr<std::vector<Spare>> ListSpares(const Binding& binding, CopyId after,
                                                int64_t limit) override {
    std::vector<Spare> spares;
    RETURN_IF_ERROR(Look(binding, [&](Database& db) {
      return db
          .Sql(R"(SELECT id, session_key, generation, state, superseded_at_ms, stored_bytes
                  FROM copies INDEXED BY spare_copies WHERE state <> 2 AND id > ?
                  ORDER BY id LIMIT ?)",
               after, limit)
          .Each([&](const Row& row) {
            spares.push_back({row.As<CopyId>(0), SessionKey(row.String(1)), row.As<Generation>(2),
                              SpareStateOf(row.As<CopyState>(3)), row.Int(4), row.Int(5)});
          });
    }));
    return spares;
  }

  absl::StatusOr<Dropped> Drop(const Binding& binding, const std::vector<CopyId>& copies,
                               int64_t superseded_by_ms) override {
    ASSIGN_OR_RETURN(const Dropped dropped,
                     DropEach(binding, copies, [&](Database& db, const Manifest& copy) {
                       return IsGarbage(db, copy, superseded_by_ms);
                     }));
    RETURN_IF_ERROR(Shrink());
    return dropped;
  }

  absl::StatusOr<Dropped> Erase(const Binding& binding, const SessionKey& key,
                                CopyId newest) override {
    std::vector<CopyId> copies;
    RETURN_IF_ERROR(Look(binding, [&](Database& db) {
      return db.Sql("SELECT id FROM copies WHERE session_key = ? AND id <= ?", key, newest)
          .Each([&](const Row& row) { copies.push_back(row.As<CopyId>(0)); });
    }));
    return DropEach(binding, copies, [](Database&, const Manifest&) { return true; });
  }

  absl::Status Wipe(const Binding& binding) override {
    int64_t unwiped = 0;
    RETURN_IF_ERROR(Look(binding, [&](Database& db) {
      ASSIGN_OR_RETURN(unwiped, db.Sql("SELECT dropped FROM wipes WHERE dropped > wiped").Int());
      return absl::OkStatus();
    }));
    if (unwiped > 0) {
      RETURN_IF_ERROR(index_->Rewrite([](int64_t, int64_t) { return absl::OkStatus(); }));
      // secure_delete is not enough: a page that is split leaves stale cells in its unused part.
      RETURN_IF_ERROR(file_->Exclusively([](Database& db) { return db.Script("VACUUM"); }));
      RETURN_IF_ERROR(file_->Write(Durability::kPowerLoss, [&](Database& db) {
        return db.Sql("UPDATE wipes SET wiped = max(wiped, ?)", unwiped).Run();
      }));
    }
    // In any case, since the log can hold chunks that were never committed.
    return file_->Exclusively(EmptyLog);
  }

 private:
  using Test = absl::FunctionRef<absl::StatusOr<bool>(Database& db, const Manifest& copy)>;

  absl::Status Look(const Binding& binding, ShardFile::Body body) {
    return file_->Read([&](Database& db) {
      RETURN_IF_ERROR(ShardLedger(db).Check(binding).status());
      return body(db);
    });
  }

  // A copy is judged in the transaction that begins to delete it, and is never served after that.
  absl::StatusOr<Dropped> DropEach(const Binding& binding, const std::vector<CopyId>& copies,
                                   Test may_go) {
    Dropped dropped;
    bool begun = false;
    // Returns whether it has done with the copy.
    const auto drop_some = [&](Database& db, CopyId id) -> absl::StatusOr<bool> {
      if (!begun) {
        ASSIGN_OR_RETURN(const std::optional<Manifest> copy, Copies(db).Find(id));
        ASSIGN_OR_RETURN(begun, copy ? may_go(db, *copy) : false);
        if (!begun) {
          return true;
        }
        ++dropped.copies;
        dropped.stored_bytes += copy->stats.stored_bytes;
      }
      ASSIGN_OR_RETURN(const bool gone, Copies(db).DropSome(id));
      begun = !gone;
      return gone;
    };
    for (size_t next = 0; next < copies.size();) {
      RETURN_IF_ERROR(file_->Write(Durability::kPowerLoss, [&](Database& db) {
        RETURN_IF_ERROR(ShardLedger(db).BeginStep(binding).status());
        for (const absl::Time end = absl::Now() + kDropTime;
             next < copies.size() && absl::Now() < end;) {
          ASSIGN_OR_RETURN(const bool done, drop_some(db, copies[next]));
          next += done ? 1 : 0;
        }
        return absl::OkStatus();
      }));
    }
    return dropped;
  }

  absl::Status Shrink() {
    for (int64_t pages = INT64_MAX; pages > kPagesPerShrink;) {
      RETURN_IF_ERROR(file_->Write(Durability::kRedoable, [&](Database& db) {
        ASSIGN_OR_RETURN(pages, db.Sql("PRAGMA freelist_count").Int());
        return db.Script(fmt::format("PRAGMA incremental_vacuum({})", kPagesPerShrink));
      }));
    }
    // The file is cut by a checkpoint. If a reader is in the way, a later one will do.
    const absl::Status status = file_->Exclusively(EmptyLog);
    return Is(status, Reason::kBusy) ? absl::OkStatus() : status;
  }

  const std::shared_ptr<ShardFile> file_;
  const std::shared_ptr<ShardIndex> index_;
};

}  // namespace

std::unique_ptr<ShardUpkeep> MakeShardUpkeep(std::shared_ptr<ShardFile> file,
                                             std::shared_ptr<ShardIndex> index) {
  return std::make_unique<LocalShardUpkeep>(std::move(file), std::move(index));
}

}  // namespace coldshard

#include "storage/shard/shard_store.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "absl/time/clock.h"
#include "storage/outcomes.h"
#include "storage/shard/copies.h"
#include "storage/shard/copy_reader.h"
#include "storage/shard/shard_file.h"
#include "storage/storage_options.h"

namespace coldshard {
namespace {

// How much a Copy gathers before it commits.
constexpr size_t kCommitBytes = kMiB;

bool IsReleasedBy(const Manifest& copy, const Move& move) {
  return copy.state >= CopyState::kReleased && copy.leaving_by == move.lease.migration;
}

absl::Status NotOurs(const Move& move) {
  return Error(Reason::kStaleEpoch, fmt::format("copy {} is not migration {}'s to move",
                                                Raw(move.source_copy), Raw(move.lease.migration)));
}

class ShardStore final : public Store {
 public:
  ShardStore(StoreName name, std::shared_ptr<ShardFile> file, std::shared_ptr<ShardIndex> index)
      : name_(std::move(name)),
        shared_file_(std::move(file)),
        file_(*shared_file_),
        index_(std::move(index)) {}

  const StoreName& name() const override { return name_; }

  absl::StatusOr<StoreInfo> Describe(const Binding& binding) override {
    StoreInfo info;
    const absl::Status status = file_.Read([&](Database& db) {
      ASSIGN_OR_RETURN(info, ShardLedger(db).Check(binding));
      ASSIGN_OR_RETURN(info.space, db.MeasureSpace());
      return absl::OkStatus();
    });
    const bool not_made_yet = binding.store_id.empty() && Is(status, Reason::kStoreMissing);
    if (!status.ok() && !not_made_yet) {
      return status;
    }
    return info;
  }

  absl::StatusOr<StoreInfo> Claim(const std::string& journal_id) override {
    RETURN_IF_ERROR(file_.Create());
    RETURN_IF_ERROR(file_.Write(Durability::kPowerLoss,
                                [&](Database& db) { return ShardLedger(db).Claim(journal_id); }));
    return Describe({.journal_id = journal_id});
  }

  absl::StatusOr<BatchResult> Inspect(const Batch& batch, const Progress& /*progress*/) override {
    return Commit(batch, Outcomes(batch), [&](Database& db, const Move& move, Outcome& outcome) {
      RETURN_IF_ERROR(ShardLedger(db).AdmitToUnwind(move.lease));
      ASSIGN_OR_RETURN(const std::optional<Manifest> copy, Copies(db).Find(move.source_copy));
      outcome.finalized = batch.side == Side::kSource && copy && IsReleasedBy(*copy, move);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<BatchResult> Prepare(const Batch& batch, const Progress& /*progress*/) override {
    return Commit(batch, Outcomes(batch), [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).Admit(move.lease));
      ASSIGN_OR_RETURN(const Manifest copy, SourceCopy(db, move));
      if (copy.state >= CopyState::kReleased && !IsReleasedBy(copy, move)) {
        return NotOurs(move);
      }
      return Copies(db).SetLeavingBy(copy.id, move.lease.migration);
    });
  }

  absl::StatusOr<BatchResult> Copy(const Batch& batch, const Progress& progress) override {
    Outcomes outcomes(batch);
    std::vector<Wanted> wanted;
    std::vector<size_t> moves;  // By position in `wanted`.
    RETURN_IF_ERROR(Look(batch, outcomes, [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).CheckLease(move.lease));
      ASSIGN_OR_RETURN(const std::optional<Manifest> copy, Copies(db).Find(move.target_copy()));
      if (!copy || copy->state == CopyState::kCopying) {
        wanted.push_back({move.lease, move.key, move.generation, move.source_copy,
                          /*first_row=*/copy ? copy->stats.rows : 0});
        moves.push_back(&move - batch.moves.data());
      }
      return absl::OkStatus();
    }));
    std::vector<Piece> gathered;
    size_t gathered_bytes = 0;
    const absl::Status fetched = batch.peer->Fetch(wanted, [&](Piece piece) {
      piece.wanted = moves[piece.wanted];
      gathered_bytes += piece.layout.size() + piece.chunk.data.size();
      gathered.push_back(std::move(piece));
      if (gathered_bytes < kCommitBytes) {
        return absl::OkStatus();
      }
      gathered_bytes = 0;
      return Keep(batch, std::exchange(gathered, {}), outcomes, progress);
    });
    RETURN_IF_ERROR(Keep(batch, gathered, outcomes, progress));
    RETURN_IF_ERROR(fetched);
    return std::move(outcomes).Finish();
  }

  // The manifest's hash will do: whoever receives the chunks checks them against it.
  absl::StatusOr<BatchResult> Hash(const Batch& batch, const Progress& /*progress*/) override {
    Outcomes outcomes(batch);
    RETURN_IF_ERROR(Look(batch, outcomes, [&](Database& db, const Move& move, Outcome& outcome) {
      RETURN_IF_ERROR(ShardLedger(db).CheckLease(move.lease));
      ASSIGN_OR_RETURN(const Manifest copy, SourceCopy(db, move));
      outcome.stats = copy.stats;
      return absl::OkStatus();
    }));
    return std::move(outcomes).Finish();
  }

  absl::StatusOr<BatchResult> Seal(const Batch& batch, const Progress& progress) override {
    Outcomes outcomes(batch);
    ChunkDecoder decoder;
    std::map<CopyId, std::vector<Value>> table_rows;
    std::map<CopyId, std::optional<Manifest>> copies;
    RETURN_IF_ERROR(Look(batch, outcomes, [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).CheckLease(move.lease));
      ASSIGN_OR_RETURN(copies[move.target_copy()], Copies(db).Find(move.target_copy()));
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome& outcome) {
      const std::optional<Manifest>& copy = copies[move.target_copy()];
      if (!copy) {
        return Error(Reason::kInternal, "there is no copy to seal");
      }
      const auto count = [&counts = table_rows[copy->id]](const RowRun& run) {
        counts.resize(std::max(counts.size(), run.table() + 1), Value::Integer(0));
        counts[run.table()].integer += std::ssize(run);
      };
      ASSIGN_OR_RETURN(
          outcome.stats,
          Naming(copy->id, move.key,
                 UnlessAbandoned(move, HashCopy(file_, *copy, decoder, progress, count))));
      if (outcome.stats.hash != move.hash) {
        return Error(Reason::kSessionChanged, "the copy does not match the source's hash");
      }
      return absl::OkStatus();
    }));
    ASSIGN_OR_RETURN(
        BatchResult result,
        Commit(batch, std::move(outcomes), [&](Database& db, const Move& move, Outcome& outcome) {
          RETURN_IF_ERROR(ShardLedger(db).Admit(move.lease));
          const CopyId id = move.target_copy();
          return Copies(db).Seal(id, outcome.stats, Tuple(table_rows[id]));
        }));
    std::vector<CopyId> sealed;
    for (size_t i = 0; i < batch.moves.size(); ++i) {
      if (result.outcomes[i].status.ok()) {
        sealed.push_back(batch.moves[i].target_copy());
      }
    }
    // Activate makes sure of this. Doing it now keeps it out of the purge's way.
    RETURN_IF_ERROR(index_->Cover(sealed, progress));
    return result;
  }

  absl::StatusOr<BatchResult> Finalize(const Batch& batch, const Progress& /*progress*/) override {
    return Commit(batch, Outcomes(batch), [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).Admit(move.lease));
      ASSIGN_OR_RETURN(const Manifest copy, SourceCopy(db, move));
      if (copy.leaving_by != move.lease.migration || copy.stats.hash != move.hash) {
        return NotOurs(move);
      }
      return Copies(db).SetState(copy.id, std::max(copy.state, CopyState::kReleased));
    });
  }

  absl::StatusOr<BatchResult> Activate(const Batch& batch, const Progress& progress) override {
    Outcomes outcomes(batch);
    std::map<CopyId, Manifest> copies;
    RETURN_IF_ERROR(Look(batch, outcomes, [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).CheckLease(move.lease));
      const CopyId id = move.target_copy();
      ASSIGN_OR_RETURN(copies[id], Sealed(db, id, move.key, move.generation));
      return absl::OkStatus();
    }));
    // Time has passed since Seal, and the source is about to lose its rows.
    std::vector<CopyId> sound;
    RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome&) {
      const Manifest& copy = copies[move.target_copy()];
      RETURN_IF_ERROR(
          Naming(copy.id, move.key,
                 ForEachChunk(file_, copy, 0, INT64_MAX, /*backwards=*/false, [&](Chunk& chunk) {
                   RETURN_IF_ERROR(VerifyChunk(chunk, copy.layout, copy.generation));
                   return progress(0, 0);
                 })));
      sound.push_back(copy.id);
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(index_->Cover(sound, progress));
    return Commit(batch, std::move(outcomes), [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).Admit(move.lease));
      ASSIGN_OR_RETURN(const Manifest copy,
                       Copies(db).FindSealed(move.target_copy(), move.key, move.generation));
      return Copies(db).SetState(copy.id, std::max(copy.state, CopyState::kLive));
    });
  }

  absl::StatusOr<BatchResult> Purge(const Batch& batch, const Progress& /*progress*/) override {
    return Commit(batch, Outcomes(batch), [&](Database& db, const Move& move, Outcome&) {
      RETURN_IF_ERROR(ShardLedger(db).Admit(move.lease));
      ASSIGN_OR_RETURN(const Manifest copy, SourceCopy(db, move));
      if (!IsReleasedBy(copy, move)) {
        return NotOurs(move);
      }
      // A deleted session has waited out its grace period already.
      return Copies(db).Supersede(
          copy.id, move.discard == Discard::kIfDeleted ? 0 : absl::ToUnixMillis(absl::Now()));
    });
  }

  absl::StatusOr<BatchResult> Abandon(const Batch& batch, const Progress& progress) override {
    const bool source = batch.side == Side::kSource;
    ASSIGN_OR_RETURN(
        BatchResult result,
        Commit(batch, Outcomes(batch), [&](Database& db, const Move& move, Outcome&) {
          RETURN_IF_ERROR(ShardLedger(db).Abandon(move.lease));
          ASSIGN_OR_RETURN(const std::optional<Manifest> copy,
                           Copies(db).Find(source ? move.source_copy : move.target_copy()));
          if (copy && (source ? IsReleasedBy(*copy, move) : copy->state >= CopyState::kLive)) {
            return Error(Reason::kPastPointOfNoReturn, "the session has changed hands");
          }
          return source && copy && copy->leaving_by == move.lease.migration
                     ? Copies(db).SetLeavingBy(copy->id, MigrationId{})
                     : absl::OkStatus();
        }));
    // The tombstone now keeps every other step away from the copy.
    for (size_t i = 0; !source && i < batch.moves.size(); ++i) {
      for (bool gone = !result.outcomes[i].status.ok(); !gone;) {
        RETURN_IF_ERROR(file_.Write(Durability::kPowerLoss, [&](Database& db) {
          ASSIGN_OR_RETURN(gone, Copies(db).DropSome(batch.moves[i].target_copy()));
          return absl::OkStatus();
        }));
        RETURN_IF_ERROR(progress(0, 0));
      }
    }
    return result;
  }

  absl::StatusOr<BatchResult> Verify(const Batch& batch, const Progress& progress) override {
    RETURN_IF_ERROR(Describe(batch.binding).status());
    Outcomes outcomes(batch);
    ChunkDecoder decoder;
    RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome& outcome) {
      Manifest copy;
      RETURN_IF_ERROR(file_.Read([&](Database& db) {
        ASSIGN_OR_RETURN(copy, Sealed(db, move.source_copy, move.key, move.generation));
        return absl::OkStatus();
      }));
      ASSIGN_OR_RETURN(outcome.stats,
                       Naming(copy.id, move.key, HashCopy(file_, copy, decoder, progress)));
      if (outcome.stats.hash != move.hash || copy.stats.hash != move.hash) {
        return Naming(copy.id, move.key, Error(Reason::kDamaged, "its hash has changed"));
      }
      return absl::OkStatus();
    }));
    return std::move(outcomes).Finish();
  }

  absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) override {
    std::vector<absl::StatusOr<Manifest>> copies;
    const absl::Status listed = file_.Read([&](Database& db) {
      ASSIGN_OR_RETURN(const StoreInfo info, ShardLedger(db).Read());
      if (info.store_id.empty()) {  // It may not even have its tables yet.
        return Error(Reason::kLocationChanged, fmt::format("shard {} is empty", name_.shard));
      }
      for (const Wanted& want : wanted) {
        copies.push_back(Sealed(db, want.copy, want.key, want.generation));
      }
      return absl::OkStatus();
    });
    return ServeEach(wanted, sink, [&](const Wanted& want, const ChunkSink& send) {
      RETURN_IF_ERROR(listed);
      ASSIGN_OR_RETURN(const Manifest copy, std::move(copies[&want - wanted.data()]));
      if (want.first_row >= std::min(want.end_row, copy.stats.rows)) {
        return send(copy.layout, {.first_row = want.first_row});
      }
      return Naming(
          copy.id, want.key,
          ForEachChunk(file_, copy, want.first_row, want.end_row, want.backwards,
                       [&](Chunk& chunk) {
                         RETURN_IF_ERROR(VerifyChunk(chunk, copy.layout, copy.generation));
                         return send(copy.layout, std::move(chunk));
                       }));
    });
  }

 private:
  using Work = absl::FunctionRef<absl::Status(Database& db, const Move& move, Outcome& outcome)>;

  // Runs `work` for each move, in one snapshot.
  absl::Status Look(const Batch& batch, Outcomes& outcomes, Work work) {
    return file_.Read([&](Database& db) {
      RETURN_IF_ERROR(ShardLedger(db).Check(batch.binding).status());
      return outcomes.ForEach(
          [&](const Move& move, Outcome& outcome) { return work(db, move, outcome); });
    });
  }

  // Runs `work` for each move, in one durable transaction.
  absl::StatusOr<BatchResult> Commit(const Batch& batch, Outcomes outcomes, Work work) {
    RETURN_IF_ERROR(file_.Write(Durability::kPowerLoss, [&](Database& db) {
      ASSIGN_OR_RETURN(const int64_t revision, ShardLedger(db).BeginStep(batch.binding));
      outcomes.set_revision(revision);
      return outcomes.ForEachInSavepoint(
          db, [&](const Move& move, Outcome& outcome) { return work(db, move, outcome); });
    }));
    return std::move(outcomes).Finish();
  }

  // Stores pieces whose `wanted` is a position in `batch`.
  absl::Status Keep(const Batch& batch, const std::vector<Piece>& pieces, Outcomes& outcomes,
                    const Progress& progress) {
    int64_t rows = 0;
    int64_t bytes = 0;
    RETURN_IF_ERROR(file_.Write(Durability::kRedoable, [&](Database& db) {
      RETURN_IF_ERROR(ShardLedger(db).Check(batch.binding).status());
      for (const Piece& piece : pieces) {
        const Move& move = batch.moves[piece.wanted];
        RETURN_IF_ERROR(outcomes.Record(piece.wanted, piece.failure));
        RETURN_IF_ERROR(outcomes.Record(piece.wanted, ShardLedger(db).Admit(move.lease)));
        if (outcomes.ok(piece.wanted)) {
          RETURN_IF_ERROR(Copies(db).Append(move, piece.layout, piece.chunk));
          rows += piece.chunk.row_count;
          bytes += piece.chunk.bytes;
        }
      }
      return absl::OkStatus();
    }));
    return progress(rows, bytes);
  }

  absl::StatusOr<Manifest> SourceCopy(Database& db, const Move& move) const {
    return Naming(move.source_copy, move.key,
                  Copies(db).FindSealed(move.source_copy, move.key, move.generation));
  }

  // An `id` of 0 means any sealed copy of the generation.
  absl::StatusOr<Manifest> Sealed(Database& db, CopyId id, const SessionKey& key,
                                  Generation generation) const {
    if (id == CopyId{}) {
      ASSIGN_OR_RETURN(id, Copies(db).FindGeneration(generation));
    }
    return Naming(id, key, Copies(db).FindSealed(id, key, generation));
  }

  // Chunks that an abandon drops while they are being read are no damage.
  absl::StatusOr<CopyStats> UnlessAbandoned(const Move& move, absl::StatusOr<CopyStats> read) {
    if (Is(read.status(), Reason::kDamaged)) {
      RETURN_IF_ERROR(
          file_.Read([&](Database& db) { return ShardLedger(db).CheckLease(move.lease); }));
    }
    return read;
  }

  // Makes a report of damage say which copy is damaged.
  absl::Status Naming(CopyId id, const SessionKey& key, const absl::Status& status) const {
    if (!Is(status, Reason::kDamaged)) {
      return status;
    }
    return Error(Reason::kDamaged,
                 fmt::format("copy {} of session {} on shard {} is damaged: {}", Raw(id),
                             key.ToString(), name_.shard, MessageOf(status)),
                 "put back a backup of the shard's file");
  }

  template <typename T>
  absl::StatusOr<T> Naming(CopyId id, const SessionKey& key, absl::StatusOr<T> result) const {
    return result.ok() ? std::move(result) : Naming(id, key, result.status());
  }

  const StoreName name_;
  const std::shared_ptr<ShardFile> shared_file_;
  ShardFile& file_;
  const std::shared_ptr<ShardIndex> index_;
};

}  // namespace

std::unique_ptr<Store> MakeShardStore(StoreName name, std::shared_ptr<ShardFile> file,
                                      std::shared_ptr<ShardIndex> index) {
  return std::make_unique<ShardStore>(std::move(name), std::move(file), std::move(index));
}

}  // namespace coldshard

#include "storage/root/root_store.h"

#include <algorithm>
#include <set>
#include <utility>

#include "storage/feed/burial.h"
#include "storage/feed/moves.h"
#include "storage/root/checkup.h"
#include "storage/root/commit_step.h"
#include "storage/root/departure.h"
#include "storage/root/discard.h"
#include "storage/root/purge.h"
#include "storage/root/reserve.h"
#include "storage/root/restore.h"
#include "storage/root/root_objects.h"
#include "storage/root/survey.h"
#include "storage/root/upkeep.h"

namespace coldshard {
namespace {

absl::Status TooLate() {
  return Error(Reason::kPastPointOfNoReturn, "the session has changed hands");
}

// After a late repeat of an earlier restore's abandon, say. The next attempt puts them back.
absl::Status RowsAreMissing() {
  return Error(Reason::kLocationChanged, "some of its rows have left the root again");
}

bool Restores(const Move& move) { return move.discard == Discard::kNo; }

class RootStore final : public Root {
 public:
  explicit RootStore(std::shared_ptr<RootFile> file)
      : name_{.project = file->spec().name}, file_(std::move(file)), departure_(*file_) {}

  const StoreName& name() const override { return name_; }

  absl::StatusOr<StoreInfo> Describe(const Binding& binding) override {
    StoreInfo info;
    RETURN_IF_ERROR(file_->Read(binding, [&](RootConnection& root) {
      ASSIGN_OR_RETURN(info, root.ledger().Check(binding));
      ASSIGN_OR_RETURN(info.space, root.db().MeasureSpace());
      ASSIGN_OR_RETURN(info.anchorless_sessions, root.markers().CountAnchorless());
      return absl::OkStatus();
    }));
    return info;
  }

  absl::StatusOr<StoreInfo> Claim(const std::string& journal_id) override {
    return WithReserve(path(), [&] { return Install(journal_id); });
  }

  absl::StatusOr<BatchResult> Inspect(const Batch& batch, const Progress& /*progress*/) override {
    return batch.side == Side::kSource ? WithReserve(path(), [&] { return ShutOut(batch); })
                                       : ShutOut(batch);
  }

  absl::StatusOr<BatchResult> Prepare(const Batch& batch, const Progress& progress) override {
    return WithReserve(path(), [&] { return departure_.Prepare(batch, progress); });
  }

  absl::StatusOr<BatchResult> Copy(const Batch& batch, const Progress& progress) override {
    Outcomes outcomes(batch);
    RETURN_IF_ERROR(BringBack(Restores, outcomes, progress));
    return std::move(outcomes).Finish();
  }

  absl::StatusOr<BatchResult> Hash(const Batch& batch, const Progress& progress) override {
    return departure_.Hash(batch, progress);
  }

  // Copy has compared each row as it went in. What is left is to see that all did, and to sync.
  absl::StatusOr<BatchResult> Seal(const Batch& batch, const Progress& /*progress*/) override {
    Outcomes outcomes(batch);
    RETURN_IF_ERROR(
        CommitStep(*file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
          RETURN_IF_ERROR(root.ledger().Admit(move.lease));
          ASSIGN_OR_RETURN(const Marker marker, FindReleased(root, move));
          RETURN_IF_ERROR(ShutOutArchiver(root, move));
          if (!Restores(move)) {
            return CheckDiscard(root, move, marker);
          }
          if (marker.hash != move.hash) {
            return Error(Reason::kDamaged, "the copy is not what left the root");
          }
          ASSIGN_OR_RETURN(const bool lacks_rows, root.markers().LacksCountedRows(marker));
          return marker.rows_in_root == marker.rows && !lacks_rows ? absl::OkStatus()
                                                                   : RowsAreMissing();
        }));
    return std::move(outcomes).Finish();
  }

  absl::StatusOr<BatchResult> Finalize(const Batch& batch, const Progress& progress) override {
    return WithReserve(path(), [&] { return departure_.Finalize(batch, progress); });
  }

  absl::StatusOr<BatchResult> Activate(const Batch& batch, const Progress& progress) override {
    Outcomes outcomes(batch);
    if (!std::ranges::all_of(batch.moves, Restores)) {
      RETURN_IF_ERROR(DiscardUnwanted(batch, outcomes, progress));
    }
    RETURN_IF_ERROR(BringBackWhatIsMissing(batch, outcomes, progress));
    RETURN_IF_ERROR(
        CommitStep(*file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
          RETURN_IF_ERROR(root.ledger().Admit(move.lease));
          ASSIGN_OR_RETURN(const std::optional<Marker> marker,
                           root.markers().Find(move.generation));
          if (marker && marker->rows_in_root != marker->rows) {
            return RowsAreMissing();
          }
          RETURN_IF_ERROR(NoteReturned(root, move));
          return root.markers().Remove(move.generation);
        }));
    RETURN_IF_ERROR(ForgetGenerations(batch, outcomes, progress));
    return std::move(outcomes).Finish();
  }

  absl::StatusOr<BatchResult> Purge(const Batch& batch, const Progress& progress) override {
    return WithReserve(path(), [&] { return PurgeAndSync(batch, progress); });
  }

  absl::StatusOr<BatchResult> Abandon(const Batch& batch, const Progress& progress) override {
    return WithReserve(path(), [&] {
      return batch.side == Side::kSource ? AbandonArchive(batch, progress)
                                         : AbandonRestore(batch, progress);
    });
  }

  absl::StatusOr<BatchResult> Verify(const Batch& /*batch*/,
                                     const Progress& /*progress*/) override {
    return Error(Reason::kBadRequest, "a root holds no copies to verify");
  }

  absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) override {
    return departure_.Fetch(wanted, sink);
  }

  absl::StatusOr<SessionKey> Resolve(const Binding& binding, const SessionKey& key) override {
    return file_->Get(binding, [&](RootConnection& root) { return ResolveKey(root, key); });
  }

  absl::StatusOr<SurveyPage> Survey(const Binding& binding, const SurveyRequest& request) override {
    return SurveySessions(*file_, binding, request);
  }

  absl::StatusOr<AuditPage> Audit(const Binding& binding, Generation after,
                                  int64_t limit) override {
    return AuditSessions(*file_, binding, after, limit);
  }

  absl::StatusOr<Candidate> Weigh(const Binding& binding, const SessionKey& key,
                                  std::optional<int64_t> finished_by_ms) override {
    return WeighSession(*file_, binding, key, finished_by_ms);
  }

  absl::StatusOr<Checkup> Check(const Binding& binding) override {
    return file_->Get(binding,
                      [&](RootConnection& root) { return CheckRoot(root, file_->options()); });
  }

  absl::Status Tidy(const Binding& binding) override { return TidyRoot(*file_, binding); }

  absl::StatusOr<Compaction> Compact(const Binding& binding, bool dry_run) override {
    return CompactRoot(*file_, binding, dry_run);
  }

  absl::Status Detach(const Binding& binding) override { return DetachRoot(*file_, binding); }

 private:
  const std::filesystem::path& path() const { return file_->spec().root; }

  absl::StatusOr<StoreInfo> Install(const std::string& journal_id) {
    const Binding unclaimed{.journal_id = journal_id};
    RETURN_IF_ERROR(file_->Write(unclaimed, Durability::kPowerLoss, [&](RootConnection& root) {
      RETURN_IF_ERROR(root.ledger().Claim(journal_id));
      return InstallObjects(root.db(), root.schema());
    }));
    return Describe(unclaimed);
  }

  absl::StatusOr<BatchResult> ShutOut(const Batch& batch) {
    Outcomes outcomes(batch);
    RETURN_IF_ERROR(
        CommitStep(*file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
          RETURN_IF_ERROR(root.ledger().AdmitToUnwind(move.lease));
          ASSIGN_OR_RETURN(const std::optional<Marker> marker,
                           root.markers().Find(move.generation));
          outcomes.of(move).finalized = batch.side == Side::kSource && marker && marker->has_left();
          return absl::OkStatus();
        }));
    return std::move(outcomes).Finish();
  }

  absl::StatusOr<BatchResult> PurgeAndSync(const Batch& batch, const Progress& progress) {
    Outcomes outcomes(batch);
    RETURN_IF_ERROR(PurgeRows(*file_, batch, Walk::kPurge, outcomes, progress));
    // Syncs the batches before the journal can call them done.
    RETURN_IF_ERROR(
        CommitStep(*file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
          RETURN_IF_ERROR(root.ledger().Admit(move.lease));
          ASSIGN_OR_RETURN(const Marker marker, FindReleased(root, move));
          return marker.rows_in_root == 0 ? absl::OkStatus()
                                          : Error(Reason::kInternal, "the shard sent too few rows");
        }));
    return std::move(outcomes).Finish();
  }

  // Restores the rows of the moves that pass `test`.
  absl::Status BringBack(absl::FunctionRef<bool(const Move&)> test, Outcomes& outcomes,
                         const Progress& progress) {
    return outcomes.Only(test, [&](const Batch& some, Outcomes& theirs) {
      RETURN_IF_ERROR(PurgeRows(*file_, some, Walk::kRewind, theirs, progress));
      return RestoreRows(*file_, some, theirs, progress);
    });
  }

  // Since Seal, a session that was to be discarded may have come into use again, or a late repeat
  // of an earlier restore's abandon may have taken rows out. It is too late to call the move off,
  // but the shard still serves their copies.
  absl::Status BringBackWhatIsMissing(const Batch& batch, Outcomes& outcomes,
                                      const Progress& progress) {
    std::set<Generation> partial;
    RETURN_IF_ERROR(file_->Read(batch.binding, [&](RootConnection& root) {
      return outcomes.ForEach([&](const Move& move, Outcome&) {
        ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(move.generation));
        if (marker && (!Restores(move) || marker->rows_in_root != marker->rows)) {
          partial.insert(move.generation);
        }
        return absl::OkStatus();
      });
    }));
    return BringBack([&](const Move& move) { return partial.contains(move.generation); }, outcomes,
                     progress);
  }

  absl::Status DiscardUnwanted(const Batch& batch, Outcomes& outcomes, const Progress& progress) {
    RETURN_IF_ERROR(outcomes.ForEach([&](const Move& move, Outcome&) {
      return Restores(move) ? absl::OkStatus() : BuryDiscarded(*file_, batch, move, progress);
    }));
    return CommitStep(*file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
      RETURN_IF_ERROR(root.ledger().Admit(move.lease));
      return Restores(move) ? absl::OkStatus() : TryDiscard(root, move);
    });
  }

  absl::StatusOr<BatchResult> AbandonArchive(const Batch& batch, const Progress& progress) {
    Outcomes outcomes(batch);
    // Under the write lock, so that a Finalize has either happened or never will.
    RETURN_IF_ERROR(
        CommitStep(*file_, batch, outcomes, [&](RootConnection& root, const Move& move) {
          RETURN_IF_ERROR(root.ledger().Abandon(move.lease));
          ASSIGN_OR_RETURN(const std::optional<Marker> marker,
                           root.markers().Find(move.generation));
          if (marker && marker->has_left()) {
            return TooLate();
          }
          departure_.Forget(move.generation);
          return root.markers().Remove(move.generation);
        }));
    RETURN_IF_ERROR(ForgetGenerations(batch, outcomes, progress));
    return std::move(outcomes).Finish();
  }

  absl::StatusOr<BatchResult> AbandonRestore(const Batch& batch, const Progress& progress) {
    Outcomes outcomes(batch);
    const auto close = [&](RootConnection& root, const Move& move) {
      RETURN_IF_ERROR(root.ledger().Abandon(move.lease));
      ASSIGN_OR_RETURN(Marker marker, FindReleased(root, move));
      marker.state = MarkerState::kArchived;
      RETURN_IF_ERROR(NoteUnwound(root, marker));
      RETURN_IF_ERROR(root.markers().ForgetLeftOut(marker));
      RETURN_IF_ERROR(root.markers().NoteRenumbering());
      return root.markers().Update(marker);
    };
    RETURN_IF_ERROR(CommitStep(*file_, batch, outcomes, close));
    // Rows that a damaged copy cannot vouch for stay where they are, still fenced, and a later
    // restore goes on after them. So a failure of one session here is no failure of its abandon.
    Outcomes unwinding = outcomes;
    RETURN_IF_ERROR(unwinding.Only(Restores, [&](const Batch& some, Outcomes& theirs) {
      return PurgeRows(*file_, some, Walk::kUnwind, theirs, progress);
    }));
    RETURN_IF_ERROR(CommitStep(*file_, batch, outcomes, close));
    return std::move(outcomes).Finish();
  }

  // What removed markers leave behind is inert, so it can go in batches.
  absl::Status ForgetGenerations(const Batch& batch, const Outcomes& outcomes,
                                 const Progress& progress) {
    bool forgot_some = false;
    for (size_t next = 0; next < batch.moves.size();) {
      const int64_t weight = file_->BatchWeight();
      int64_t room = weight;
      // It weighs nothing for the pacer, because most often there is nothing to delete.
      RETURN_IF_ERROR(file_->WriteBatch(batch.binding, 0, [&](RootConnection& root) {
        for (; next < batch.moves.size() && room > 0; next += room > 0 ? 1 : 0) {
          if (outcomes.ok(next)) {
            RETURN_IF_ERROR(root.markers().ForgetSome(batch.moves[next].generation, room));
          }
        }
        return absl::OkStatus();
      }));
      forgot_some |= room < weight;
      RETURN_IF_ERROR(progress(0, 0));
    }
    // Synced before the journal closes the migration, since nobody would come back for them.
    Outcomes synced = outcomes;
    return forgot_some ? CommitStep(*file_, batch, synced,
                                    [](RootConnection&, const Move&) { return absl::OkStatus(); })
                       : absl::OkStatus();
  }

  const StoreName name_;
  const std::shared_ptr<RootFile> file_;
  Departure departure_;
};

}  // namespace

std::unique_ptr<Root> MakeRootStore(std::shared_ptr<RootFile> file) {
  return std::make_unique<RootStore>(std::move(file));
}

}  // namespace coldshard

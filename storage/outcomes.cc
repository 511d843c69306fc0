#include "storage/outcomes.h"

namespace coldshard {

bool ConcernsOneSession(const absl::Status& status) {
  switch (ReasonOf(status)) {
    case Reason::kSessionNotFound:
    case Reason::kNotFinished:
    case Reason::kHoldsHighestId:
    case Reason::kSessionReferenced:
    case Reason::kSessionChanged:
    case Reason::kRowTooLarge:
    case Reason::kRestoreConflict:
    case Reason::kSchemaMismatch:
    case Reason::kSessionArchived:
    case Reason::kConstraintFailed:
    case Reason::kAlreadyExists:
    case Reason::kStaleEpoch:
    case Reason::kLocationChanged:
    case Reason::kPastPointOfNoReturn:
    case Reason::kDamaged:
    case Reason::kInternal:
      return true;
    default:
      return false;
  }
}

absl::Status ServeEach(const std::vector<Wanted>& wanted, const PieceSink& sink,
                       absl::FunctionRef<absl::Status(const Wanted&, const ChunkSink&)> serve) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    absl::Status sent;
    const absl::Status served = serve(wanted[i], [&](const std::string& layout, Chunk chunk) {
      return sent = sink({.wanted = i, .layout = layout, .chunk = std::move(chunk)});
    });
    RETURN_IF_ERROR(sent);
    if (!served.ok()) {
      RETURN_IF_ERROR(ConcernsOneSession(served) ? sink({.wanted = i, .failure = served}) : served);
    }
  }
  return absl::OkStatus();
}

Outcomes::Outcomes(const Batch& batch) : batch_(batch) {
  result_.outcomes.resize(batch.moves.size());
}

absl::Status Outcomes::Only(absl::FunctionRef<bool(const Move&)> test,
                            absl::FunctionRef<absl::Status(const Batch&, Outcomes&)> work) {
  Batch some{.binding = batch_.binding, .side = batch_.side, .peer = batch_.peer};
  std::vector<size_t> positions;
  for (size_t i = 0; i < batch_.moves.size(); ++i) {
    if (ok(i) && test(batch_.moves[i])) {
      some.moves.push_back(batch_.moves[i]);
      positions.push_back(i);
    }
  }
  Outcomes theirs(some);
  RETURN_IF_ERROR(positions.empty() ? absl::OkStatus() : work(some, theirs));
  for (size_t i = 0; i < positions.size(); ++i) {
    result_.outcomes[positions[i]] = std::move(theirs.result_.outcomes[i]);
  }
  return absl::OkStatus();
}

absl::Status Outcomes::Record(size_t move, absl::Status status) {
  if (status.ok() || !ConcernsOneSession(status)) {
    return status;
  }
  result_.outcomes[move].status.Update(std::move(status));
  return absl::OkStatus();
}

absl::Status Outcomes::ForEach(Work work) {
  for (size_t i = 0; i < batch_.moves.size(); ++i) {
    if (ok(i)) {
      RETURN_IF_ERROR(Record(i, work(batch_.moves[i], result_.outcomes[i])));
    }
  }
  return absl::OkStatus();
}

absl::Status Outcomes::ForEachInSavepoint(Database& db, Work work) {
  const auto in_savepoint = [&](absl::FunctionRef<absl::Status()> body) {
    absl::Status status = db.Savepoint(body);
    // The moves before this one went with the transaction.
    return db.in_transaction() || !ConcernsOneSession(status)
               ? status
               : Error(Reason::kIoError, MessageOf(status));
  };
  // A savepoint costs more than most steps do, and most often no move fails.
  if (batch_.moves.size() > 1) {
    absl::Status together = in_savepoint([&] {
      for (size_t i = 0; i < batch_.moves.size(); ++i) {
        RETURN_IF_ERROR(ok(i) ? work(batch_.moves[i], result_.outcomes[i]) : absl::OkStatus());
      }
      return absl::OkStatus();
    });
    if (!ConcernsOneSession(together)) {
      return together;
    }
  }
  return ForEach([&](const Move& move, Outcome& outcome) {
    return in_savepoint([&] { return work(move, outcome); });
  });
}

}  // namespace coldshard

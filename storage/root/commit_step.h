#pragma once

#include "absl/functional/function_ref.h"
#include "storage/outcomes.h"
#include "storage/root/root_file.h"

namespace coldshard {

// Runs `work` for each move that has not failed, in one durable transaction.
inline absl::Status CommitStep(RootFile& file, const Batch& batch, Outcomes& outcomes,
                               absl::FunctionRef<absl::Status(RootConnection&, const Move&)> work) {
  return file.WriteThenSync(batch.binding, [&](RootConnection& root) {
    ASSIGN_OR_RETURN(const int64_t revision, root.ledger().BeginStep(batch.binding));
    outcomes.set_revision(revision);
    return outcomes.ForEachInSavepoint(
        root.db(), [&](const Move& move, Outcome&) { return work(root, move); });
  });
}

}  // namespace coldshard

// Working through many sessions in one call, where each can fail alone.
#pragma once

#include <utility>

#include "absl/functional/function_ref.h"
#include "storage/sql/database.h"
#include "storage/store.h"

namespace coldshard {

// The outcomes of a batch, as a step works through it.
class Outcomes {
 public:
  using Work = absl::FunctionRef<absl::Status(const Move& move, Outcome& outcome)>;

  explicit Outcomes(const Batch& batch);

  // Runs `work` for each move that has not failed. A failure of that move alone becomes its
  // outcome. A failure of the store or of the call ends the step, and is returned.
  absl::Status ForEach(Work work);

  // As ForEach, inside a write transaction of `db`. A move that fails leaves nothing behind.
  // Then `work` is undone for those before it too, and run for them again.
  absl::Status ForEachInSavepoint(Database& db, Work work);

  // Runs `work` on a batch of just the moves that have not failed and pass `test`, if there are
  // any, and takes over their outcomes.
  absl::Status Only(absl::FunctionRef<bool(const Move&)> test,
                    absl::FunctionRef<absl::Status(const Batch&, Outcomes&)> work);

  // Files `status` as ForEach does.
  absl::Status Record(size_t move, absl::Status status);

  Outcome& of(const Move& move) { return result_.outcomes[&move - batch_.moves.data()]; }
  bool ok(size_t move) const { return result_.outcomes[move].status.ok(); }
  void set_revision(int64_t revision) { result_.revision = revision; }
  BatchResult Finish() && { return std::move(result_); }

 private:
  const Batch& batch_;
  BatchResult result_;
};

using ChunkSink = std::function<absl::Status(const std::string& layout, Chunk chunk)>;

// The frame of Store::Fetch: calls `serve` for each Wanted, and turns a failure of that session
// alone into its last piece.
absl::Status ServeEach(const std::vector<Wanted>& wanted, const PieceSink& sink,
                       absl::FunctionRef<absl::Status(const Wanted&, const ChunkSink&)> serve);

// Whether `status` concerns one session, and leaves the others in its batch free to go on.
bool ConcernsOneSession(const absl::Status& status);

}  // namespace coldshard

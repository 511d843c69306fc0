// One attempt at a group of migrations: the protocol itself.
#pragma once

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

inline constexpr std::string_view kOperatorAbandoned = "operator_abandoned";
inline constexpr std::string_view kUnwound = "unwound";

// Leased migrations between the same two stores, which share their calls and commits.
using Group = std::vector<Migration>;

// A migration that has dropped out of its group. Its lease is still held.
struct Setback {
  Migration migration;
  absl::Status why;
  std::string shard;  // The one whose step failed, if it was a shard's.
};

// Not thread-safe. Each method takes the group as far as it can. A migration whose step fails
// leaves the group and joins the setbacks.
class Attempt {
 public:
  Attempt(Project& project, Job& job, Group group);

  // After a change of lease holder: shuts earlier epochs out of both stores, and finds out from the
  // source which side of the point of no return each migration is on.
  void TakeOver();

  // From leased to published. Those already further on join in where they are.
  void Publish();

  // From published to purged.
  void Purge();

  // To abandoned. PAST_POINT_OF_NO_RETURN for one whose source has finalized.
  void Abandon();

  Group& group() { return group_; }
  std::vector<Setback>& setbacks() { return setbacks_; }
  bool copied_something() const { return copied_something_; }

 private:
  using OnOutcome = absl::FunctionRef<void(Migration& migration, const Outcome& outcome)>;

  void CopyAndFinalize();
  void Call(Side side, Store::Step step, const Progress& progress, OnOutcome on_outcome);
  void Call(Side side, Store::Step step);
  void Record(MigrationEvent event);
  void Sift(absl::FunctionRef<absl::Status(size_t position)> status_of);
  // Runs `steps` with the group narrowed to the migrations that pass `test`.
  void Only(absl::FunctionRef<bool(const Migration&)> test, absl::FunctionRef<void()> steps);

  Project& project_;
  Job& job_;
  Group group_;
  std::vector<Setback> setbacks_;
  bool copied_something_ = false;
};

}  // namespace coldshard

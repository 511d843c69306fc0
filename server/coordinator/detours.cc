#include "server/coordinator/detours.h"

#include <algorithm>
#include <utility>

namespace coldshard {
namespace {

bool CanGoElsewhere(const Setback& setback) {
  const Migration& migration = setback.migration;
  return migration.plan.direction == Direction::kArchive && migration.outcome.empty() &&
         !IsPastPointOfNoReturn(migration.state);
}

}  // namespace

void Detours::Note(const Setback& setback) {
  if (!setback.shard.empty()) {
    full_shards_[setback.shard] = setback.why;
  }
  waiting_.push_back(setback);
}

absl::Status Detours::Divert(Project& project, Mover& mover) {
  if (std::ranges::none_of(waiting_, CanGoElsewhere) ||
      !FindShardWithRoom(project, full_shards_).ok()) {
    return absl::OkStatus();
  }
  std::vector<Migration> diverted;
  for (Setback& setback : std::exchange(waiting_, {})) {
    if (CanGoElsewhere(setback)) {
      setback.migration.outcome = kUnwound;
      diverted.push_back(std::move(setback.migration));
    } else {
      waiting_.push_back(std::move(setback));
    }
  }
  // One whose shard has no room even for its tombstone is noted again.
  return mover.Resume(std::move(diverted));
}

absl::StatusOr<std::string> Detours::PickShard(Project& project) {
  for (;;) {
    ASSIGN_OR_RETURN(std::string shard, coldshard::PickShard(project, full_shards_));
    const absl::Status claimed = project.Claim(shard);
    if (!Is(claimed, Reason::kDiskFull)) {
      RETURN_IF_ERROR(claimed);
      return shard;
    }
    full_shards_[shard] = claimed;
  }
}

}  // namespace coldshard

// Keeps a sweep going round a full disk that holds up only some of its migrations.
#pragma once

#include <string>
#include <vector>

#include "server/coordinator/mover.h"
#include "server/coordinator/placement.h"

namespace coldshard {

// Not thread-safe.
class Detours {
 public:
  // Each tick tries the waiting migrations again. A shard that was full stays out of use.
  void BeginTick() { waiting_.clear(); }

  // A full disk has stopped this migration.
  void Note(const Setback& setback);

  // Unwinds each archive that is waiting to be copied to a full shard, if another has room. Its
  // session is then a candidate again, and its partial copy is out of the way.
  absl::Status Divert(Project& project, Mover& mover);

  // A shard that is claimed, and has not been found full.
  absl::StatusOr<std::string> PickShard(Project& project);

  const std::vector<Setback>& waiting() const { return waiting_; }

 private:
  FullShards full_shards_;
  std::vector<Setback> waiting_;
};

}  // namespace coldshard

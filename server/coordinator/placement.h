// Which shards may take sessions, and which one takes the next.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/coordinator/project.h"

namespace coldshard {

// The live bytes of a shard that may take new sessions. Otherwise why it may not: BAD_REQUEST if it
// is draining, DISK_FULL if it is full or its disk is under the floor, or why it does not answer.
absl::StatusOr<int64_t> MeasureOpenShard(Project& project, const std::string& shard);

// The smallest of the `filling_shards` largest that may take sessions: a few fill side by side, and
// the rest wait their turn. Nothing if all are full, and the config allows a new one.
absl::StatusOr<std::optional<std::string>> FindShardWithRoom(Project& project);

// FindShardWithRoom, which opens that new shard.
absl::StatusOr<std::string> PickShard(Project& project);

}  // namespace coldshard

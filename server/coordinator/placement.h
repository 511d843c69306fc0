// Which shards may take sessions, and which one takes the next.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "server/coordinator/project.h"

namespace coldshard {

// Shards whose disks have refused a write, and how. A quota is full without the disk showing it.
using FullShards = std::map<std::string, absl::Status>;

// The live bytes of a shard that may take new sessions. Otherwise why it may not: BAD_REQUEST if it
// is draining, DISK_FULL if it is full or its disk is under the floor, or why it does not answer.
absl::StatusOr<int64_t> MeasureOpenShard(Project& project, const std::string& shard);

// The smallest of the `filling_shards` largest that may take sessions: a few fill side by side, and
// the rest wait their turn. Nothing if all are full, and the config allows a new one.
absl::StatusOr<std::optional<std::string>> FindShardWithRoom(Project& project,
                                                             const FullShards& refused = {});

// FindShardWithRoom, which opens that new shard.
absl::StatusOr<std::string> PickShard(Project& project, const FullShards& refused = {});

}  // namespace coldshard

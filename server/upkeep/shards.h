// Adding, emptying and removing shards. See UpkeepService for what each does.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "server/coordinator/job.h"
#include "server/coordinator/mover.h"
#include "server/rescue/grounds.h"
#include "server/upkeep/estate.h"

namespace coldshard {

// Of every shard that the journal has claimed.
absl::StatusOr<std::map<std::string, ShardTotals>> ReadShardTotals(const Project& project);

// Tells `job` of each session that a rehome has left where it was.
Mover::OnSetback ReportStays(Job& job);

// `shard` and `node` have been validated. `node` is unset for a shard of the config.
absl::Status AddShard(Project& project, const std::string& shard,
                      const std::optional<std::string>& node);

absl::Status DrainShard(Project& project, Job& job, const std::string& shard);

// Goes on with every drain that was interrupted.
absl::Status ResumeDrains(Project& project, Job& job);

absl::Status RemoveShard(const Estate& estate, const Grounds& grounds, const std::string& shard,
                         bool force);

}  // namespace coldshard

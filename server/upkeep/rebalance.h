#pragma once

#include <map>
#include <string>
#include <utility>

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

// By source and target shard.
using Transfers = std::map<std::pair<std::string, std::string>, ShardTotals>;

// Evens out the stored bytes of the open shards, to within a twentieth of their mean
// where the sessions' sizes allow. Returns what it moved, or with `dry_run` would move.
absl::StatusOr<Transfers> Rebalance(Project& project, Job& job, bool dry_run);

}  // namespace coldshard

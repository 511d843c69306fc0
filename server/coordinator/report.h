// The state of one project, for `status` and for metrics.
#pragma once

#include <map>
#include <string>

#include "server/coordinator/feed.h"
#include "server/coordinator/project.h"
#include "storage/journal/backlog.h"
#include "storage/journal/upkeep.h"

namespace coldshard {

struct ShardReport {
  absl::StatusOr<StoreInfo> info = StoreInfo{};
  ShardTotals totals;
  bool draining = false;
  bool full = false;
};

struct ProjectReport {
  absl::StatusOr<StoreInfo> root;
  std::map<std::string, ShardReport> shards;
  ShardTotals archived;
  Backlog backlog;
  Flow flow;
  std::map<MigrationState, int64_t> open_migrations;
  std::optional<std::string> frozen_reason;
  bool breaker_open = false;
  std::optional<FeedReport> feed;  // If it is on, and the root answers.
  UpkeepReport upkeep;
};

// Fails only if the journal does.
absl::StatusOr<ProjectReport> ReportOn(Project& project);

}  // namespace coldshard

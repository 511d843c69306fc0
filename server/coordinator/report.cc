#include "server/coordinator/report.h"

#include "server/coordinator/sweeper.h"
#include "storage/journal/locations.h"
#include "storage/journal/projects.h"
#include "storage/journal/shards.h"

namespace coldshard {

absl::StatusOr<ProjectReport> ReportOn(Project& project) {
  const std::string& name = project.name();
  ProjectReport report{.root = project.Describe("")};
  for (const auto& [shard, store] : project.shards()) {
    report.shards[shard] = {};
  }
  RETURN_IF_ERROR(project.journal().Read([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(const auto totals_by_shard, ReadTotals(db, name));
    for (const auto& [shard, totals] : totals_by_shard) {
      // A shard that has left the config matters as long as sessions live on it.
      if (totals.sessions > 0) {
        report.shards[shard].totals = totals;
      }
      report.archived.sessions += totals.sessions;
      report.archived.stats += totals.stats;
    }
    for (auto& each : report.shards) {
      ASSIGN_OR_RETURN(const ShardState shard_state, ReadShardState(db, name, each.first));
      each.second.draining = shard_state == ShardState::kDraining;
    }
    ASSIGN_OR_RETURN(report.upkeep, ReadUpkeep(db, name));
    ASSIGN_OR_RETURN(report.backlog, ReadBacklog(db, name));
    ASSIGN_OR_RETURN(report.flow, ReadFlow(db, name, project.journal().NowMs()));
    ASSIGN_OR_RETURN(const ProjectState state, ReadProject(db, name));
    report.frozen_reason = state.frozen_reason;
    report.breaker_open = BreakerIsOpen(project, state);
    return absl::OkStatus();
  }));
  for (auto& [shard, shard_report] : report.shards) {
    shard_report.info = project.Describe(shard);
    shard_report.full =
        shard_report.info.ok() &&
        shard_report.info->space.live_bytes >= project.upkeep_options().placement.shard_bytes;
  }
  if (absl::StatusOr<FeedReport> feed = ReportOnFeed(project); feed.ok()) {
    report.feed = *std::move(feed);
  }
  ASSIGN_OR_RETURN(report.open_migrations, project.context().migrations.CountOpen(name));
  return report;
}

}  // namespace coldshard

#include "server/project_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <utility>

#include "server/coordinator/report.h"
#include "storage/journal/vitals.h"

namespace coldshard {
namespace {

using Labels = std::map<std::string, std::string>;

prometheus::Family<prometheus::Counter>& CountersIn(prometheus::Registry& registry,
                                                    const std::string& name,
                                                    const std::string& help) {
  return prometheus::BuildCounter().Name("coldshard_" + name).Help(help).Register(registry);
}

// The live bytes at which the root can take no more: its disk is full, or it is at its set limit.
int64_t RootCeilingBytes(const Space& root, const SweepOptions& options) {
  const int64_t on_disk = root.live_bytes + root.free_bytes + root.disk_free_bytes;
  return options.root_ceiling_bytes == 0 ? on_disk : std::min(on_disk, options.root_ceiling_bytes);
}

// Adds the state of one project to one scrape.
class ProjectSamples {
 public:
  ProjectSamples(prometheus::Registry& scrape, Project& project)
      : scrape_(scrape), project_(project) {}

  void Add() {
    const absl::StatusOr<Vitals> vitals =
        project_.journal().Get([&](auto& db) { return ReadVitals(db, project_.name()); });
    const absl::StatusOr<ProjectReport> report = vitals.ok() ? ReportOn(project_) : vitals.status();
    Set("journal_up", "Whether the journal could be read.", report.ok());
    if (!report.ok()) {
      return;
    }
    AddRoot(report->root);
    for (const auto& [name, shard] : report->shards) {
      AddShard(shard, {{"shard", name}});
    }
    AddSweep(*report, *vitals);
    AddMigrations(*report, *vitals);
    AddUpkeep(report->upkeep);
    if (report->feed) {
      AddFeed(*report->feed);
    }
  }

 private:
  template <typename Number>
  void Set(const std::string& name, const std::string& help, Number value, Labels labels = {}) {
    labels["project"] = project_.name();
    prometheus::BuildGauge()
        .Name("coldshard_" + name)
        .Help(help)
        .Register(scrape_)
        .Add(labels)
        .Set(static_cast<double>(value));
  }

  // A counter that the journal keeps.
  void SetTotal(const std::string& name, const std::string& help, int64_t total) {
    CountersIn(scrape_, name, help)
        .Add({{"project", project_.name()}})
        .Increment(static_cast<double>(total));
  }

  void AddRoot(const absl::StatusOr<StoreInfo>& root) {
    Set("root_up", "Whether the root answers and matches the journal.", root.ok());
    if (!root.ok()) {
      return;
    }
    AddSpace("root", root->space, {});
    Set("root_ceiling_bytes", "The most live bytes that the root can hold.",
        RootCeilingBytes(root->space, project_.sweep_options()));
    Set("root_target_bytes", "The sweep rests while the root's live bytes are under this.",
        project_.sweep_options().target_root_bytes);
    Set("anchorless_sessions", "Archived sessions whose anchor was deleted.",
        root->anchorless_sessions);
  }

  void AddShard(const ShardReport& shard, const Labels& labels) {
    Set("shard_up", "Whether the shard answers and matches the journal.", shard.info.ok(), labels);
    Set("archived_sessions", "Sessions that live on the shard.", shard.totals.sessions, labels);
    Set("archived_rows", "Rows in the shard's sessions.", shard.totals.stats.rows, labels);
    Set("shard_draining", "Whether an operator is emptying the shard.", shard.draining, labels);
    Set("shard_full", "Whether the shard has reached its size limit.", shard.full, labels);
    if (shard.info.ok() && !shard.info->store_id.empty()) {
      AddSpace("shard", shard.info->space, labels);
    }
  }

  void AddSpace(const std::string& store, const Space& space, const Labels& labels) {
    Set(store + "_live_bytes", "Pages in use.", space.live_bytes, labels);
    Set(store + "_free_bytes", "Free pages inside the file.", space.free_bytes, labels);
    Set(store + "_file_bytes", "The file and its write-ahead log.", space.file_bytes, labels);
    Set(store + "_disk_free_bytes", "What its file system has left.", space.disk_free_bytes,
        labels);
  }

  void AddSweep(const ProjectReport& report, const Vitals& vitals) {
    Set("backlog_sessions", "Eligible sessions still in the root.", report.backlog.sessions);
    Set("backlog_rows", "Rows in the backlog's sessions.", report.backlog.rows);
    SetTotal("inflow_rows_total", "Rows that have joined the backlog.", vitals.flow.inflow_rows);
    SetTotal("drained_rows_total", "Rows that have been archived.", vitals.flow.drained_rows);
    Set("frozen", "Whether an operator has frozen the project.", report.frozen_reason.has_value());
    Set("breaker_open", "Whether poisoned sessions have stopped the sweep.", report.breaker_open);
  }

  void AddMigrations(const ProjectReport& report, const Vitals& vitals) {
    for (auto state = MigrationState::kLeased; state < MigrationState::kAbandoned;
         state = static_cast<MigrationState>(Raw(state) + 1)) {
      const auto found = report.open_migrations.find(state);
      if (!IsClosed(state)) {
        Set("open_migrations", "Unfinished migrations.",
            found == report.open_migrations.end() ? 0 : found->second,
            {{"state", std::string(NameOf(state))}});
      }
    }
    const int64_t now_ms = project_.journal().NowMs();
    Set("oldest_migration_age_seconds", "The age of the oldest unfinished migration, or 0.",
        absl::ToDoubleSeconds(absl::Milliseconds(now_ms - vitals.oldest_open_ms.value_or(now_ms))));
  }

  void AddUpkeep(const UpkeepReport& upkeep) {
    const Collection& gc = upkeep.collection;
    Set("gc_last_run_timestamp_seconds", "When the last collection began.", gc.ran_at_ms / 1000);
    Set("gc_failed", "Whether the last collection was stopped or failed.", !gc.failure.empty());
    Set("gc_waiting_copies", "Spare copies that are not yet due.", gc.waiting_copies);
    Set("gc_waiting_bytes", "Stored bytes of the copies that are not yet due.", gc.waiting_bytes);
    Set("gc_kept_copies", "Spare copies that are kept for lack of evidence.", gc.kept_copies);
    SetTotal("gc_collected_copies_total", "Copies that have been deleted.", gc.collected_copies);
    SetTotal("gc_collected_bytes_total", "Stored bytes of deleted copies.", gc.collected_bytes);
    Set("gc_orphans", "Queued sessions whose anchor went unseen.", upkeep.orphans);
    SetTotal("scrub_cycles_total", "Completed cycles of the scrub.", upkeep.scrub.cycles);
    Set("scrub_started_timestamp_seconds", "When the scrub's latest cycle began.",
        upkeep.scrub.started_at_ms / 1000);
    Set("damaged_sessions", "Sessions whose copy was found damaged.", upkeep.damaged_sessions);
  }

  void AddFeed(const FeedReport& feed) {
    Set("feed_head", "The change feed's latest revision.", feed.head);
    Set("feed_logged_writes", "Captured writes that have no revision yet.", feed.logged_writes);
    for (const ConsumerReport& each : feed.consumers) {
      const Labels labels{{"consumer", each.consumer.name}};
      Set("feed_consumer_lag", "Writes since the consumer's last commit.", each.lag, labels);
      Set("feed_consumer_commit_timestamp_seconds", "When the consumer last committed.",
          each.consumer.committed_at_ms / 1000, labels);
      Set("feed_consumer_must_resync", "Whether the consumer cannot go on from its last commit.",
          !each.status.ok(), labels);
    }
  }

  prometheus::Registry& scrape_;
  Project& project_;
};

}  // namespace

ProjectMetrics::ProjectMetrics(ListProjects projects)
    : projects_(std::move(projects)),
      sessions_(CountersIn(attempts_, "moved_sessions_total", "Migrations completed.")),
      rows_(CountersIn(attempts_, "moved_rows_total", "Rows in completed migrations.")),
      bytes_(CountersIn(attempts_, "moved_bytes_total",
                        "Row data in completed migrations, before compression.")),
      setbacks_(CountersIn(attempts_, "setbacks_total",
                           "Attempts that did not complete their migration.")) {}

void ProjectMetrics::CountAttempt(const Migration& migration, const absl::Status& status) {
  Labels labels{{"project", migration.project}, {"direction", std::string(NameOf(migration.plan))}};
  if (status.ok()) {
    sessions_.Add(labels).Increment();
    rows_.Add(labels).Increment(static_cast<double>(migration.stats.rows));
    bytes_.Add(labels).Increment(static_cast<double>(migration.stats.bytes));
    return;
  }
  const std::string reason = ReasonName(status);
  labels["reason"] = reason.empty() ? absl::StatusCodeToString(status.code()) : reason;
  setbacks_.Add(labels).Increment();
}

std::vector<prometheus::MetricFamily> ProjectMetrics::Collect() const {
  prometheus::Registry scrape;
  for (const std::shared_ptr<Project>& project : projects_()) {
    ProjectSamples(scrape, *project).Add();
    // rate() misses the first step of a counter that was never scraped at zero.
    for (const Direction direction :
         {Direction::kArchive, Direction::kRestore, Direction::kRehome}) {
      for (Counters* const counters : {&sessions_, &rows_, &bytes_}) {
        counters->Add(
            {{"project", project->name()}, {"direction", std::string(NameOf(direction))}});
      }
    }
  }
  std::vector<prometheus::MetricFamily> families = attempts_.Collect();
  std::ranges::move(scrape.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace coldshard

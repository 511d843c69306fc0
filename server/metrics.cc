#include "server/metrics.h"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <exception>
#include <utility>

#include "base/text.h"
#include "server/coordinator/report.h"

namespace coldshard {
namespace {

using Labels = std::map<std::string, std::string>;

// The gauges of one scrape.
class Gauges {
 public:
  void AddProject(Project& project) {
    labels_ = {{"project", project.name()}};
    const absl::StatusOr<ProjectReport> report = ReportOn(project);
    Set("journal_up", "Whether the journal could be read.", report.ok());
    if (!report.ok()) {
      return;
    }
    Set("root_up", "Whether the root answers and matches the journal.", report->root.ok());
    if (report->root.ok()) {
      SetSpace("root", report->root->space, {});
      Set("anchorless_sessions", "Archived sessions whose anchor was deleted.",
          report->root->anchorless_sessions);
    }
    for (const auto& [name, shard] : report->shards) {
      const Labels labels{{"shard", name}};
      Set("shard_up", "Whether the shard answers and matches the journal.", shard.info.ok(),
          labels);
      Set("archived_sessions", "Sessions that live on the shard.", shard.totals.sessions, labels);
      Set("archived_rows", "Rows in those sessions.", shard.totals.stats.rows, labels);
      Set("shard_draining", "Whether an operator is emptying the shard.", shard.draining, labels);
      Set("shard_full", "Whether the shard has reached its size limit.", shard.full, labels);
      if (shard.info.ok() && !shard.info->store_id.empty()) {
        SetSpace("shard", shard.info->space, labels);
      }
    }
    Set("backlog_sessions", "Eligible sessions still in the root.", report->backlog.sessions);
    Set("backlog_rows", "Rows in those sessions.", report->backlog.rows);
    for (auto state = MigrationState::kLeased; state < MigrationState::kAbandoned;
         state = static_cast<MigrationState>(Raw(state) + 1)) {
      const auto found = report->open_migrations.find(state);
      if (!IsClosed(state)) {
        Set("open_migrations", "Unfinished migrations.",
            found == report->open_migrations.end() ? 0 : found->second,
            {{"state", std::string(NameOf(state))}});
      }
    }
    SetUpkeep(report->upkeep);
    Set("frozen", "Whether an operator has frozen the project.", report->frozen_reason.has_value());
    Set("breaker_open", "Whether poisoned sessions have stopped the sweep.", report->breaker_open);
    if (report->feed) {
      SetFeed(*report->feed);
    }
  }

  std::vector<prometheus::MetricFamily> Collect() const { return registry_.Collect(); }

 private:
  template <typename Number>
  void Set(const std::string& name, const std::string& help, Number value, Labels labels = {}) {
    labels.insert(labels_.begin(), labels_.end());
    prometheus::BuildGauge()
        .Name("coldshard_" + name)
        .Help(help)
        .Register(registry_)
        .Add(labels)
        .Set(static_cast<double>(value));
  }

  void SetUpkeep(const UpkeepReport& upkeep) {
    const Collection& gc = upkeep.collection;
    Set("gc_last_run_timestamp_seconds", "When the last collection began.", gc.ran_at_ms / 1000);
    Set("gc_failed", "Whether it was stopped or failed.", !gc.failure.empty());
    Set("gc_waiting_copies", "Spare copies that it found not yet due.", gc.waiting_copies);
    Set("gc_waiting_bytes", "Their stored bytes.", gc.waiting_bytes);
    Set("gc_kept_copies", "Spare copies that it kept for lack of evidence.", gc.kept_copies);
    Set("gc_collected_copies", "Copies that all collections have deleted.", gc.collected_copies);
    Set("gc_collected_bytes", "Their stored bytes.", gc.collected_bytes);
    Set("gc_orphans", "Queued sessions whose anchor went unseen.", upkeep.orphans);
    Set("scrub_cycles", "Completed cycles of the scrub.", upkeep.scrub.cycles);
    Set("scrub_started_timestamp_seconds", "When its latest cycle began.",
        upkeep.scrub.started_at_ms / 1000);
    Set("damaged_sessions", "Sessions whose copy it found damaged.", upkeep.damaged_sessions);
  }

  void SetSpace(const std::string& store, const Space& space, const Labels& labels) {
    Set(store + "_live_bytes", "Pages in use.", space.live_bytes, labels);
    Set(store + "_free_bytes", "Free pages inside the file.", space.free_bytes, labels);
    Set(store + "_file_bytes", "The file and its write-ahead log.", space.file_bytes, labels);
    Set(store + "_disk_free_bytes", "What its file system has left.", space.disk_free_bytes,
        labels);
  }

  void SetFeed(const FeedReport& feed) {
    Set("feed_head", "The change feed's latest revision.", feed.head);
    Set("feed_logged_writes", "Captured writes that have no revision yet.", feed.logged_writes);
    for (const ConsumerReport& each : feed.consumers) {
      const Labels labels{{"consumer", each.consumer.name}};
      Set("feed_consumer_lag", "Writes since the consumer's last commit.", each.lag, labels);
      Set("feed_consumer_committed_at_seconds", "The Unix time of that commit.",
          each.consumer.committed_at_ms / 1000, labels);
      Set("feed_consumer_must_resync", "Whether the consumer cannot go on from that commit.",
          !each.status.ok(), labels);
    }
  }

  prometheus::Registry registry_;
  Labels labels_;
};

class Scrape final : public prometheus::Collectable {
 public:
  explicit Scrape(Metrics::ListProjects projects) : projects_(std::move(projects)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Gauges gauges;
    for (const std::shared_ptr<Project>& project : projects_()) {
      gauges.AddProject(*project);
    }
    return gauges.Collect();
  }

 private:
  const Metrics::ListProjects projects_;
};

class Exposed final : public Metrics {
 public:
  Exposed(const std::string& address, ListProjects projects)
      : scrape_(std::make_shared<Scrape>(std::move(projects))), exposer_(address) {
    exposer_.RegisterCollectable(counters_);
    exposer_.RegisterCollectable(scrape_);
  }

  void Include(const std::shared_ptr<prometheus::Collectable>& more) override {
    exposer_.RegisterCollectable(more);
  }

  void CountAttempt(const Migration& migration, const absl::Status& status) override {
    Labels labels{{"project", migration.project},
                  {"direction", std::string(NameOf(migration.plan))}};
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

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  Counters& Counter(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("coldshard_" + name).Help(help).Register(*counters_);
  }

  const std::shared_ptr<prometheus::Registry> counters_ = std::make_shared<prometheus::Registry>();
  Counters& sessions_ = Counter("moved_sessions_total", "Migrations completed.");
  Counters& rows_ = Counter("moved_rows_total", "Rows in those migrations.");
  Counters& bytes_ = Counter("moved_bytes_total", "Their row data, before compression.");
  Counters& setbacks_ =
      Counter("setbacks_total", "Attempts that did not complete their migration.");
  const std::shared_ptr<Scrape> scrape_;
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Serve(const std::string& address,
                                                        ListProjects projects) {
  try {
    return std::make_unique<Exposed>(address, std::move(projects));
  } catch (const std::exception&) {
    return Error(Reason::kIoError, fmt::format("cannot serve metrics on {}", Printable(address)),
                 "set service.metrics_listen to a free address, or to \"\" for no metrics");
  }
}

}  // namespace coldshard

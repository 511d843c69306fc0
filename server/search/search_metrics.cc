#include "server/search/search_metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/histogram.h>

#include <algorithm>
#include <iterator>

#include "server/rpc/index_status.h"

namespace coldshard {
namespace {

void AddGauges(const std::string& project, const v1::IndexStatus& index,
               prometheus::Registry& gauges) {
  const auto set = [&](const std::string& name, const std::string& help, int64_t value) {
    prometheus::BuildGauge()
        .Name("coldshard_index_" + name)
        .Help(help)
        .Register(gauges)
        .Add({{"project", project}, {"shard", index.shard()}})
        .Set(static_cast<double>(value));
  };
  set("generation", "The active search index; 0 if there is none.", index.active_generation());
  set("rows", "Rows added to it.", index.indexed_rows());
  set("needs_attention", "Whether `rebuild-index --status` names a recovery step.",
      index.recovery().empty() ? 0 : 1);
  set("rebuild_pending_copies", "Copies that an unfinished rebuild has yet to index.",
      index.rebuild().pending_copies());
  set("rebuild_running", "Whether a rebuild is at work.",
      index.rebuild().liveness() == v1::LIVENESS_RUNNING ? 1 : 0);
}

}  // namespace

void SearchMetrics::CountSearch(const std::string& project, const absl::Status& status,
                                bool partial, absl::Duration took) {
  const char* answered = partial ? "partial" : "ok";
  const char* unanswered = absl::IsInvalidArgument(status) ? "bad_request" : "failed";
  prometheus::BuildHistogram()
      .Name("coldshard_search_seconds")
      .Help("How long searches took.")
      .Register(searches_)
      .Add({{"project", project}, {"outcome", status.ok() ? answered : unanswered}},
           prometheus::Histogram::BucketBoundaries{0.005, 0.025, 0.1, 0.5, 2.5, 10})
      .Observe(absl::ToDoubleSeconds(took));
}

std::vector<prometheus::MetricFamily> SearchMetrics::Collect() const {
  prometheus::Registry gauges;
  for (const std::shared_ptr<Project>& project : projects_.All()) {
    const absl::StatusOr<ServedProject> served = projects_.Find(project->name());
    if (!served.ok()) {
      continue;
    }
    for (const auto& [shard, store] : project->shards()) {
      // A shard that is down has a gauge of its own.
      if (const v1::IndexStatus index = IndexStatusOf(*served, shard); !index.has_failure()) {
        AddGauges(project->name(), index, gauges);
      }
    }
  }
  std::vector<prometheus::MetricFamily> families = searches_.Collect();
  std::ranges::move(gauges.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace coldshard

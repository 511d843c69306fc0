// The metrics of searches and of the shards' indexes (docs/search.md).
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/registry.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace coldshard {

class Projects;

// Thread-safe. Gauges are read from the shards at each scrape.
class SearchMetrics final : public prometheus::Collectable {
 public:
  explicit SearchMetrics(Projects& projects) : projects_(projects) {}

  // `partial` if a shard failed.
  void CountSearch(const std::string& project, const absl::Status& status, bool partial,
                   absl::Duration took);

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  Projects& projects_;
  prometheus::Registry searches_;
};

}  // namespace coldshard

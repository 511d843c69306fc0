// The metrics that a coordinator has of its projects (docs/operating.md).
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/registry.h>

#include <functional>
#include <memory>
#include <vector>

#include "server/coordinator/project.h"

namespace coldshard {

// Thread-safe. A project's state is read from the journal and the stores at each scrape, so every
// coordinator reports the same. Attempts are counted by the coordinator that makes them.
class ProjectMetrics final : public prometheus::Collectable {
 public:
  using ListProjects = std::function<std::vector<std::shared_ptr<Project>>()>;

  explicit ProjectMetrics(ListProjects projects);

  // See Context::on_attempt.
  void CountAttempt(const Migration& migration, const absl::Status& status);

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  const ListProjects projects_;
  prometheus::Registry attempts_;
  Counters& sessions_;
  Counters& rows_;
  Counters& bytes_;
  Counters& setbacks_;
};

}  // namespace coldshard

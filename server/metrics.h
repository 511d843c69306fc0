// Prometheus metrics (docs/operating.md).
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/coordinator/project.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace coldshard {

// Serves /metrics until destroyed. Thread-safe.
class Metrics {
 public:
  using ListProjects = std::function<std::vector<std::shared_ptr<Project>>()>;

  // Gauges are read from `projects` at each scrape. IO_ERROR if it cannot listen on `address`.
  static absl::StatusOr<std::unique_ptr<Metrics>> Serve(const std::string& address,
                                                        ListProjects projects);

  virtual ~Metrics() = default;

  // Serves `more` too, for as long as it exists.
  virtual void Include(const std::shared_ptr<prometheus::Collectable>& more) = 0;

  // See Context::on_attempt.
  virtual void CountAttempt(const Migration& migration, const absl::Status& status) = 0;
};

}  // namespace coldshard

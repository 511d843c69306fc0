// The endpoint that Prometheus scrapes.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace coldshard {

// Serves /metrics until destroyed. Thread-safe.
class Metrics {
 public:
  // IO_ERROR if it cannot listen on `address`.
  static absl::StatusOr<std::unique_ptr<Metrics>> Serve(const std::string& address);

  virtual ~Metrics() = default;

  // Serves `more` too, for as long as it exists.
  virtual void Include(const std::shared_ptr<prometheus::Collectable>& more) = 0;
};

}  // namespace coldshard

// The rate, errors and latency of the RPCs that pass the gate.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace coldshard {

// Thread-safe. A series appears with its first call.
class RpcMetrics {
 public:
  RpcMetrics();

  // The names must come from the API's definition and not from a caller, so that they are few.
  void Count(const std::string& service, const std::string& method, absl::StatusCode code,
             absl::Duration took);

  std::shared_ptr<prometheus::Collectable> collectable() const { return registry_; }

 private:
  const std::shared_ptr<prometheus::Registry> registry_;
  prometheus::Family<prometheus::Counter>& requests_;
  prometheus::Family<prometheus::Histogram>& durations_;
};

}  // namespace coldshard

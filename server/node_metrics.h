// The metrics that every process has of itself, whatever its role (docs/operating.md).
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/registry.h>

#include <string>
#include <vector>

#include "absl/time/time.h"

namespace coldshard {

// Thread-safe.
class NodeMetrics final : public prometheus::Collectable {
 public:
  NodeMetrics();

  // One of this process's transactions held the write lock of the project's root for `held`.
  void CountLockHold(const std::string& project, absl::Duration held);

  std::vector<prometheus::MetricFamily> Collect() const override { return registry_.Collect(); }

 private:
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Histogram>& lock_holds_;
};

}  // namespace coldshard

#include "server/node_metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <sqlite3.h>

namespace coldshard {

NodeMetrics::NodeMetrics()
    : lock_holds_(prometheus::BuildHistogram()
                      .Name("coldshard_root_lock_hold_seconds")
                      .Help("How long each transaction held the root's write lock.")
                      .Register(registry_)) {
  prometheus::BuildGauge()
      .Name("coldshard_build_info")
      .Help("Always 1. The labels give this release, and that of the SQLite library it loaded.")
      .Register(registry_)
      .Add({{"version", COLDSHARD_VERSION}, {"sqlite_version", sqlite3_libversion()}})
      .Set(1);
}

void NodeMetrics::CountLockHold(const std::string& project, absl::Duration held) {
  // Closest around the defaults of storage.lock_time and storage.quiet_lock_time.
  const prometheus::Histogram::BucketBoundaries seconds{0.001, 0.0025, 0.005, 0.01, 0.015, 0.025,
                                                        0.05,  0.1,    0.15,  0.25, 1,     5};
  lock_holds_.Add({{"project", project}}, seconds).Observe(absl::ToDoubleSeconds(held));
}

}  // namespace coldshard

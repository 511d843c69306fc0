#include "server/auth/rpc_metrics.h"

namespace coldshard {

RpcMetrics::RpcMetrics()
    : registry_(std::make_shared<prometheus::Registry>()),
      requests_(prometheus::BuildCounter()
                    .Name("coldshard_rpc_requests_total")
                    .Help("Calls that have ended, by gRPC status code.")
                    .Register(*registry_)),
      durations_(prometheus::BuildHistogram()
                     .Name("coldshard_rpc_duration_seconds")
                     .Help("The time from a call's request to its status.")
                     .Register(*registry_)) {}

void RpcMetrics::Count(const std::string& service, const std::string& method, absl::StatusCode code,
                       absl::Duration took) {
  static const prometheus::Histogram::BucketBoundaries kSeconds = {
      0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600};
  prometheus::Labels labels{{"service", service}, {"method", method}};
  durations_.Add(labels, kSeconds).Observe(absl::ToDoubleSeconds(took));
  labels["code"] = absl::StatusCodeToString(code);
  requests_.Add(labels).Increment();
}

}  // namespace coldshard

// The plain HTTP port: /metrics, /livez and /readyz. It needs no certificate, so that probes work
// with mutual TLS on, and it tells nothing of any session.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace coldshard {

// Serves until destroyed. Thread-safe.
class Monitor {
 public:
  // `readiness` must not block. The message of its failure is the body of /readyz.
  // IO_ERROR if it cannot listen on `address`.
  static absl::StatusOr<std::unique_ptr<Monitor>> Start(const std::string& address,
                                                        std::function<absl::Status()> readiness);

  virtual ~Monitor() = default;

  // Adds to /metrics. Whatever `more` refers to must outlive this.
  virtual void Include(std::shared_ptr<prometheus::Collectable> more) = 0;
};

// Asks the monitor that listens on `address` for `path`. BUSY unless it answers 200 in time.
absl::Status Probe(const std::string& address, const std::string& path, absl::Duration patience);

}  // namespace coldshard

#include "server/metrics.h"

#include <fmt/core.h>
#include <prometheus/exposer.h>

#include <exception>

#include "base/status.h"
#include "base/text.h"

namespace coldshard {
namespace {

class Exposed final : public Metrics {
 public:
  explicit Exposed(const std::string& address) : exposer_(address) {}

  void Include(const std::shared_ptr<prometheus::Collectable>& more) override {
    exposer_.RegisterCollectable(more);
  }

 private:
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Serve(const std::string& address) {
  try {
    return std::make_unique<Exposed>(address);
  } catch (const std::exception&) {
    return Error(Reason::kIoError, fmt::format("cannot serve metrics on {}", Printable(address)),
                 "set service.metrics_listen to a free address, or to \"\" for no metrics");
  }
}

}  // namespace coldshard

// The service's own certificate and CA, reloaded while it runs.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/config/access.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace coldshard {

// Looks at the files each second. Files that are bad, or caught halfway through a rotation, are
// logged and passed over, and the last good ones stay in use. Thread-safe.
class Certificates {
 public:
  // BAD_CONFIG if they are bad now.
  static absl::StatusOr<std::unique_ptr<Certificates>> Watch(const TlsOptions& options);

  virtual ~Certificates() = default;

  virtual std::shared_ptr<grpc::ServerCredentials> ForServer() const = 0;
  virtual std::shared_ptr<grpc::ChannelCredentials> ForChannels() const = 0;

  virtual std::shared_ptr<prometheus::Collectable> metrics() const = 0;
};

}  // namespace coldshard

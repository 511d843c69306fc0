// A gRPC server that owns its services.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace coldshard {

class Listener {
 public:
  // Its Unix sockets are owner-only. With addresses, it also serves health checks and reflection.
  // It refuses a request above `max_request_bytes` before reading it.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(
      const std::vector<std::string>& addresses,
      std::vector<std::unique_ptr<grpc::Service>> services, int max_request_bytes);

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // For calls from this process.
  std::shared_ptr<grpc::Channel> channel() const { return channel_; }

  // Takes no more calls, cancels those still running after `patience`, and waits for them to end.
  void Stop(absl::Duration patience);

 private:
  Listener() = default;

  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace coldshard

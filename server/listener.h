// A gRPC server.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/auth/gate.h"

namespace grpc {
class Channel;
class Server;
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace coldshard {

// It refuses a request above `max_request_bytes` before reading it.
class Listener {
 public:
  // Serves what is behind `gate`, with health checks and reflection. Its Unix sockets are
  // owner-only, and its other addresses use `tls` unless that is null.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(
      const std::vector<std::string>& addresses,
      const std::shared_ptr<grpc::ServerCredentials>& tls, Gate& gate, int max_request_bytes);

  // Has no address, and so needs no gate: only channel() reaches it.
  static std::unique_ptr<Listener> StartPrivate(std::vector<Api> apis, int max_request_bytes);

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // For calls from this process.
  std::shared_ptr<grpc::Channel> channel() const { return channel_; }

  // What gRPC's health service answers. Not for a private listener.
  void SetServing(bool serving);

  // Takes no more calls, cancels those still running after `patience`, and waits for them to end.
  void Stop(absl::Duration patience);

 private:
  Listener() = default;

  // False if an address cannot be listened on.
  bool Build(grpc::ServerBuilder& builder, int max_request_bytes);

  std::vector<Api> private_apis_;
  std::unique_ptr<grpc::Server> server_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace coldshard

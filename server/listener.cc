#include "server/listener.h"

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "server/rpc/topology.h"
#include "storage/sql/quote.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(
    const std::vector<std::string>& addresses, std::vector<std::unique_ptr<grpc::Service>> services,
    int max_request_bytes) {
  // Threads that wait for calls. Below the least, gRPC starts one on the path of a call.
  constexpr int kLeastPollers = 1;
  constexpr int kMostPollers = 64;
  grpc::EnableDefaultHealthCheckService(!addresses.empty());
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  builder.SetSyncServerOption(grpc::ServerBuilder::MIN_POLLERS, kLeastPollers);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMostPollers);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (const std::string& address : addresses) {
    builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  }
  std::unique_ptr<Listener> listener(new Listener);
  listener->services_ = std::move(services);
  for (const std::unique_ptr<grpc::Service>& service : listener->services_) {
    builder.RegisterService(service.get());
  }
  // A socket takes its mode from the umask; changing it afterwards would leave a moment open.
  const mode_t usual = umask(S_IRWXG | S_IRWXO | S_IXUSR);
  listener->server_ = builder.BuildAndStart();
  umask(usual);
  if (listener->server_ == nullptr) {
    return Error(Reason::kIoError,
                 fmt::format("cannot listen on {}", Join(addresses, " and ", Printable)),
                 "check that the address is free, and that a socket's folder exists");
  }
  listener->channel_ = listener->server_->InProcessChannel(ChannelSettings());
  return listener;
}

Listener::~Listener() { Stop(absl::ZeroDuration()); }

void Listener::Stop(absl::Duration patience) {
  if (server_ != nullptr) {
    server_->Shutdown(absl::ToChronoTime(absl::Now() + patience));
  }
}

}  // namespace coldshard

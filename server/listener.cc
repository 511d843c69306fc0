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
#include "client/wire.h"
#include "server/rpc/topology.h"
#include "storage/sql/quote.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(
    const std::vector<std::string>& addresses, const std::shared_ptr<grpc::ServerCredentials>& tls,
    Gate& gate, int max_request_bytes) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  if (tls != nullptr) {
    // A certificate is checked only in the handshake. One that has expired or lost its CA can start
    // no call after this long; calls that are running are not cut.
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 3'600'000);
  }
  for (const std::string& address : addresses) {
    const bool plain = tls == nullptr || IsUnixAddress(address);
    builder.AddListeningPort(address, plain ? grpc::InsecureServerCredentials() : tls);
  }
  gate.Register(builder);
  std::unique_ptr<Listener> listener(new Listener);
  // A socket takes its mode from the umask; changing it afterwards would leave a moment open.
  const mode_t usual = umask(S_IRWXG | S_IRWXO | S_IXUSR);
  const bool listening = listener->Build(builder, max_request_bytes);
  umask(usual);
  if (!listening) {
    return Error(Reason::kIoError,
                 fmt::format("cannot listen on {}", Join(addresses, " and ", Printable)),
                 "check that the address is free and this machine's (else pass --listen), and "
                 "that a socket's folder exists");
  }
  return listener;
}

std::unique_ptr<Listener> Listener::StartPrivate(std::vector<Api> apis, int max_request_bytes) {
  grpc::EnableDefaultHealthCheckService(false);
  grpc::ServerBuilder builder;
  std::unique_ptr<Listener> listener(new Listener);
  listener->private_apis_ = std::move(apis);
  for (const Api& api : listener->private_apis_) {
    builder.RegisterService(api.service.get());
  }
  listener->Build(builder, max_request_bytes);
  return listener;
}

bool Listener::Build(grpc::ServerBuilder& builder, int max_request_bytes) {
  // Threads that wait for calls. Below the least, gRPC starts one on the path of a call.
  constexpr int kLeastPollers = 1;
  constexpr int kMostPollers = 64;
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  builder.SetSyncServerOption(grpc::ServerBuilder::MIN_POLLERS, kLeastPollers);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMostPollers);
  server_ = builder.BuildAndStart();
  if (server_ != nullptr) {
    channel_ = server_->InProcessChannel(ChannelSettings());
  }
  return server_ != nullptr;
}

void Listener::SetServing(bool serving) {
  server_->GetHealthCheckService()->SetServingStatus(serving);
}

Listener::~Listener() { Stop(absl::ZeroDuration()); }

void Listener::Stop(absl::Duration patience) {
  if (server_ != nullptr) {
    server_->Shutdown(absl::ToChronoTime(absl::Now() + patience));
  }
}

}  // namespace coldshard

#include "client/cli/context.h"

#include <utility>

namespace coldshard::cli {

Context::Context(GlobalFlags flags, Connector connect, std::stop_token stop)
    : flags_(std::move(flags)),
      console_(flags_.json),
      connect_(std::move(connect)),
      stop_(std::move(stop)) {}

ClientOptions Context::OptionsForClients() const {
  // A person can interrupt a slow command, and would rather not wait for a dead service.
  return {.project = flags_.project,
          .timeout = absl::InfiniteDuration(),
          .max_attempts = 6,
          .stop = stop_};
}

absl::StatusOr<Client> Context::Sessions() {
  RETURN_IF_ERROR(EnsureChannel());
  return Client(channel_, OptionsForClients());
}

absl::StatusOr<FeedClient> Context::Feed() {
  RETURN_IF_ERROR(EnsureChannel());
  return FeedClient(channel_, OptionsForClients());
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Context::Channel() {
  RETURN_IF_ERROR(EnsureChannel());
  return channel_;
}

absl::Status Context::EnsureChannel() {
  if (channel_ != nullptr) {
    return absl::OkStatus();
  }
  if (flags_.server.empty()) {
    ASSIGN_OR_RETURN(channel_, connect_(flags_));
    return absl::OkStatus();
  }
  if (flags_.server.find(':') == std::string::npos) {
    return Error(Reason::kBadRequest, "--server takes unix:PATH or HOST:PORT",
                 "for a socket, pass --server unix:" + flags_.server);
  }
  channel_ = Connect(flags_.server);
  return absl::OkStatus();
}

}  // namespace coldshard::cli

#include "client/cli/context.h"

#include <cstdlib>
#include <utility>

namespace coldshard::cli {
namespace {

std::string FlagOrVariable(const std::string& flag, const char* variable) {
  const char* const text = std::getenv(variable);
  return flag.empty() && text != nullptr ? text : flag;
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> ConnectOverTcp(const GlobalFlags& flags) {
  const TlsFiles tls{FlagOrVariable(flags.tls_certificate, "COLDSHARD_TLS_CERTIFICATE"),
                     FlagOrVariable(flags.tls_key, "COLDSHARD_TLS_KEY"),
                     FlagOrVariable(flags.tls_ca, "COLDSHARD_TLS_CA")};
  if (tls.certificate.empty() && tls.key.empty() && tls.ca.empty()) {
    return Connect(flags.server);
  }
  if (tls.certificate.empty() || tls.key.empty() || tls.ca.empty()) {
    return Error(Reason::kBadRequest, "mutual TLS takes three files",
                 "pass all of --tls-certificate, --tls-key and --tls-ca");
  }
  return Connect(flags.server, tls);
}

}  // namespace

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
          .stop = stop_,
          .reason = flags_.reason};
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
  if (!flags_.server.empty() && !IsUnixAddress(flags_.server)) {
    if (flags_.server.find(':') == std::string::npos) {
      return Error(Reason::kBadRequest, "--server takes unix:PATH or HOST:PORT",
                   "for a socket, pass --server unix:" + flags_.server);
    }
    ASSIGN_OR_RETURN(channel_, ConnectOverTcp(flags_));
    return absl::OkStatus();
  }
  // Ignoring them would run the command as the owner, with more rights than were asked for.
  if (!flags_.tls_certificate.empty() || !flags_.tls_key.empty() || !flags_.tls_ca.empty()) {
    return Error(Reason::kBadRequest, "the --tls flags are for a service reached over TCP",
                 "add --server HOST:PORT, or leave them out");
  }
  ASSIGN_OR_RETURN(channel_, flags_.server.empty() ? connect_(flags_) : Connect(flags_.server));
  return absl::OkStatus();
}

}  // namespace coldshard::cli

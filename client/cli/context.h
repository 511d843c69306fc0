// What a running verb has: the global flags, the console and the way to the service.
#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "client/call.h"
#include "client/cli/command_line.h"
#include "client/cli/console.h"
#include "client/cli/run.h"
#include "client/client.h"
#include "client/feed.h"
#include "coldshard/v1/admin.grpc.pb.h"

namespace coldshard::cli {

using AdminStub = v1::AdminService::Stub;

// Whether the transport failed. The service gives every failure of its own a reason.
inline bool IsUnreachable(const absl::Status& status) {
  return absl::IsUnavailable(status) && ReasonName(status).empty();
}

// It connects on first use, so a verb that refuses its arguments has started nothing.
class Context {
 public:
  Context(GlobalFlags flags, Connector connect, std::stop_token stop);

  const GlobalFlags& flags() const { return flags_; }
  const Console& console() const { return console_; }
  const std::stop_token& stop() const { return stop_; }

  // A request for the project that --project names.
  template <typename Request>
  Request NewRequest() const {
    Request request;
    request.set_project(flags_.project);
    return request;
  }

  absl::StatusOr<Client> Sessions();
  absl::StatusOr<FeedClient> Feed();
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Channel();

  template <typename Stub>
  absl::StatusOr<std::unique_ptr<Stub>> NewStub() {
    RETURN_IF_ERROR(EnsureChannel());
    return std::make_unique<Stub>(channel_, grpc::StubOptions());
  }

  // A unary call, of any of an operator's services.
  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> CallAdmin(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                  const Request&, Response*),
                                     const Request& request) {
    ASSIGN_OR_RETURN(const auto stub, NewStub<Stub>());
    Call call(stop_);
    call.SayWhy(flags_.reason);
    Response response;
    RETURN_IF_ERROR(call.Outcome((*stub.*method)(call.context(), request, &response)));
    return response;
  }

 private:
  absl::Status EnsureChannel();
  ClientOptions OptionsForClients() const;

  GlobalFlags flags_;
  Console console_;
  Connector connect_;
  std::stop_token stop_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace coldshard::cli

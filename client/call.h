// One gRPC call that a stop token can cancel.
#pragma once

#include <grpcpp/client_context.h>

#include <functional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/wire.h"

namespace coldshard {

// Destroying it cancels the call if that is still running, so it must outlive the call's stream.
class Call {
 public:
  explicit Call(const std::stop_token& stop, absl::Time deadline = absl::InfiniteFuture())
      : cancel_on_stop_(stop, [this] { context_.TryCancel(); }) {
    context_.set_deadline(absl::ToChronoTime(deadline));
  }

  // For the audit log. Before the call starts.
  void SayWhy(const std::string& reason) {
    if (!reason.empty()) {
      context_.AddMetadata(kWhyBinaryMetadata, reason);
    }
  }

  grpc::ClientContext* context() { return &context_; }

  absl::Status Outcome(const grpc::Status& status) const { return FromGrpc(status, context_); }

 private:
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> cancel_on_stop_;
};

// Sleeps for `duration`, or until a stop is requested. Returns whether one was.
bool WaitForStop(const std::stop_token& stop, absl::Duration duration = absl::InfiniteDuration());

}  // namespace coldshard

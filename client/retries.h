// The attempts of one call, under ClientOptions.
#pragma once

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "client/call.h"
#include "client/client.h"

namespace coldshard {

class Retries {
 public:
  // `options` must outlive it.
  Retries(const ClientOptions& options, absl::Duration timeout);

  absl::Time deadline() const { return deadline_; }

  void NoteProgress() { failures_ = 0; }

  // Waits and returns true if `outcome` is worth another attempt.
  bool BackOff(const absl::Status& outcome);

 private:
  const ClientOptions& options_;
  absl::Time deadline_;
  absl::Duration backoff_;
  int failures_ = 0;
};

// One unary call, with its retries.
template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> CallWithRetries(const ClientOptions& options, Stub& stub,
                                         grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                      const Request&, Response*),
                                         const Request& request, absl::Time began = absl::Now()) {
  Retries retries(options, options.timeout - (absl::Now() - began));
  while (true) {
    Call call(options.stop, retries.deadline());
    call.SayWhy(options.reason);
    Response response;
    absl::Status outcome = call.Outcome((stub.*method)(call.context(), request, &response));
    if (outcome.ok()) {
      return response;
    }
    if (!retries.BackOff(outcome)) {
      return outcome;
    }
  }
}

}  // namespace coldshard

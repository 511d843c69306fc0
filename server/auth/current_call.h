// What the gate tells a handler about the call that it let through.
#pragma once

#include <stop_token>

#include "server/auth/caller.h"

namespace coldshard {

struct AdmittedCall {
  Caller caller;
  // Requested when the service begins to stop: a long call should end at its next durable step.
  std::stop_token stopping;
};

// The call that this thread is handling. Outside a gate, one whose caller may do nothing.
const AdmittedCall& CurrentCall();

// Makes `call` this thread's, for as long as this exists.
class ScopedCall {
 public:
  explicit ScopedCall(const AdmittedCall& call);
  ScopedCall(const ScopedCall&) = delete;
  ScopedCall& operator=(const ScopedCall&) = delete;
  ~ScopedCall();
};

}  // namespace coldshard

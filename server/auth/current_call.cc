#include "server/auth/current_call.h"

namespace coldshard {
namespace {

thread_local const AdmittedCall* current_call = nullptr;

}  // namespace

const AdmittedCall& CurrentCall() {
  static const AdmittedCall kNone;
  return current_call == nullptr ? kNone : *current_call;
}

ScopedCall::ScopedCall(const AdmittedCall& call) { current_call = &call; }

ScopedCall::~ScopedCall() { current_call = nullptr; }

}  // namespace coldshard

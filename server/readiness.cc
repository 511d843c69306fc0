#include "server/readiness.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "client/call.h"
#include "server/log.h"

namespace coldshard {

absl::Status Readiness::Get() const {
  const absl::MutexLock lock(&mutex_);
  return state_.ok() && absl::Now() > valid_until_ ? absl::UnavailableError("its check hangs")
                                                   : state_;
}

void Readiness::Watch(std::function<absl::Status()> check, std::function<void(bool)> announce) {
  {
    const absl::MutexLock lock(&mutex_);
    announce_ = std::move(announce);
  }
  Publish(check(), /*last=*/false);
  checker_ = std::jthread([this, check = std::move(check)](const std::stop_token& stop) {
    while (!WaitForStop(stop, absl::Seconds(1))) {
      Publish(check(), /*last=*/false);
    }
  });
}

void Readiness::Stop() {
  Publish(absl::UnavailableError("stopping"), /*last=*/true);
  checker_ = {};
}

void Readiness::Publish(absl::Status state, bool last) {
  const absl::MutexLock lock(&mutex_);
  if (stopped_) {
    return;
  }
  stopped_ = last;
  valid_until_ = absl::Now() + absl::Seconds(10);
  if (state != state_) {
    if (state_.ok()) {
      Log(last ? LogLevel::kInfo : LogLevel::kWarning, "not_ready", {{"why", MessageOf(state)}});
    }
    state_ = std::move(state);
    announce_(state_.ok());
  }
}

}  // namespace coldshard

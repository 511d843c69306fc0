#include "client/retries.h"

#include <algorithm>
#include <random>

#include "absl/time/clock.h"
#include "client/call.h"

namespace coldshard {

Retries::Retries(const ClientOptions& options, absl::Duration timeout)
    : options_(options), deadline_(absl::Now() + timeout) {}

bool Retries::BackOff(const absl::Status& outcome) {
  if ((!absl::IsUnavailable(outcome) && !absl::IsAborted(outcome)) ||
      ++failures_ >= options_.max_attempts) {
    return false;
  }
  backoff_ = std::min(failures_ == 1 ? options_.first_backoff : 2 * backoff_, options_.max_backoff);
  std::random_device entropy;
  const absl::Duration wait = backoff_ * std::uniform_real_distribution(0.5, 1.0)(entropy);
  // The last failure says more than DEADLINE_EXCEEDED would.
  if (absl::Now() + wait >= deadline_) {
    return false;
  }
  // After a stop, the next attempt ends at once with CANCELLED.
  WaitForStop(options_.stop, wait);
  return true;
}

}  // namespace coldshard

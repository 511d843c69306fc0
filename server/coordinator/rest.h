#pragma once

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace coldshard {

// Waits until `length()` has passed, and asks it again each second, since an operator may change
// it. False if `stop` was notified first.
inline bool Rest(const absl::Notification& stop, absl::FunctionRef<absl::Duration()> length) {
  for (absl::Duration rested;;) {
    const absl::Duration left = length() - rested;
    const absl::Duration nap = std::clamp(left, absl::ZeroDuration(), absl::Seconds(1));
    if (stop.WaitForNotificationWithTimeout(nap)) {
      return false;
    }
    if (left <= nap) {
      return true;
    }
    rested += nap;
  }
}

}  // namespace coldshard

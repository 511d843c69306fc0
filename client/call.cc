#include "client/call.h"

#include "absl/synchronization/notification.h"

namespace coldshard {

bool WaitForStop(const std::stop_token& stop, absl::Duration duration) {
  absl::Notification stopped;
  const std::stop_callback notify(stop, [&] { stopped.Notify(); });
  return stopped.WaitForNotificationWithTimeout(duration);
}

}  // namespace coldshard

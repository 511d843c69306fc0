// Whether this process should be sent calls.
#pragma once

#include <functional>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace coldshard {

// Starting, then ready for as long as a check passes, then stopping. Thread-safe.
class Readiness {
 public:
  // Never waits for a check. A failure says why not, in words that anyone may see.
  absl::Status Get() const;

  // Ends the start. `check` runs now and then each second, and one that hangs has failed.
  // `announce` is told of each change, one call at a time.
  void Watch(std::function<absl::Status()> check, std::function<void(bool ready)> announce);

  // Not ready from this moment on. Returns once neither function will be called again.
  void Stop();

 private:
  void Publish(absl::Status state, bool last);

  mutable absl::Mutex mutex_;
  absl::Status state_ ABSL_GUARDED_BY(mutex_) = absl::UnavailableError("starting");
  absl::Time valid_until_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  std::function<void(bool)> announce_ ABSL_GUARDED_BY(mutex_) = [](bool) {};
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread checker_;
};

}  // namespace coldshard

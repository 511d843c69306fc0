#pragma once

#include <optional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "server/config/throttles.h"

namespace coldshard {

// A project's throttles, as a coordinator last read them from the journal. Each of its calls to the
// root carries them, so a node that has restarted knows them before its first batch. A storage node
// has none, and its calls say nothing about them. Thread-safe.
class SharedThrottles {
 public:
  void Set(ThrottleValues values) {
    const absl::MutexLock lock(&mutex_);
    values_ = std::move(values);
  }

  std::optional<ThrottleValues> values() const {
    const absl::MutexLock lock(&mutex_);
    return values_;
  }

 private:
  mutable absl::Mutex mutex_;
  std::optional<ThrottleValues> values_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

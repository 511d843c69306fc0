#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace coldshard {

// Idle connections, kept for their caches and prepared statements. Thread-safe.
template <typename Connection>
class Pool {
 public:
  // Null if none is idle.
  std::unique_ptr<Connection> Take() {
    const absl::MutexLock lock(&mutex_);
    if (idle_.empty()) {
      return nullptr;
    }
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void Return(std::unique_ptr<Connection> connection) {
    const absl::MutexLock lock(&mutex_);
    if (connection != nullptr && idle_.size() < kMostIdle) {
      idle_.push_back(std::move(connection));
    }
  }

 private:
  static constexpr size_t kMostIdle = 8;

  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

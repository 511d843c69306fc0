#pragma once

#include <map>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace coldshard {

// A project's shards that the config does not list, each with its node. Every storage call carries
// them, which is how nodes learn of them. The list only grows and a shard never changes its node,
// so a late call can do no harm. Thread-safe.
class AddedShards {
 public:
  void Add(const std::string& shard, const std::string& node) {
    const absl::MutexLock lock(&mutex_);
    nodes_.emplace(shard, node);
  }

  std::map<std::string, std::string> nodes() const {
    const absl::MutexLock lock(&mutex_);
    return nodes_;
  }

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::string> nodes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

#pragma once

#include <map>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "storage/journal/migrations.h"

namespace coldshard {

// Renews, in the background, the leases that this process is working under. Thread-safe.
class LeaseKeeper {
 public:
  LeaseKeeper(Migrations& migrations, absl::Duration lease_time);
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  ~LeaseKeeper();

  void Keep(const Lease& lease);
  // It then runs out, if it has not been released.
  void Drop(const Lease& lease);
  bool Keeps(const Lease& lease);

 private:
  void RenewUntilStopped(Migrations& migrations, absl::Duration interval);

  absl::Mutex mutex_;
  std::map<MigrationId, LeaseEpoch> held_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace coldshard

#include "server/coordinator/lease_keeper.h"

#include <vector>

#include "server/log.h"

namespace coldshard {

LeaseKeeper::LeaseKeeper(Migrations& migrations, absl::Duration lease_time)
    : thread_([this, &migrations, lease_time] { RenewUntilStopped(migrations, lease_time / 3); }) {}

LeaseKeeper::~LeaseKeeper() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  thread_.join();
}

void LeaseKeeper::Keep(const Lease& lease) {
  const absl::MutexLock lock(&mutex_);
  held_[lease.migration] = lease.epoch;
}

void LeaseKeeper::Drop(const Lease& lease) {
  const absl::MutexLock lock(&mutex_);
  const auto found = held_.find(lease.migration);
  if (found != held_.end() && found->second == lease.epoch) {
    held_.erase(found);
  }
}

bool LeaseKeeper::Keeps(const Lease& lease) {
  const absl::MutexLock lock(&mutex_);
  const auto found = held_.find(lease.migration);
  return found != held_.end() && found->second == lease.epoch;
}

void LeaseKeeper::RenewUntilStopped(Migrations& migrations, absl::Duration interval) {
  for (;;) {
    std::vector<Lease> leases;
    {
      const absl::MutexLock lock(&mutex_);
      if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_), interval)) {
        return;
      }
      for (const auto& [migration, epoch] : held_) {
        leases.push_back({migration, epoch});
      }
    }
    // A lease that lapses costs only repeated work: its epoch is what keeps the data safe.
    if (const absl::Status status = leases.empty() ? absl::OkStatus() : migrations.Renew(leases);
        !status.ok()) {
      Log(LogLevel::kWarning, "lease_renewal_failed", {{"error", MessageOf(status)}});
    }
  }
}

}  // namespace coldshard

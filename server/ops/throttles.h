// Keeps a coordinator's projects at the pace that the journal's throttles set.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "server/config/throttles.h"
#include "server/rpc/projects.h"

namespace coldshard {

// Thread-safe.
class Throttles {
 public:
  struct Report {
    ThrottleValues configured;
    ThrottleValues in_force;
    ThrottleValues overrides;
  };

  // Applies them, and from then on reads them each second, since any coordinator may change them.
  static absl::StatusOr<std::unique_ptr<Throttles>> Follow(Projects& projects);

  // What the journal holds now, which is in force here by the time that this returns.
  absl::StatusOr<Report> Describe(const ServedProject& served);

  // Lets `edit` change the project's overrides, inside one transaction.
  absl::Status Change(const ServedProject& served, absl::FunctionRef<void(ThrottleValues&)> edit);

 private:
  struct Applied {
    std::weak_ptr<Project> project;  // One that is removed and added again starts afresh.
    ThrottleValues overrides;
  };

  explicit Throttles(Projects& projects) : projects_(projects) {}

  absl::Status Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Apply(const ServedProject& served, const ThrottleValues& overrides);
  absl::StatusOr<Pace> PaceWith(const ServedProject& served, const ThrottleValues& overrides) const;

  Projects& projects_;
  absl::Mutex mutex_;  // Held from reading to applying, so that older values never win.
  std::map<std::string, Applied> applied_ ABSL_GUARDED_BY(mutex_);
  std::jthread follower_;
};

}  // namespace coldshard

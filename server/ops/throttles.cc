#include "server/ops/throttles.h"

#include <utility>

#include "absl/time/clock.h"
#include "client/call.h"
#include "server/rpc/calls.h"
#include "storage/journal/throttles.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<Throttles>> Throttles::Follow(Projects& projects) {
  std::unique_ptr<Throttles> throttles(new Throttles(projects));
  const auto refresh = [self = throttles.get()] {
    const absl::MutexLock lock(&self->mutex_);
    return self->Refresh();
  };
  RETURN_IF_ERROR(refresh());
  throttles->follower_ = std::jthread([refresh](const std::stop_token& stop) {
    while (!WaitForStop(stop, absl::Seconds(1))) {
      refresh().IgnoreError();  // The last values stay, and readiness reports the journal.
    }
  });
  return throttles;
}

absl::StatusOr<Throttles::Report> Throttles::Describe(const ServedProject& served) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(Refresh());
  const ThrottleValues& overrides = applied_[served.project->name()].overrides;
  ASSIGN_OR_RETURN(const Pace configured, PaceWith(served, {}));
  ASSIGN_OR_RETURN(const Pace in_force, PaceWith(served, overrides));
  return Report{ThrottlesIn(configured), ThrottlesIn(in_force), overrides};
}

absl::Status Throttles::Change(const ServedProject& served,
                               absl::FunctionRef<void(ThrottleValues&)> edit) {
  return served.project->journal().Write([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(auto all, ReadThrottles(db));
    ThrottleValues& overrides = all[served.project->name()];
    edit(overrides);
    return SaveThrottles(db, served.project->name(), overrides);
  });
}

absl::Status Throttles::Refresh() {
  ASSIGN_OR_RETURN(auto all, projects_.context().journal.Get(ReadThrottles));
  for (const std::shared_ptr<Project>& project : projects_.All()) {
    Applied& applied = applied_[project->name()];
    const ThrottleValues& overrides = all[project->name()];
    const bool known = applied.project.lock() == project;
    if (known && applied.overrides == overrides) {
      continue;
    }
    const absl::StatusOr<ServedProject> served = projects_.Find(project->name());
    if (!served.ok() || !Apply(*served, overrides).ok()) {
      continue;  // It has been removed, or its root has.
    }
    applied = {project, overrides};
    if (known) {
      // Any call carries them, and a step that is running may be the only one for minutes.
      Call call({}, absl::Now() + absl::Seconds(1));
      v1::StorageServiceDescribeRequest request;
      CallStore(*call.context(), served->root, &v1::StorageService::Stub::Describe, {}, request)
          .IgnoreError();
    }
  }
  return absl::OkStatus();
}

absl::Status Throttles::Apply(const ServedProject& served, const ThrottleValues& overrides) {
  ASSIGN_OR_RETURN(const Pace pace, PaceWith(served, overrides));
  served.project->SetOptions(pace.sweep, pace.upkeep);
  served.root.throttles->Set(overrides);
  return absl::OkStatus();
}

absl::StatusOr<Pace> Throttles::PaceWith(const ServedProject& served,
                                         const ThrottleValues& overrides) const {
  const Topology& topology = projects_.topology();
  ASSIGN_OR_RETURN(const ProjectDefinition definition,
                   topology.FindProject(served.project->name(), served.root.definition));
  return PaceOf(topology.config(), definition.config, overrides);
}

}  // namespace coldshard

// What a sweep would do. These make the sweep's own checks, and change nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

// The latest finish time that has outlasted the grace period.
int64_t EligibleByMs(const Project& project);

// Those of a survey's candidates that the journal has nothing against.
absl::StatusOr<std::vector<Candidate>> KeepSweepable(Project& project,
                                                     std::vector<Candidate> candidates,
                                                     int64_t finished_by_ms);

// Tells `job` of each session that one tick, or a drain, would move or find blocked.
absl::Status DryRun(Project& project, Job& job, bool until_drained);

// Tells `job` of each session that is eligible, whatever the sweep's limits.
absl::Status ForecastAll(Project& project, Job& job);

}  // namespace coldshard

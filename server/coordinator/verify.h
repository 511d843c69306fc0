#pragma once

#include <vector>

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

// Has the shards read and hash these copies. An outcome, one for each in order, is a failure if its
// copy does not match the journal's hash or cannot be read.
absl::StatusOr<std::vector<Outcome>> VerifyCopies(Project& project, Job& job,
                                                  const std::vector<Location>& locations);

// VerifyCopies, and tells `job` of each, unless its session has moved on in the meantime.
absl::StatusOr<std::vector<Outcome>> VerifyAndReport(Project& project, Job& job,
                                                     const std::vector<Location>& locations);

// VerifyAndReport, for every archived session.
absl::Status VerifyArchive(Project& project, Job& job);

}  // namespace coldshard

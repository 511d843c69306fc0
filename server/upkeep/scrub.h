#pragma once

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

// Verifies copies from the scrub's cursor to the end of its cycle, at the configured rate. A copy
// that is damaged or out of reach is reported to `job` as failed, and the journal remembers damage.
// With `only_if_due`, it starts no cycle within the interval of the last.
absl::Status Scrub(Project& project, Job& job, bool only_if_due);

}  // namespace coldshard

// What becomes of migrations when an attempt ends: done, unwound, retried later or poisoned.
#pragma once

#include <vector>

#include "server/coordinator/attempt.h"

namespace coldshard {

// Each gives up the leases that it is handed, logs the outcomes, and returns the migrations that
// did not complete, as the journal now has them.

// For an attempt that has purged: its group is done.
std::vector<Setback> SettleCompleted(Project& project, Job& job, Attempt& attempt);

// For the setbacks of any attempt. The group is left as it is.
std::vector<Setback> SettleSetbacks(Project& project, Job& job, Attempt& attempt);

// Abandons migrations whose `outcome` the journal already has. Of those returned, the ones that are
// now closed have an OK status.
std::vector<Setback> Unwind(Project& project, Job& job, Group group);

}  // namespace coldshard

// One seeded life of a project (docs/testing.md): a storm of faults, a calm, and the audit.
#pragma once

#include <cstdint>

#include "tests/simulation/report.h"

namespace coldshard::simulation {

// The same seed gives the same report, trace and all, from the same build.
Report Simulate(uint64_t seed, Bug bug = Bug::kNone);

}  // namespace coldshard::simulation

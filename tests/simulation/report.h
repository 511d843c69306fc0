// What one seed did.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace coldshard::simulation {

struct Report {
  std::vector<std::string> findings;  // Empty if it passed.
  std::vector<std::string> trace;     // Every call, commit, fault and outcome, with its time.
  std::map<std::string, int64_t> counts;
};

// Mistakes that the harness can plant around the real code, to show that it would notice them.
enum class Bug {
  kNone,
  kAbandonTargetFirst,
  kStoresIgnoreEpochs,
  kTimeoutMeansSuccess,
};

}  // namespace coldshard::simulation

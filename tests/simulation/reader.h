// Reads and searches sessions while they move, and reports any difference from the twin.
#pragma once

#include <string>

#include "tests/simulation/workload.h"

namespace coldshard::simulation {

// For the thread that writes, so that the twin stands still meanwhile.
class Reader {
 public:
  Reader(World& world, Workload& workload)
      : world_(world), chaos_(world.chaos()), workload_(workload) {}

  // One read or search, whatever comes of it.
  void Act();

  // Each fails only if it got no answer to judge.
  absl::Status CheckSession(const std::string& session);
  absl::Status CheckSearch();

 private:
  absl::StatusOr<SearchResult> SearchFor(Project& project, const std::string& word);

  World& world_;
  Chaos& chaos_;
  Workload& workload_;
};

}  // namespace coldshard::simulation

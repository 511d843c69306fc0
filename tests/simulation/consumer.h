// Follows the change feed while sessions move.
#pragma once

#include <string>

#include "tests/audit/replica.h"
#include "tests/simulation/world.h"

namespace coldshard::simulation {

class FeedConsumer {
 public:
  explicit FeedConsumer(World& world) : world_(world) {}

  // Applies pages until it has caught up or a call fails, and commits its place.
  absl::Status CatchUp();

  const audit::Replica& replica() const { return replica_; }

 private:
  void Apply(const FeedPage& page);

  World& world_;
  audit::Replica replica_;
  std::string cursor_;
};

}  // namespace coldshard::simulation

// The operator: the commands of the CLI, each sent to either coordinator.
#pragma once

#include <string>

#include "tests/simulation/workload.h"

namespace coldshard::simulation {

class Operator {
 public:
  Operator(World& world, Workload& workload) : world_(world), workload_(workload) {}

  // One command, whatever comes of it.
  void Act();

  // Abandons some open migration, if there is one.
  void AbandonAny();

  absl::Status Collect();
  absl::Status Erase(const std::string& session);
  absl::Status SetFrozen(bool frozen);
  absl::Status RestoreAll();

 private:
  absl::Status Command(std::string_view name,
                       absl::FunctionRef<absl::Status(Coordinator&, Job&)> command);
  absl::Status MoveAny();

  World& world_;
  Workload& workload_;
};

}  // namespace coldshard::simulation

#include "tests/simulation/operator.h"

#include "server/coordinator/moves.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/erase.h"
#include "storage/journal/projects.h"

namespace coldshard::simulation {

absl::Status Operator::Command(std::string_view name,
                               absl::FunctionRef<absl::Status(Coordinator&, Job&)> command) {
  return world_.Command(world_.AnyCoordinator(), name, command);
}

void Operator::Act() {
  Chaos& chaos = world_.chaos();
  if (chaos.OneIn(5)) {
    Collect().IgnoreError();
  } else if (chaos.OneIn(16)) {
    SetFrozen(true).IgnoreError();
    absl::SleepFor(chaos.UpTo(2 * Chaos::kLease));
    SetFrozen(false).IgnoreError();
  } else if (chaos.OneIn(12)) {
    Command("sweep --until-drained", [](Coordinator& coordinator, Job& job) {
      return Sweeper(coordinator.project()).Drain(job);
    }).IgnoreError();
  } else if (chaos.OneIn(32)) {
    Erase(workload_.AnySession()).IgnoreError();
  } else {
    MoveAny().IgnoreError();
  }
}

absl::Status Operator::MoveAny() {
  Chaos& chaos = world_.chaos();
  const SessionKey key = Key(workload_.AnySession());
  return Command("move", [&](Coordinator& coordinator, Job& job) {
    Project& project = coordinator.project();
    ASSIGN_OR_RETURN(const std::optional<Location> location, project.Locate(key));
    RETURN_IF_ERROR(project.Resolve(key).status());
    if (!location) {
      return Archive(project, job, key, /*force=*/chaos.OneIn(2));
    }
    return chaos.OneIn(2)
               ? Restore(project, job, key, ConflictPolicy::kRefuse)
               : Rehome(project, job, key, World::kShards[location->shard == World::kShards[0]]);
  });
}

void Operator::AbandonAny() {
  Host<Coordinator>& host = world_.AnyCoordinator();
  const auto open = host.Run([&](Coordinator& coordinator) {
    return coordinator.context->migrations.List(world_.spec().name, /*include_closed=*/false,
                                                MigrationId{INT64_MAX}, /*limit=*/10);
  });
  if (open.ok() && !open->empty()) {
    const MigrationId id = world_.chaos().Pick(*open).id;
    Command("abandon", [&](Coordinator& coordinator, Job& job) {
      return Abandon(coordinator.project(), job, id, "a whim").status();
    }).IgnoreError();
  }
}

absl::Status Operator::Collect() {
  return Command("gc", [&](Coordinator& coordinator, Job& job) {
    ASSIGN_OR_RETURN(const CollectReport report, coldshard::Collect(coordinator.estate, job, {}));
    world_.chaos().report().counts["copies collected"] += report.copies.collected_copies;
    return absl::OkStatus();
  });
}

absl::Status Operator::Erase(const std::string& session) {
  workload_.Doom(session);
  return Command("erase", [&](Coordinator& coordinator, Job& job) {
    return coldshard::Erase(coordinator.estate, job, Key(session)).status();
  });
}

absl::Status Operator::SetFrozen(bool frozen) {
  const std::string& project = world_.spec().name;
  return Command(frozen ? "freeze" : "unfreeze", [&](Coordinator& coordinator, Job&) {
    return coordinator.journal->Write(
        [&](auto& db) { return frozen ? Freeze(db, project, "") : Unfreeze(db, project); });
  });
}

absl::Status Operator::RestoreAll() {
  return Command("restore --all", [&](Coordinator& coordinator, Job& job) {
    return coldshard::RestoreAll(coordinator.project(), job, ConflictPolicy::kRefuse);
  });
}

}  // namespace coldshard::simulation

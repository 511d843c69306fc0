#include "server/coordinator/moves.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/text.h"
#include "server/coordinator/fault.h"
#include "server/coordinator/mover.h"
#include "server/coordinator/paging.h"
#include "server/coordinator/placement.h"
#include "server/coordinator/settle.h"
#include "server/log.h"

namespace coldshard {
namespace {

constexpr absl::Duration kLeasePoll = absl::Milliseconds(5);

// There is no point in finishing an archive only to restore it, and a restore beats an expiry.
void UnwindIfContrary(Migration& open, Direction wanted) {
  const bool restores =
      open.plan.direction == Direction::kRestore && open.plan.discard != Discard::kExpire;
  if (wanted == Direction::kRestore && !restores && open.outcome.empty() &&
      !IsPastPointOfNoReturn(open.state)) {
    open.outcome = kUnwound;
    open.error = "a restore was asked for";
  }
}

// Returns once the session has no open migration, finishing or waiting for the one that it has.
absl::Status CloseOpenMigration(Project& project, Job& job, const SessionKey& key,
                                Direction wanted) {
  absl::Status failure;
  Mover mover(project, job, [&](const Setback& setback) {
    if (!IsClosed(setback.migration.state) && !LostRace(setback)) {
      failure = setback.why;
    }
  });
  for (absl::Duration wait;; wait = kLeasePoll) {
    ASSIGN_OR_RETURN(std::optional<Migration> open,
                     project.context().migrations.FindOpen(project.name(), key));
    if (!open) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(job.Sleep(wait));
    UnwindIfContrary(*open, wanted);
    RETURN_IF_ERROR(mover.Resume({*std::move(open)}));
    RETURN_IF_ERROR(mover.Finish(/*retry=*/true));
    RETURN_IF_ERROR(failure);
  }
}

// `plan_from` says what to do from where the session is, or nothing if it is where it should be.
using Planner =
    absl::FunctionRef<absl::StatusOr<std::optional<MovePlan>>(const std::optional<Location>&)>;

absl::Status MoveOne(Project& project, Job& job, const SessionKey& key, Direction direction,
                     Planner plan_from) {
  for (;;) {
    RETURN_IF_ERROR(CloseOpenMigration(project, job, key, direction));
    ASSIGN_OR_RETURN(const std::optional<Location> location, project.Locate(key));
    ASSIGN_OR_RETURN(const std::optional<MovePlan> plan, plan_from(location));
    if (!plan) {
      return absl::OkStatus();
    }
    job.Expect(location ? location->stats.rows : 0);
    std::optional<Setback> setback;
    Mover mover(project, job, [&](const Setback& each) { setback = each; });
    RETURN_IF_ERROR(mover.Start({&*plan, 1}).status());
    RETURN_IF_ERROR(mover.Finish(/*retry=*/true));
    if (!setback) {
      return absl::OkStatus();
    }
    if (!LostRace(*setback)) {
      return Annotate(setback->why,
                      fmt::format("cannot {} session {}", NameOf(*plan), key.ToString()));
    }
  }
}

MovePlan RestorePlan(const SessionKey& key, ConflictPolicy on_conflict) {
  return {.key = key, .direction = Direction::kRestore, .on_conflict = on_conflict};
}

absl::Status PastNoReturn(const Migration& migration) {
  const std::string key = migration.plan.key.ToString();
  const bool restoring = migration.plan.direction == Direction::kRestore;
  return Error(
      Reason::kPastPointOfNoReturn,
      fmt::format("migration {} is past the point of no return: {} has released session {}",
                  Raw(migration.id),
                  migration.source_shard.empty() ? "the root" : "shard " + migration.source_shard,
                  key),
      fmt::format("coldshard {} {}", restoring ? "archive" : "restore", key));
}

}  // namespace

absl::Status Archive(Project& project, Job& job, const SessionKey& key, bool force) {
  return MoveOne(
      project, job, key, Direction::kArchive,
      [&](const std::optional<Location>& location) -> absl::StatusOr<std::optional<MovePlan>> {
        if (location) {
          return std::nullopt;
        }
        MovePlan plan{.key = key};
        plan.finished_by_ms = force ? std::nullopt : std::optional(INT64_MAX);
        // Asked first, so that a refusal leaves no trace in the root.
        ASSIGN_OR_RETURN(const Binding binding, project.binding());
        ASSIGN_OR_RETURN(const Candidate candidate,
                         project.root().Weigh(binding, key, plan.finished_by_ms));
        if (!candidate.blocked.ok()) {
          return Annotate(candidate.blocked, "cannot archive session " + key.ToString());
        }
        ASSIGN_OR_RETURN(plan.target_shard, PickShard(project));
        return plan;
      });
}

absl::Status Restore(Project& project, Job& job, const SessionKey& key,
                     ConflictPolicy on_conflict) {
  return MoveOne(
      project, job, key, Direction::kRestore,
      [&](const std::optional<Location>& location) -> absl::StatusOr<std::optional<MovePlan>> {
        if (!location) {
          return std::nullopt;
        }
        RETURN_IF_ERROR(project.Describe(location->shard).status());
        return RestorePlan(key, on_conflict);
      });
}

absl::Status Rehome(Project& project, Job& job, const SessionKey& key, const std::string& shard) {
  if (!project.shards().contains(shard)) {
    return Error(Reason::kBadRequest, fmt::format("there is no shard {}", Printable(shard)),
                 "`coldshard status` lists them");
  }
  return MoveOne(
      project, job, key, Direction::kRehome,
      [&](const std::optional<Location>& location) -> absl::StatusOr<std::optional<MovePlan>> {
        if (!location) {
          return Error(Reason::kLocationChanged,
                       fmt::format("session {} is in the root", key.ToString()),
                       "coldshard archive " + key.ToString());
        }
        if (location->shard == shard) {
          return std::nullopt;
        }
        RETURN_IF_ERROR(MeasureOpenShard(project, shard).status());
        return MovePlan{.key = key, .direction = Direction::kRehome, .target_shard = shard};
      });
}

absl::Status DiscardToErase(Project& project, Job& job, const SessionKey& key) {
  const MovePlan plan{.key = key,
                      .direction = Direction::kRestore,
                      .renews_grace = false,
                      .discard = Discard::kErase};
  return MoveOne(project, job, key, plan.direction, [&](const std::optional<Location>& location) {
    return location ? std::optional(plan) : std::nullopt;
  });
}

absl::Status RestoreAll(Project& project, Job& job, ConflictPolicy on_conflict) {
  RETURN_IF_ERROR(project.Describe("").status());
  ASSIGN_OR_RETURN(const int64_t rows, CountArchivedRows(project));
  job.Expect(rows);
  {
    // What stays open here is met again, and reported, below.
    Mover mover(project, job, [](const Setback&) {});
    RETURN_IF_ERROR(ForEachOpenMigration(project, [&](std::vector<Migration>& page) {
      for (Migration& open : page) {
        UnwindIfContrary(open, Direction::kRestore);
      }
      return mover.Resume(std::move(page));
    }));
    RETURN_IF_ERROR(mover.Finish(/*retry=*/false));
  }
  std::set<SessionKey> contended;
  RETURN_IF_ERROR(ForEachOpenMigration(project, [&](std::vector<Migration>& page) {
    for (const Migration& open : page) {
      contended.insert(open.plan.key);
    }
    return absl::OkStatus();
  }));
  Mover mover(project, job, [&](const Setback& setback) {
    if (LostRace(setback)) {
      contended.insert(setback.migration.plan.key);
    } else {
      job.Failed(setback.migration.plan.key, setback.migration.stats.rows, setback.why);
    }
  });
  RETURN_IF_ERROR(ForEachLocation(project, [&](std::vector<Location>& page) {
    std::map<std::string, absl::Status> health;
    std::vector<MovePlan> plans;
    for (const Location& location : page) {
      if (!health.contains(location.shard)) {
        health[location.shard] = project.Describe(location.shard).status();
      }
      if (health[location.shard].ok()) {
        plans.push_back(RestorePlan(location.key, on_conflict));
      } else if (!contended.contains(location.key)) {
        job.Failed(location.key, location.stats.rows, health[location.shard]);
      }
    }
    return mover.Start(plans).status();
  }));
  RETURN_IF_ERROR(mover.Finish(/*retry=*/true));
  for (const SessionKey& key : contended) {
    const absl::Status status = Restore(project, job, key, on_conflict);
    if (!status.ok()) {
      RETURN_IF_ERROR(Classify(status) == Fault::kCapacity ? status : absl::OkStatus());
      job.Failed(key, 0, status);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Migration> Abandon(Project& project, Job& job, MigrationId id,
                                  const std::string& reason) {
  Context& context = project.context();
  ASSIGN_OR_RETURN(Migration migration, context.migrations.Get(id));
  if (migration.state == MigrationState::kAbandoned) {
    return migration;
  }
  if (IsPastPointOfNoReturn(migration.state)) {
    return PastNoReturn(migration);
  }
  migration.outcome = kOperatorAbandoned;
  migration.error = reason;
  ASSIGN_OR_RETURN(auto reserved, context.migrations.Acquire({&migration, 1}));
  ASSIGN_OR_RETURN(migration, std::move(reserved[0]));
  context.leases.Keep(migration.lease());
  const Setback result = Unwind(project, job, {migration})[0];
  if (Is(result.why, Reason::kPastPointOfNoReturn)) {
    return PastNoReturn(migration);
  }
  RETURN_IF_ERROR(result.why);
  Log(LogLevel::kInfo, "migration_abandoned",
      {{"project", project.name()}, {"id", Raw(id)}, {"reason", reason}});
  return result.migration;
}

}  // namespace coldshard

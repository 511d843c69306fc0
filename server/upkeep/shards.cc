#include "server/upkeep/shards.h"

#include <fmt/core.h>

#include "base/text.h"
#include "server/coordinator/paging.h"
#include "server/coordinator/placement.h"
#include "server/log.h"
#include "server/upkeep/holds.h"
#include "storage/journal/locations.h"
#include "storage/journal/shards.h"

namespace coldshard {
namespace {

absl::Status NoSuchShard(const std::string& shard) {
  return Error(Reason::kBadRequest,
               fmt::format("there is no shard {}", Printable(shard.substr(0, 200))),
               "coldshard shard list");
}

absl::Status SetShardState(Project& project, const std::string& shard, const ShardRecord& record) {
  RETURN_IF_ERROR(project.journal().Write(
      [&](JournalTxn& db) { return WriteShard(db, project.name(), shard, record); }));
  return project.LoadShards();
}

absl::Status RequireNoSessions(JournalTxn& db, const std::string& project,
                               const std::string& shard) {
  ASSIGN_OR_RETURN(const bool in_use, IsShardInUse(db, project, shard));
  return in_use
             ? Error(Reason::kStillArchived,
                     fmt::format("sessions live on shard {}, or are moving to or from it", shard),
                     fmt::format(
                         "`coldshard shard drain {0}`; or, if it is gone for good, `coldshard "
                         "recover --lost {0} --dry-run`",
                         shard))
             : absl::OkStatus();
}

absl::Status RequireNoCopies(const Estate& estate, const Grounds& grounds,
                             const std::string& shard) {
  Project& project = *estate.project;
  const std::string or_force =
      fmt::format("`coldshard shard remove {} --force` forgets the shard as it is", shard);
  if (const absl::Status status = project.Describe(shard).status(); !status.ok()) {
    const std::string message = MessageOf(status);
    return Error(Reason::kStoreMissing, message.substr(0, message.find('\n')), or_force);
  }
  ASSIGN_OR_RETURN(const Binding binding, project.binding(shard));
  ASSIGN_OR_RETURN(const std::shared_ptr<ShardUpkeep> store, estate.shard(shard));
  ASSIGN_OR_RETURN(const std::vector<Spare> spares, store->ListSpares(binding, CopyId{}, 1));
  if (!spares.empty()) {
    return Error(Reason::kStillArchived, fmt::format("shard {} still has spare copies", shard),
                 "`coldshard gc` deletes them once gc.grace has passed; " + or_force);
  }
  // A recovery keeps copies that the root knows nothing of, and their rows may be nowhere else.
  ASSIGN_OR_RETURN(const std::shared_ptr<Rescue> file, grounds.shard(shard, ""));
  ASSIGN_OR_RETURN(const std::vector<Holding> unclaimed,
                   file->List(binding, Generation{}, Generation{INT64_MAX}, 1));
  return unclaimed.empty() ? absl::OkStatus()
                           : Error(Reason::kStillArchived,
                                   fmt::format("shard {} has an unclaimed copy of session {}",
                                               shard, unclaimed[0].key.ToString()),
                                   "`coldshard recover --dry-run` lists them; " + or_force);
}

absl::Status MoveSessionsOff(Project& project, Job& job, const std::string& shard) {
  RETURN_IF_ERROR(project.Describe("").status());
  RETURN_IF_ERROR(project.Describe(shard).status());
  Mover mover(project, job, ReportStays(job));
  RETURN_IF_ERROR(ResumeOpenMigrations(project, mover, [&](const Migration& open) {
    return open.source_shard == shard || open.plan.target_shard == shard;
  }));
  ASSIGN_OR_RETURN(auto totals, ReadShardTotals(project));
  job.Expect(totals[shard].stats.rows);
  RETURN_IF_ERROR(ForEachLocation(project, [&](std::vector<Location>& page) {
    std::erase_if(page, [&](const Location& location) { return location.shard != shard; });
    if (page.empty()) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::string target, PickShard(project));
    std::vector<MovePlan> plans;
    plans.reserve(page.size());
    for (const Location& location : page) {
      plans.push_back(
          {.key = location.key, .direction = Direction::kRehome, .target_shard = target});
    }
    return mover.Start(plans).status();
  }));
  return mover.Finish(/*retry=*/true);
}

}  // namespace

absl::StatusOr<std::map<std::string, ShardTotals>> ReadShardTotals(const Project& project) {
  return project.journal().Get([&](JournalTxn& db) { return ReadTotals(db, project.name()); });
}

Mover::OnSetback ReportStays(Job& job) {
  return [&job](const Setback& setback) {
    job.Failed(setback.migration.plan.key, setback.migration.stats.rows, setback.why);
  };
}

absl::Status AddShard(Project& project, const std::string& shard,
                      const std::optional<std::string>& node) {
  const Project::Shards present = project.shards();
  RETURN_IF_ERROR(project.journal().Write([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(ShardRecords records, ReadShards(db, project.name()));
    for (const auto& [name, store] : present) {
      records.try_emplace(name);
    }
    for (const auto& [name, record] : records) {
      // Ignoring case, as some file systems do.
      if (SameName(name, shard) &&
          (name != shard || (node && record.node && node != record.node))) {
        return Error(Reason::kAlreadyExists,
                     fmt::format("the name {} belongs to another shard", name),
                     "choose another name");
      }
    }
    return WriteShard(db, project.name(), shard, {.node = node});
  }));
  RETURN_IF_ERROR(project.LoadShards());
  const absl::Status claimed = project.Claim(shard);
  if (!claimed.ok() && !present.contains(shard)) {
    RETURN_IF_ERROR(SetShardState(project, shard, {.state = ShardState::kRemoved}));
  }
  RETURN_IF_ERROR(claimed);
  Log(LogLevel::kInfo, "shard_added", {{"project", project.name()}, {"shard", shard}});
  return absl::OkStatus();
}

absl::Status DrainShard(Project& project, Job& job, const std::string& shard) {
  if (!project.shards().contains(shard)) {
    return NoSuchShard(shard);
  }
  RETURN_IF_ERROR(SetShardState(project, shard, {.state = ShardState::kDraining}));
  Log(LogLevel::kInfo, "shard_draining", {{"project", project.name()}, {"shard", shard}});
  RETURN_IF_ERROR(MoveSessionsOff(project, job, shard));
  if (job.tally().failed_sessions > 0) {
    return absl::OkStatus();
  }
  // A move that someone else had begun may have arrived since.
  return project.journal().Read(
      [&](JournalTxn& db) { return RequireNoSessions(db, project.name(), shard); });
}

absl::Status ResumeDrains(Project& project, Job& job) {
  ASSIGN_OR_RETURN(const ShardRecords records, project.journal().Get([&](JournalTxn& db) {
    return ReadShards(db, project.name());
  }));
  ASSIGN_OR_RETURN(auto totals, ReadShardTotals(project));
  absl::Status failure;
  for (const auto& [shard, record] : records) {
    if (record.state == ShardState::kDraining && totals[shard].sessions > 0) {
      failure.Update(MoveSessionsOff(project, job, shard));
    }
  }
  return failure;
}

absl::Status RemoveShard(const Estate& estate, const Grounds& grounds, const std::string& shard,
                         bool force) {
  Project& project = *estate.project;
  ASSIGN_OR_RETURN(const auto claimed, ReadShardTotals(project));
  if (!claimed.contains(shard) && !project.shards().contains(shard)) {
    return NoSuchShard(shard);
  }
  RETURN_IF_ERROR(project.Describe("").status());
  RETURN_IF_ERROR(project.journal().Read(
      [&](JournalTxn& db) { return RequireNoSessions(db, project.name(), shard); }));
  // A rewound journal does not know what the shard has taken in since.
  if (const absl::Status status = project.Describe(shard).status();
      Is(status, Reason::kStoreMismatch)) {
    return status;
  }
  if (!force && claimed.contains(shard)) {
    RETURN_IF_ERROR(RequireNoCopies(estate, grounds, shard));
  }
  RETURN_IF_ERROR(project.journal().Write([&](JournalTxn& db) {
    RETURN_IF_ERROR(RequireNoSessions(db, project.name(), shard));
    RETURN_IF_ERROR(RequireNoBackup(db, project));
    RETURN_IF_ERROR(UnbindShard(db, project.name(), shard));
    return WriteShard(db, project.name(), shard, {.state = ShardState::kRemoved});
  }));
  Log(LogLevel::kInfo, "shard_removed", {{"project", project.name()}, {"shard", shard}});
  return project.LoadShards();
}

}  // namespace coldshard

// Judging the copies that are no session's home. Each is deleted only on positive evidence.
#include <fmt/core.h>

#include <algorithm>

#include "server/coordinator/verify.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/holds.h"

namespace coldshard {
namespace {

enum class Fate { kHome, kWaits, kKept, kGoes };

Fate Keep(CollectRun& run, const std::string& shard, const Spare& spare, std::string_view why) {
  run.job.Blocked(spare.key, 0,
                  Error(Reason::kStillArchived,
                        fmt::format("copy {} on shard {} is kept: {}", Raw(spare.id), shard, why),
                        "run `coldshard verify`; this may be the session's last sound copy"));
  return Fate::kKept;
}

// Without an anchor table, nothing of the application's bears out that a session is in the root. A
// retention is an order to delete all the same, and no spare copy may outlive it.
bool KeepsEveryCopy(const Estate& estate) {
  return !estate.has_anchor_table &&
         estate.project->upkeep_options().gc.retention == absl::ZeroDuration();
}

// The reason is the same for all, so only the first is reported.
Fate KeepWithNoAnchor(CollectRun& run, const Spare& spare) {
  if (run.report.copies.kept_copies == 0) {
    run.job.Blocked(spare.key, 0,
                    Error(Reason::kStillArchived,
                          "every spare copy is kept, because the project has no anchor table",
                          "to delete copies, set gc.retention or run `coldshard erase KEY`"));
  }
  return Fate::kKept;
}

// `marked` says whether the root still counts on the copy's generation.
absl::StatusOr<Fate> JudgeSpare(CollectRun& run, const std::string& shard, const Spare& spare,
                                bool marked) {
  Project& project = *run.estate.project;
  const bool superseded = spare.state == SpareState::kSuperseded;
  if (superseded && spare.superseded_at_ms > run.due_by_ms()) {
    return Fate::kWaits;
  }
  // In this order: once its migrations are closed, no later one can make this copy a home.
  ASSIGN_OR_RETURN(const bool free, MayCollect(run.estate, spare.key, spare.generation));
  ASSIGN_OR_RETURN(const std::optional<Location> home, project.Locate(spare.key));
  if (home && home->copy == spare.id) {
    return Fate::kHome;
  }
  if (!free) {
    return Fate::kWaits;
  }
  if (KeepsEveryCopy(run.estate)) {
    return KeepWithNoAnchor(run, spare);
  }
  if (spare.state == SpareState::kIncomplete) {
    return Fate::kGoes;
  }
  if (!superseded) {
    return Keep(run, shard, spare, "its migration ended without superseding it");
  }
  if (!home || home->generation != spare.generation) {
    return marked ? Keep(run, shard, spare, "the root counts on it, and the journal knows no other")
                  : Fate::kGoes;
  }
  ASSIGN_OR_RETURN(const std::vector<Outcome> twin, VerifyCopies(project, run.job, {*home}));
  return twin[0].status.ok()
             ? Fate::kGoes
             : Keep(run, shard, spare,
                    fmt::format("the copy on shard {} does not verify", home->shard));
}

absl::StatusOr<std::vector<Generation>> FindMarked(const Estate& estate,
                                                   const std::vector<Spare>& spares) {
  std::vector<Generation> generations(spares.size());
  std::ranges::transform(spares, generations.begin(), &Spare::generation);
  ASSIGN_OR_RETURN(const Binding binding, estate.project->binding());
  return estate.root->FindMarked(binding, generations);
}

}  // namespace

absl::Status DropSpares(CollectRun& run, const std::string& shard) {
  Project& project = *run.estate.project;
  Collection& tally = run.report.copies;
  ASSIGN_OR_RETURN(const std::shared_ptr<ShardUpkeep> store, run.estate.shard(shard));
  for (CopyId after{};;) {
    RETURN_IF_ERROR(run.job.CheckCancelled());
    ASSIGN_OR_RETURN(const Binding binding, project.binding(shard));
    ASSIGN_OR_RETURN(const std::vector<Spare> spares,
                     store->ListSpares(binding, after, project.sweep_options().group_sessions));
    if (spares.empty()) {
      return absl::OkStatus();
    }
    after = spares.back().id;
    ASSIGN_OR_RETURN(const std::vector<Generation> marked, FindMarked(run.estate, spares));
    std::vector<CopyId> garbage;
    Dropped dropped;
    for (const Spare& spare : spares) {
      ASSIGN_OR_RETURN(
          const Fate fate,
          JudgeSpare(run, shard, spare, std::ranges::count(marked, spare.generation) > 0));
      if (fate == Fate::kGoes) {
        garbage.push_back(spare.id);
        dropped = {dropped.copies + 1, dropped.stored_bytes + spare.stored_bytes};
      } else if (fate == Fate::kKept) {
        ++tally.kept_copies;
      } else if (fate == Fate::kWaits) {
        ++tally.waiting_copies;
        tally.waiting_bytes += spare.stored_bytes;
      }
    }
    const absl::Status unheld =
        project.journal().Read([&](JournalTxn& db) { return RequireNoBackup(db, project); });
    if (Is(unheld, Reason::kBusy)) {
      tally.waiting_copies += dropped.copies;
      tally.waiting_bytes += dropped.stored_bytes;
      continue;
    }
    RETURN_IF_ERROR(unheld);
    if (!garbage.empty() && !run.request.dry_run) {
      RETURN_IF_ERROR(project.CheckUnfrozen());
      ASSIGN_OR_RETURN(dropped, store->Drop(binding, garbage, run.due_by_ms()));
    }
    tally.collected_copies += dropped.copies;
    tally.collected_bytes += dropped.stored_bytes;
  }
}

}  // namespace coldshard

// The dormant sweep. It only reads the root; in the journal it writes its cursor and the orphans
// that have come or gone, which lie together in a table of their own.
#include <fmt/core.h>

#include "server/upkeep/collect.h"
#include "storage/journal/locations.h"

namespace coldshard {
namespace {

// Fewer new orphans than this say nothing, however small their page.
constexpr int64_t kFewestToAlarm = 10;

// Makes the queue agree with `page`, which follows `after`.
absl::Status Requeue(JournalTxn& db, CollectRun& run, Generation after, const DeletedPage& page) {
  const Project& project = *run.estate.project;
  const GcOptions& options = project.upkeep_options().gc;
  const int64_t now_ms = project.journal().NowMs();
  ASSIGN_OR_RETURN(
      auto no_longer,
      ListOrphans(db, project.name(), after,
                  page.next == Generation{} ? Generation{INT64_MAX} : page.next, INT64_MAX));
  int64_t found = 0;
  for (const Generation generation : page.generations) {
    if (no_longer.erase(generation) > 0) {
      continue;
    }
    ASSIGN_OR_RETURN(const std::optional<Location> location,
                     FindLocation(db, project.name(), generation));
    if (location &&
        absl::Milliseconds(now_ms - location->archived_at_ms) >= options.recheck_interval) {
      ++found;
      RETURN_IF_ERROR(AddOrphan(db, project.name(), generation, now_ms));
    }
  }
  if (found >= kFewestToAlarm && found * 100 > page.checked * options.max_orphan_percent &&
      !run.request.accept_orphans) {
    return Error(Reason::kUnsafeSchema,
                 fmt::format("{} of {} archived sessions have lost their anchor unseen, so nothing "
                             "is collected",
                             found, page.checked),
                 "put the anchors back; or, if they were meant to go, run "
                 "`coldshard gc --accept-orphans`");
  }
  for (const auto& [generation, found_at_ms] : no_longer) {
    RETURN_IF_ERROR(RemoveOrphan(db, project.name(), generation));
  }
  run.report.rechecked_sessions += page.checked;
  run.report.queued_orphans += found;
  return absl::OkStatus();
}

}  // namespace

absl::Status RecheckParked(CollectRun& run) {
  Project& project = *run.estate.project;
  JournalDb& journal = project.journal();
  const GcOptions& options = project.upkeep_options().gc;
  ASSIGN_OR_RETURN(Cursor cursor, journal.Get([&](JournalTxn& db) {
    return ReadCursor(db, project.name(), Patrol::kRecheck);
  }));
  const int64_t cycles = cursor.cycles;
  while (cursor.cycles == cycles && cursor.IsDue(options.recheck_interval, journal.NowMs())) {
    RETURN_IF_ERROR(run.job.CheckCancelled());
    ASSIGN_OR_RETURN(const Binding binding, project.binding());
    ASSIGN_OR_RETURN(const DeletedPage page,
                     run.estate.root->Recheck(binding, cursor.after, options.batch_sessions));
    RETURN_IF_ERROR(journal.Write(
        [&](JournalTxn& db) {
          RETURN_IF_ERROR(Requeue(db, run, cursor.after, page));
          ASSIGN_OR_RETURN(cursor, AdvanceCursor(db, project.name(), Patrol::kRecheck, cursor,
                                                 page.next, journal.NowMs()));
          return absl::OkStatus();
        },
        Durability::kRedoable));
  }
  return absl::OkStatus();
}

}  // namespace coldshard

#include "server/upkeep/scrub.h"

#include "absl/time/clock.h"
#include "server/coordinator/paging.h"
#include "server/coordinator/verify.h"
#include "storage/journal/locations.h"
#include "storage/journal/upkeep.h"

namespace coldshard {
namespace {

// Verifies the page after `cursor`, advances that, and returns the bytes that it hashed.
absl::StatusOr<int64_t> ScrubPage(Project& project, Job& job, Cursor& cursor) {
  JournalDb& journal = project.journal();
  ASSIGN_OR_RETURN(std::vector<Location> page, journal.Get([&](JournalTxn& db) {
    return ListLocations(db, project.name(), cursor.after, project.sweep_options().group_sessions);
  }));
  // About a second's worth, so that the pauses between pages make an even load.
  size_t size = 0;
  int64_t bytes = 0;
  for (; size < page.size() && bytes < project.upkeep_options().scrub.bytes_per_second; ++size) {
    bytes += page[size].stats.bytes;
  }
  page.resize(size);
  ASSIGN_OR_RETURN(const std::vector<Outcome> outcomes, VerifyAndReport(project, job, page));
  RETURN_IF_ERROR(journal.Write(
      [&](JournalTxn& db) {
        for (size_t i = 0; i < page.size(); ++i) {
          const absl::Status& status = outcomes[i].status;
          if (status.ok() || Is(status, Reason::kDamaged)) {
            RETURN_IF_ERROR(RecordDamage(db, project.name(), page[i], !status.ok()));
          }
        }
        ASSIGN_OR_RETURN(cursor, AdvanceCursor(db, project.name(), Patrol::kScrub, cursor,
                                               page.empty() ? Generation{} : page.back().generation,
                                               journal.NowMs()));
        return absl::OkStatus();
      },
      Durability::kRedoable));
  return bytes;
}

}  // namespace

absl::Status Scrub(Project& project, Job& job, bool only_if_due) {
  ASSIGN_OR_RETURN(Cursor cursor, project.journal().Get([&](JournalTxn& db) {
    return ReadCursor(db, project.name(), Patrol::kScrub);
  }));
  if (only_if_due &&
      !cursor.IsDue(project.upkeep_options().scrub.interval, project.journal().NowMs())) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(project.Describe("").status());
  ASSIGN_OR_RETURN(const int64_t rows, CountArchivedRows(project));
  job.Expect(rows);
  for (const int64_t cycles = cursor.cycles; cursor.cycles == cycles;) {
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const int64_t bytes, ScrubPage(project, job, cursor));
    const int64_t rate = project.upkeep_options().scrub.bytes_per_second;
    RETURN_IF_ERROR(job.Sleep(start + absl::Seconds(bytes) / rate - absl::Now()));
  }
  return absl::OkStatus();
}

}  // namespace coldshard

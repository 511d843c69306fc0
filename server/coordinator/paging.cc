#include "server/coordinator/paging.h"

#include "storage/journal/locations.h"

namespace coldshard {

absl::Status ForEachOpenMigration(Project& project,
                                  absl::FunctionRef<absl::Status(std::vector<Migration>&)> visit) {
  for (MigrationId before{INT64_MAX};;) {
    ASSIGN_OR_RETURN(
        std::vector<Migration> page,
        project.context().migrations.List(project.name(), /*include_closed=*/false, before,
                                          project.sweep_options().group_sessions));
    if (page.empty()) {
      return absl::OkStatus();
    }
    before = page.back().id;
    RETURN_IF_ERROR(visit(page));
  }
}

absl::Status ResumeOpenMigrations(Project& project, Mover& mover,
                                  absl::FunctionRef<bool(const Migration&)> test) {
  RETURN_IF_ERROR(ForEachOpenMigration(project, [&](std::vector<Migration>& page) {
    std::erase_if(page, [&](const Migration& open) { return !test(open); });
    return mover.Resume(std::move(page));
  }));
  return mover.Finish(/*retry=*/true);
}

absl::Status ForEachLocation(Project& project,
                             absl::FunctionRef<absl::Status(std::vector<Location>&)> visit) {
  const SweepOptions& options = project.sweep_options();
  for (SessionKey after;;) {
    ASSIGN_OR_RETURN(std::vector<Location> page, project.journal().Get([&](JournalTxn& db) {
      return ListLocations(db, project.name(), after, options.group_sessions);
    }));
    if (page.empty()) {
      return absl::OkStatus();
    }
    size_t size = 0;
    for (int64_t rows = 0; size < page.size() && rows < options.group_rows; ++size) {
      rows += page[size].stats.rows;
    }
    page.resize(size);
    after = page.back().key;
    RETURN_IF_ERROR(visit(page));
  }
}

absl::StatusOr<int64_t> CountArchivedRows(Project& project) {
  ASSIGN_OR_RETURN(const auto shards, project.journal().Get([&](JournalTxn& db) {
    return ReadTotals(db, project.name());
  }));
  int64_t rows = 0;
  for (const auto& [shard, totals] : shards) {
    rows += totals.stats.rows;
  }
  return rows;
}

}  // namespace coldshard

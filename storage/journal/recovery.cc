#include "storage/journal/recovery.h"

#include <fmt/core.h>

#include "storage/journal/projects.h"

namespace coldshard {
namespace {

int64_t HoldEndMs(int64_t now_ms) { return now_ms + absl::ToInt64Milliseconds(kHoldTime); }

}  // namespace

absl::StatusOr<MigrationId> BeginRecovery(JournalTxn& db, const std::string& project,
                                          const std::string& run, int64_t now_ms) {
  RETURN_IF_ERROR(
      UpdateProject(db, project, "recovery = ?2, survey_cursor = NULL, audit_cursor = 0", run));
  RETURN_IF_ERROR(db.Sql(R"(UPDATE migrations SET closed = 1, state = ?, epoch = epoch + 1,
                              owner = NULL, outcome = 'recovered', updated_at_ms = ?
                            WHERE project = ? AND closed = 0)",
                         MigrationState::kAbandoned, now_ms, project)
                      .Run());
  // These may describe another root. An orphan's grace period starts again.
  for (const char* table : {"candidates", "orphans", "cursors", "holds"}) {
    RETURN_IF_ERROR(db.Sql(fmt::format("DELETE FROM {} WHERE project = ?", table), project).Run());
  }
  ASSIGN_OR_RETURN(const int64_t last, db.Sql("SELECT last_migration FROM journal").Int());
  return MigrationId{last};
}

absl::Status DemandRecovery(JournalTxn& db, int64_t now_ms) {
  ASSIGN_OR_RETURN(const auto projects,
                   db.Sql("SELECT DISTINCT project FROM stores").All(FirstText));
  for (const std::string& project : projects) {
    RETURN_IF_ERROR(BeginRecovery(db, project, "demanded", now_ms).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ListArchivedProjects(JournalTxn& db) {
  return db.Sql("SELECT DISTINCT project FROM stores WHERE sessions > 0").All(FirstText);
}

absl::Status RequireRecovery(JournalTxn& db, const std::string& project, const std::string& run) {
  ASSIGN_OR_RETURN(
      const bool ours,
      db.Sql("SELECT 1 FROM projects WHERE name = ? AND recovery = ?", project, run).Exists());
  return ours ? absl::OkStatus()
              : Error(Reason::kStaleEpoch,
                      fmt::format("another recovery of project {} has taken over, or the journal "
                                  "has lost commits",
                                  project),
                      "wait for that one; if there is none, run this again");
}

absl::Status ReplaceLocations(JournalTxn& db, const std::string& project, Generation after,
                              Generation last, std::span<const Location> locations) {
  // No copy has the id 0, so that marks the rows that are not wanted.
  constexpr std::string_view kInRange = "project = ? AND generation > ? AND generation <= ?";
  RETURN_IF_ERROR(db.Sql(fmt::format("UPDATE locations INDEXED BY locations_by_generation "
                                     "SET copy = 0 WHERE {}",
                                     kInRange),
                         project, after, last)
                      .Run());
  for (const Location& location : locations) {
    const CopyStats& stats = location.stats;
    RETURN_IF_ERROR(db.Sql(R"(INSERT INTO locations(project, session_key, shard, copy, generation,
                                hash, row_count, bytes, stored_bytes, archived_at_ms)
                              VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
                              ON CONFLICT (project, session_key) DO UPDATE
                              SET shard = ?3, copy = ?4, generation = ?5, hash = ?6,
                                row_count = ?7, bytes = ?8, stored_bytes = ?9,
                                archived_at_ms = CASE WHEN locations.generation = ?5
                                  THEN locations.archived_at_ms ELSE ?10 END)",
                           project, location.key, location.shard, location.copy,
                           location.generation, Value::Blob(stats.hash), stats.rows, stats.bytes,
                           stats.stored_bytes, location.archived_at_ms)
                        .Run());
  }
  return db
      .Sql(fmt::format("DELETE FROM locations INDEXED BY locations_by_generation "
                       "WHERE {} AND copy = 0",
                       kInRange),
           project, after, last)
      .Run();
}

absl::Status FinishRecovery(JournalTxn& db, const std::string& project,
                            const std::map<std::string, RecoveredStore>& stores,
                            MigrationId highest) {
  RETURN_IF_ERROR(db.Sql("DELETE FROM stores WHERE project = ?", project).Run());
  for (const auto& [shard, store] : stores) {
    const CopyStats& stats = store.totals.stats;
    RETURN_IF_ERROR(db.Sql(R"(INSERT INTO stores(project, shard, store_id, revision,
                                last_migration, sessions, row_count, bytes, stored_bytes)
                              VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?))",
                           project, shard, store.store_id, store.revision, highest,
                           store.totals.sessions, stats.rows, stats.bytes, stats.stored_bytes)
                        .Run());
  }
  RETURN_IF_ERROR(
      db.Sql("UPDATE journal SET last_migration = ?1 WHERE last_migration < ?1", highest).Run());
  return UpdateProject(db, project, "recovery = NULL");
}

absl::Status PlaceHold(JournalTxn& db, const std::string& project, const std::string& backup,
                       int64_t now_ms) {
  RETURN_IF_ERROR(db.Sql("DELETE FROM holds WHERE until_ms <= ?", now_ms).Run());
  return db.Sql("INSERT INTO holds VALUES (?, ?, ?)", project, backup, HoldEndMs(now_ms)).Run();
}

absl::Status RenewHold(JournalTxn& db, const std::string& project, const std::string& backup,
                       int64_t now_ms) {
  ASSIGN_OR_RETURN(
      const int64_t renewed,
      db.Sql("UPDATE holds SET until_ms = ? WHERE project = ? AND backup = ? AND until_ms > ?",
             HoldEndMs(now_ms), project, backup, now_ms)
          .Changes());
  return renewed > 0 ? absl::OkStatus()
                     : Error(Reason::kBusy,
                             "the backup stalled or met a recovery, so copies that it needs may "
                             "have been deleted",
                             "run it again");
}

absl::Status LiftHold(JournalTxn& db, const std::string& project, const std::string& backup) {
  return db.Sql("DELETE FROM holds WHERE project = ? AND backup = ?", project, backup).Run();
}

absl::Status RequireNoHold(JournalTxn& db, const std::string& project, int64_t now_ms) {
  ASSIGN_OR_RETURN(
      const bool held,
      db.Sql("SELECT 1 FROM holds WHERE project = ? AND until_ms > ?", project, now_ms).Exists());
  return held ? Error(Reason::kBusy, fmt::format("project {} is being backed up", project),
                      "try again once that has ended, or two minutes after it was killed")
              : absl::OkStatus();
}

}  // namespace coldshard

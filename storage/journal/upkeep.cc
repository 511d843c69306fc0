#include "storage/journal/upkeep.h"

#include <fmt/core.h>

#include "storage/journal/projects.h"

namespace coldshard {

absl::StatusOr<Cursor> ReadCursor(JournalTxn& db, const std::string& project, Patrol patrol) {
  Cursor cursor;
  RETURN_IF_ERROR(
      db.Sql("SELECT position, cycles, started_at_ms FROM cursors WHERE project = ? AND patrol = ?",
             project, patrol)
          .Each([&](const JournalRow& row) {
            cursor = {row.As<Generation>(0), row.Int(1), row.Int(2)};
          }));
  return cursor;
}

absl::StatusOr<Cursor> AdvanceCursor(JournalTxn& db, const std::string& project, Patrol patrol,
                                     const Cursor& read, Generation next, int64_t now_ms) {
  ASSIGN_OR_RETURN(const Cursor stored, ReadCursor(db, project, patrol));
  if (stored != read) {
    return stored;
  }
  const Cursor advanced{next, read.cycles + (next == Generation{} ? 1 : 0),
                        read.after == Generation{} ? now_ms : read.started_at_ms};
  RETURN_IF_ERROR(db.Sql(R"(INSERT INTO cursors VALUES (?1, ?2, ?3, ?4, ?5)
                            ON CONFLICT (project, patrol) DO UPDATE
                            SET position = ?3, cycles = ?4, started_at_ms = ?5)",
                         project, patrol, advanced.after, advanced.cycles, advanced.started_at_ms)
                      .Run());
  return advanced;
}

absl::StatusOr<std::map<Generation, int64_t>> ListOrphans(JournalTxn& db,
                                                          const std::string& project,
                                                          Generation after, Generation last,
                                                          int64_t limit) {
  std::map<Generation, int64_t> orphans;
  RETURN_IF_ERROR(
      db.Sql(R"(SELECT generation, found_at_ms FROM orphans
                            WHERE project = ? AND generation > ? AND generation <= ?
                            ORDER BY generation LIMIT ?)",
             project, after, last, limit)
          .Each([&](const JournalRow& row) { orphans[row.As<Generation>(0)] = row.Int(1); }));
  return orphans;
}

absl::Status AddOrphan(JournalTxn& db, const std::string& project, Generation generation,
                       int64_t now_ms) {
  return db.Sql("INSERT INTO orphans VALUES (?, ?, ?)", project, generation, now_ms).Run();
}

absl::Status RemoveOrphan(JournalTxn& db, const std::string& project, Generation generation) {
  return db.Sql("DELETE FROM orphans WHERE project = ? AND generation = ?", project, generation)
      .Run();
}

absl::Status RecordCollection(JournalTxn& db, const std::string& project, const Collection& run) {
  return db
      .Sql(R"(INSERT INTO collections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
              ON CONFLICT (project) DO UPDATE
              SET ran_at_ms = ?2, waiting_copies = ?3, waiting_bytes = ?4, kept_copies = ?5,
                collected_copies = collections.collected_copies + ?6,
                collected_bytes = collections.collected_bytes + ?7, failure = ?8)",
           project, run.ran_at_ms, run.waiting_copies, run.waiting_bytes, run.kept_copies,
           run.collected_copies, run.collected_bytes, run.failure)
      .Run();
}

absl::Status RecordDamage(JournalTxn& db, const std::string& project, const Location& location,
                          bool damaged) {
  return db
      .Sql(damaged ? R"(INSERT INTO damage VALUES (?1, ?2, ?3)
                        ON CONFLICT (project, generation) DO UPDATE SET copy = ?3)"
                   : "DELETE FROM damage WHERE project = ? AND generation = ?",
           project, location.generation, location.copy)
      .Run();
}

absl::StatusOr<UpkeepReport> ReadUpkeep(JournalTxn& db, const std::string& project) {
  constexpr size_t kMostListed = 100;
  UpkeepReport report;
  RETURN_IF_ERROR(
      db.Sql(R"(SELECT ran_at_ms, waiting_copies, waiting_bytes, kept_copies, collected_copies,
                  collected_bytes, failure FROM collections WHERE project = ?)",
             project)
          .Each([&](const JournalRow& row) {
            report.collection = {row.Int(0), row.Int(1), row.Int(2),   row.Int(3),
                                 row.Int(4), row.Int(5), row.String(6)};
          }));
  ASSIGN_OR_RETURN(report.orphans, db.Sql(R"(SELECT count(*) FROM orphans AS o
                             CROSS JOIN locations AS l INDEXED BY locations_by_generation
                             WHERE o.project = ?1 AND l.project = ?1
                               AND l.generation = o.generation)",
                                          project)
                                       .Int());
  ASSIGN_OR_RETURN(report.scrub, ReadCursor(db, project, Patrol::kScrub));
  RETURN_IF_ERROR(db.Sql(R"(SELECT session_key FROM damage AS d
                            CROSS JOIN locations AS l INDEXED BY locations_by_generation
                            WHERE d.project = ?1 AND l.project = ?1
                              AND l.generation = d.generation AND l.copy = d.copy
                            ORDER BY d.generation)",
                         project)
                      .Each([&](const JournalRow& row) {
                        ++report.damaged_sessions;
                        if (report.some_damaged.size() < kMostListed) {
                          report.some_damaged.emplace_back(row.String(0));
                        }
                      }));
  return report;
}

absl::StatusOr<std::vector<SessionKey>> ListSweptKeys(JournalTxn& db, const std::string& project,
                                                      const SessionKey& after, int64_t limit) {
  return db
      .Sql(R"(SELECT session_key FROM candidates WHERE project = ?1 AND session_key > ?2
              UNION SELECT session_key FROM restores WHERE project = ?1 AND session_key > ?2
              ORDER BY 1 LIMIT ?3)",
           project, after, limit)
      .All([](const JournalRow& row) { return SessionKey(row.String(0)); });
}

absl::StatusOr<std::optional<MigrationId>> ForgetSession(JournalTxn& db, const std::string& project,
                                                         const SessionKey& key) {
  ASSIGN_OR_RETURN(const bool in_use,
                   db.Sql(R"(SELECT 1 FROM locations WHERE project = ?1 AND session_key = ?2
                             UNION ALL SELECT 1 FROM migrations
                             WHERE project = ?1 AND session_key = ?2 AND closed = 0)",
                          project, key)
                       .Exists());
  if (in_use) {
    return std::nullopt;
  }
  for (const char* table : {"migrations", "restores", "candidates"}) {
    RETURN_IF_ERROR(
        db.Sql(fmt::format("DELETE FROM {} WHERE project = ? AND session_key = ?", table), project,
               key)
            .Run());
  }
  RETURN_IF_ERROR(
      db.Sql("UPDATE projects SET survey_cursor = NULL WHERE name = ? AND survey_cursor = ?",
             project, key)
          .Run());
  RETURN_IF_ERROR(UpdateProject(db, project, "erasures = erasures + 1"));
  ASSIGN_OR_RETURN(const int64_t newest, db.Sql("SELECT last_migration FROM journal").Int());
  return MigrationId{newest};
}

}  // namespace coldshard

#include "storage/journal/backlog.h"

#include "storage/journal/projects.h"

namespace coldshard {
namespace {

constexpr int64_t kHourMs = 3'600'000;

absl::Status AddFlow(Database& db, const std::string& project, const Flow& flow, int64_t now_ms) {
  return db
      .Sql(R"(INSERT INTO flow VALUES (?1, ?2, ?3, ?4), (?1, ?5, ?3, ?4) ON CONFLICT DO UPDATE
              SET drained_rows = drained_rows + ?3, inflow_rows = inflow_rows + ?4)",
           project, now_ms / kHourMs, flow.drained_rows, flow.inflow_rows, kAllHours)
      .Run();
}

absl::Status EndCycle(Database& db, const std::string& project, int64_t cycle,
                      int64_t finished_by_ms, int64_t now_ms) {
  RETURN_IF_ERROR(
      db.Sql("DELETE FROM candidates WHERE project = ? AND cycle < ?", project, cycle).Run());
  RETURN_IF_ERROR(db.Sql("DELETE FROM restores WHERE project = ? AND restored_at_ms <= ?", project,
                         finished_by_ms)
                      .Run());
  RETURN_IF_ERROR(db.Sql("DELETE FROM flow WHERE project = ? AND hour > ? AND hour < ?", project,
                         kAllHours, now_ms / kHourMs - 1)
                      .Run());
  return UpdateProject(db, project, "survey_cycle = ?2, survey_position = 0", cycle + 1);
}

}  // namespace

absl::StatusOr<bool> MayBeSwept(Database& db, const std::string& project, const SessionKey& key,
                                int64_t finished_by_ms) {
  ASSIGN_OR_RETURN(const bool held, db.Sql(R"(SELECT 1 FROM restores
                                              WHERE project = ?1 AND session_key = ?2
                                                AND restored_at_ms > ?3
                                              UNION ALL SELECT 1 FROM migrations
                                              WHERE project = ?1 AND session_key = ?2 AND NOT closed)",
                                           project, key, finished_by_ms)
                                        .Exists());
  return !held;
}

absl::Status RecordSurvey(Database& db, const std::string& project, const SurveyPage& page,
                          int64_t finished_by_ms, int64_t now_ms) {
  ASSIGN_OR_RETURN(const int64_t cycle,
                   db.Sql("SELECT survey_cycle FROM projects WHERE name = ?", project).Int());
  ASSIGN_OR_RETURN(int64_t position,
                   db.Sql("SELECT survey_position FROM projects WHERE name = ?", project).Int());
  Flow flow;
  for (const Candidate& candidate : page.candidates) {
    ASSIGN_OR_RETURN(const bool known,
                     db.Sql("SELECT 1 FROM candidates WHERE project = ? AND session_key = ?",
                            project, candidate.key)
                         .Exists());
    flow.inflow_rows += known ? 0 : candidate.rows;
    RETURN_IF_ERROR(
        db.Sql(R"(INSERT INTO candidates VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                              SET row_count = ?3, finished_at_ms = ?4, cycle = ?5, position = ?6)",
               project, candidate.key, candidate.rows, candidate.finished_at_ms, cycle, ++position)
            .Run());
  }
  RETURN_IF_ERROR(AddFlow(db, project, flow, now_ms));
  RETURN_IF_ERROR(
      UpdateProject(db, project, "survey_cursor = ?2, survey_position = ?3", page.next, position));
  return page.next.empty() ? EndCycle(db, project, cycle, finished_by_ms, now_ms)
                           : absl::OkStatus();
}

absl::Status RecordAudit(Database& db, const std::string& project, Generation next) {
  return UpdateProject(db, project, "audit_cursor = ?2", next);
}

absl::Status RestartCycles(Database& db, const std::string& project) {
  return UpdateProject(
      db, project,
      "survey_cursor = NULL, survey_cycle = survey_cycle + 1, survey_position = 0, "
      "audit_cursor = 0");
}

absl::StatusOr<std::vector<Candidate>> TopCandidates(Database& db, const std::string& project,
                                                     int64_t limit) {
  return db
      .Sql(R"(SELECT session_key, finished_at_ms, row_count FROM candidates WHERE project = ?
              ORDER BY row_count DESC, finished_at_ms, position LIMIT ?)",
           project, limit)
      .All([](const Row& row) {
        return Candidate{SessionKey(row.String(0)), row.Int(1), row.Int(2)};
      });
}

absl::Status RemoveCandidate(Database& db, const std::string& project, const SessionKey& key) {
  return db.Sql("DELETE FROM candidates WHERE project = ? AND session_key = ?", project, key).Run();
}

absl::Status NotePublished(Database& db, const Migration& migration, int64_t now_ms) {
  const MovePlan& plan = migration.plan;
  if (plan.direction == Direction::kArchive) {
    return AddFlow(db, migration.project, {.drained_rows = migration.stats.rows}, now_ms);
  }
  if (plan.direction == Direction::kRestore && plan.renews_grace) {
    return db
        .Sql(
            "INSERT INTO restores VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET restored_at_ms = "
            "?3",
            migration.project, plan.key, now_ms)
        .Run();
  }
  return absl::OkStatus();
}

absl::StatusOr<Backlog> ReadBacklog(Database& db, const std::string& project) {
  Backlog backlog;
  RETURN_IF_ERROR(
      db.Sql("SELECT count(*), sum(row_count) FROM candidates WHERE project = ?", project)
          .Each([&](const Row& row) {
            backlog = {row.Int(0), row.Int(1)};
          }));
  return backlog;
}

absl::StatusOr<Flow> ReadFlow(Database& db, const std::string& project, int64_t now_ms) {
  Flow flow;
  RETURN_IF_ERROR(
      db.Sql("SELECT sum(drained_rows), sum(inflow_rows) FROM flow WHERE project = ? AND hour >= ?",
             project, now_ms / kHourMs - 1)
          .Each([&](const Row& row) {
            flow = {row.Int(0), row.Int(1)};
          }));
  return flow;
}

}  // namespace coldshard

#include "storage/journal/backlog.h"

#include <utility>

#include "storage/journal/projects.h"

namespace coldshard {
namespace {

constexpr int64_t kHourMs = 3'600'000;

absl::Status AddFlow(JournalTxn& db, const std::string& project, const Flow& flow, int64_t now_ms) {
  return db
      .Sql(R"(INSERT INTO flow VALUES (?1, ?2, ?3, ?4), (?1, ?5, ?3, ?4)
              ON CONFLICT (project, hour) DO UPDATE
              SET drained_rows = flow.drained_rows + ?3, inflow_rows = flow.inflow_rows + ?4)",
           project, now_ms / kHourMs, flow.drained_rows, flow.inflow_rows, kAllHours)
      .Run();
}

absl::Status EndCycle(JournalTxn& db, const std::string& project, int64_t cycle,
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

absl::StatusOr<std::vector<Candidate>> KeepSweepable(JournalTxn& db, const std::string& project,
                                                     std::vector<Candidate> candidates,
                                                     int64_t finished_by_ms) {
  const auto find_hold = [&](const Candidate& candidate) {
    return db.Sql(R"(SELECT 1 FROM restores
                     WHERE project = ?1 AND session_key = ?2 AND restored_at_ms > ?3
                     UNION ALL SELECT 1 FROM migrations
                     WHERE project = ?1 AND session_key = ?2 AND closed = 0)",
                  project, candidate.key, finished_by_ms);
  };
  ASSIGN_OR_RETURN(const std::vector<JournalAnswer> holds, db.Batch(candidates, find_hold));
  std::vector<Candidate> kept;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (holds[i].rows.empty()) {
      kept.push_back(std::move(candidates[i]));
    }
  }
  return kept;
}

absl::StatusOr<bool> RecordSurvey(JournalTxn& db, const std::string& project,
                                  const ProjectState& read, const SurveyPage& page,
                                  int64_t finished_by_ms, int64_t now_ms) {
  ASSIGN_OR_RETURN(const ProjectState now, ReadProject(db, project));
  if (now.erasures != read.erasures) {
    return false;
  }
  ASSIGN_OR_RETURN(const int64_t cycle,
                   db.Sql("SELECT survey_cycle FROM projects WHERE name = ?", project).Int());
  ASSIGN_OR_RETURN(int64_t position,
                   db.Sql("SELECT survey_position FROM projects WHERE name = ?", project).Int());
  const auto find = [&](const Candidate& candidate) {
    return db.Sql("SELECT 1 FROM candidates WHERE project = ? AND session_key = ?", project,
                  candidate.key);
  };
  ASSIGN_OR_RETURN(const std::vector<JournalAnswer> known, db.Batch(page.candidates, find));
  Flow flow;
  for (size_t i = 0; i < page.candidates.size(); ++i) {
    const Candidate& candidate = page.candidates[i];
    flow.inflow_rows += known[i].rows.empty() ? candidate.rows : 0;
    RETURN_IF_ERROR(db.Sql(R"(INSERT INTO candidates VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                  ON CONFLICT (project, session_key) DO UPDATE
                  SET row_count = ?3, finished_at_ms = ?4, cycle = ?5, position = ?6)",
                           project, candidate.key, candidate.rows, candidate.finished_at_ms, cycle,
                           ++position)
                        .Run());
  }
  RETURN_IF_ERROR(AddFlow(db, project, flow, now_ms));
  const bool advances = now.survey_cursor == read.survey_cursor;
  RETURN_IF_ERROR(UpdateProject(db, project, "survey_cursor = ?2, survey_position = ?3",
                                advances ? page.next : now.survey_cursor, position));
  if (advances && page.next.empty()) {
    RETURN_IF_ERROR(EndCycle(db, project, cycle, finished_by_ms, now_ms));
  }
  return true;
}

absl::Status RecordAudit(JournalTxn& db, const std::string& project, const ProjectState& read,
                         Generation next) {
  return UpdateProject(db, project,
                       "audit_cursor = CASE audit_cursor WHEN ?2 THEN ?3 ELSE audit_cursor END",
                       read.audit_cursor, next);
}

absl::Status RestartCycles(JournalTxn& db, const std::string& project) {
  return UpdateProject(
      db, project,
      "survey_cursor = NULL, survey_cycle = survey_cycle + 1, survey_position = 0, "
      "audit_cursor = 0");
}

absl::StatusOr<std::vector<Candidate>> TopCandidates(JournalTxn& db, const std::string& project,
                                                     int64_t finished_by_ms, int64_t limit) {
  return db
      .Sql(R"(SELECT session_key, finished_at_ms, row_count FROM candidates
              WHERE project = ? AND finished_at_ms <= ?
              ORDER BY row_count DESC, finished_at_ms, position LIMIT ?)",
           project, finished_by_ms, limit)
      .All([](const JournalRow& row) {
        return Candidate{SessionKey(row.String(0)), row.Int(1), row.Int(2)};
      });
}

absl::StatusOr<std::vector<bool>> TakeCandidates(JournalTxn& db, const std::string& project,
                                                 std::span<const MovePlan> plans) {
  const auto remove = [&](const MovePlan& plan) {
    return db.Sql("DELETE FROM candidates WHERE project = ? AND session_key = ?", project,
                  plan.key);
  };
  ASSIGN_OR_RETURN(const std::vector<JournalAnswer> answers, db.Batch(plans, remove));
  std::vector<bool> taken;
  taken.reserve(answers.size());
  for (const JournalAnswer& answer : answers) {
    taken.push_back(answer.changes > 0);
  }
  return taken;
}

absl::Status NotePublished(JournalTxn& db, const Migration& migration, int64_t now_ms) {
  const MovePlan& plan = migration.plan;
  if (plan.direction == Direction::kArchive) {
    return AddFlow(db, migration.project, {.drained_rows = migration.stats.rows}, now_ms);
  }
  if (plan.direction == Direction::kRestore && plan.renews_grace) {
    return db
        .Sql(R"(INSERT INTO restores VALUES (?1, ?2, ?3)
                ON CONFLICT (project, session_key) DO UPDATE SET restored_at_ms = ?3)",
             migration.project, plan.key, now_ms)
        .Run();
  }
  return absl::OkStatus();
}

absl::StatusOr<Backlog> ReadBacklog(JournalTxn& db, const std::string& project) {
  Backlog backlog;
  RETURN_IF_ERROR(
      db.Sql("SELECT count(*), sum(row_count) FROM candidates WHERE project = ?", project)
          .Each([&](const JournalRow& row) {
            backlog = {row.Int(0), row.Int(1)};
          }));
  return backlog;
}

absl::StatusOr<Flow> ReadFlow(JournalTxn& db, const std::string& project, int64_t now_ms) {
  Flow flow;
  RETURN_IF_ERROR(
      db.Sql("SELECT sum(drained_rows), sum(inflow_rows) FROM flow WHERE project = ? AND hour >= ?",
             project, now_ms / kHourMs - 1)
          .Each([&](const JournalRow& row) {
            flow = {row.Int(0), row.Int(1)};
          }));
  return flow;
}

}  // namespace coldshard

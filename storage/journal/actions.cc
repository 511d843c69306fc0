#include "storage/journal/actions.h"

namespace coldshard {
namespace {

Action ReadAction(const JournalRow& row) {
  return {row.Int(0),    row.Int(1),    row.String(2), row.String(3), row.String(4),
          row.String(5), row.String(6), row.String(7), row.String(8), row.Int(9)};
}

}  // namespace

absl::StatusOr<int64_t> BeginAction(JournalTxn& db, const Action& action, int64_t keep_from_ms) {
  ASSIGN_OR_RETURN(const int64_t last, db.Sql("SELECT max(id) FROM actions").Int());
  RETURN_IF_ERROR(db.Sql(R"(DELETE FROM actions WHERE started_at_ms < ?
                            AND id IN (SELECT id FROM actions ORDER BY id LIMIT 64))",
                         keep_from_ms)
                      .Run());
  RETURN_IF_ERROR(db.Sql(R"(INSERT INTO actions(id, started_at_ms, caller, address, method, project,
                              request, reason) VALUES (?, ?, ?, ?, ?, ?, ?, ?))",
                         last + 1, action.started_at_ms, action.caller, action.address,
                         action.method, action.project, action.request, action.reason)
                      .Run());
  return last + 1;
}

absl::Status EndAction(JournalTxn& db, int64_t id, const std::string& outcome, int64_t now_ms) {
  return db.Sql("UPDATE actions SET outcome = ?, ended_at_ms = ? WHERE id = ?", outcome, now_ms, id)
      .Run();
}

absl::StatusOr<std::vector<Action>> ListActions(JournalTxn& db,
                                                const std::optional<std::string>& project,
                                                int64_t before, int64_t limit) {
  const std::string select = R"(SELECT id, started_at_ms, caller, address, method, project, request,
                                  reason, outcome, ended_at_ms FROM actions WHERE id < ?1 )";
  const std::string page = " ORDER BY id DESC LIMIT ?2";
  return (project ? db.Sql(select + "AND project = ?3" + page, before, limit, *project)
                  : db.Sql(select + page, before, limit))
      .All(ReadAction);
}

}  // namespace coldshard

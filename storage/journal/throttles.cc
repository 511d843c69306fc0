#include "storage/journal/throttles.h"

namespace coldshard {

absl::StatusOr<std::map<std::string, std::map<std::string, std::string>>> ReadThrottles(
    JournalTxn& db) {
  std::map<std::string, std::map<std::string, std::string>> all;
  RETURN_IF_ERROR(
      db.Sql("SELECT project, name, setting FROM throttles").Each([&](const JournalRow& row) {
        all[row.String(0)][row.String(1)] = row.String(2);
      }));
  return all;
}

absl::Status SaveThrottles(JournalTxn& db, const std::string& project,
                           const std::map<std::string, std::string>& values) {
  RETURN_IF_ERROR(db.Sql("DELETE FROM throttles WHERE project = ?", project).Run());
  for (const auto& [name, value] : values) {
    RETURN_IF_ERROR(db.Sql("INSERT INTO throttles VALUES (?, ?, ?)", project, name, value).Run());
  }
  return absl::OkStatus();
}

}  // namespace coldshard

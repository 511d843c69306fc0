#include "storage/journal/consumers.h"

#include <fmt/core.h>

#include "base/text.h"

namespace coldshard {
namespace {

Consumer ReadConsumer(const JournalRow& row) { return {row.String(0), row.String(1), row.Int(2)}; }

}  // namespace

absl::StatusOr<std::vector<Consumer>> ListConsumers(JournalTxn& db, const std::string& project) {
  return db
      .Sql("SELECT name, cursor, committed_at_ms FROM consumers WHERE project = ? ORDER BY name",
           project)
      .All(ReadConsumer);
}

absl::StatusOr<std::optional<Consumer>> FindConsumer(JournalTxn& db, const std::string& project,
                                                     const std::string& name) {
  return db
      .Sql("SELECT name, cursor, committed_at_ms FROM consumers WHERE project = ? AND name = ?",
           project, name)
      .First(ReadConsumer);
}

absl::Status SaveConsumer(JournalTxn& db, const std::string& project, const Consumer& consumer) {
  return db
      .Sql(R"(INSERT INTO consumers VALUES (?1, ?2, ?3, ?4)
              ON CONFLICT (project, name) DO UPDATE SET cursor = ?3, committed_at_ms = ?4)",
           project, consumer.name, consumer.cursor, consumer.committed_at_ms)
      .Run();
}

absl::Status RemoveConsumer(JournalTxn& db, const std::string& project, const std::string& name) {
  ASSIGN_OR_RETURN(
      const int64_t removed,
      db.Sql("DELETE FROM consumers WHERE project = ? AND name = ?", project, name).Changes());
  return removed > 0 ? absl::OkStatus()
                     : Error(Reason::kConsumerNotFound,
                             fmt::format("there is no consumer {}", Printable(name)),
                             "coldshard consumers list");
}

}  // namespace coldshard

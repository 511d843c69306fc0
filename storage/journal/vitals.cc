#include "storage/journal/vitals.h"

namespace coldshard {

absl::StatusOr<Vitals> ReadVitals(JournalTxn& db, const std::string& project) {
  Vitals vitals;
  RETURN_IF_ERROR(
      db.Sql("SELECT drained_rows, inflow_rows FROM flow WHERE project = ? AND hour = ?", project,
             kAllHours)
          .Each([&](const JournalRow& row) {
            vitals.flow = {row.Int(0), row.Int(1)};
          }));
  RETURN_IF_ERROR(db.Sql(R"(SELECT created_at_ms FROM migrations WHERE project = ? AND closed = 0
                            ORDER BY id LIMIT 1)",
                         project)
                      .Each([&](const JournalRow& row) { vitals.oldest_open_ms = row.Int(0); }));
  return vitals;
}

}  // namespace coldshard

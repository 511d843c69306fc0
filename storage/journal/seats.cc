#include "storage/journal/seats.h"

#include <fmt/core.h>

#include "base/text.h"

namespace coldshard {

absl::Status TakeSeat(JournalTxn& db, const SeatRecord& seat, int64_t now_ms) {
  RETURN_IF_ERROR(db.Sql("DELETE FROM seats WHERE until_ms <= ?", now_ms).Run());
  ASSIGN_OR_RETURN(const auto rival,
                   db.Sql("SELECT name FROM seats WHERE name <> ? AND has_stores + ? > 0",
                          seat.name, seat.has_stores)
                       .First(FirstText));
  if (rival) {
    return Error(Reason::kAlreadyExists,
                 fmt::format("the coordinator at {} is using this journal, and one that opens a "
                             "root or a shard itself must be alone",
                             Printable(*rival)),
                 "call that one, with --server; or give every project and shard a `node`. One that "
                 "was killed counts for moves.lease longer");
  }
  return db
      .Sql(R"(INSERT INTO seats VALUES (?1, ?2, ?3)
              ON CONFLICT (name) DO UPDATE SET has_stores = ?2, until_ms = ?3)",
           seat.name, seat.has_stores, seat.until_ms)
      .Run();
}

absl::Status LeaveSeat(JournalTxn& db, const std::string& name) {
  return db.Sql("DELETE FROM seats WHERE name = ?", name).Run();
}

}  // namespace coldshard

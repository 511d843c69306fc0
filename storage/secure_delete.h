// Leaving no trace of deleted rows.
#pragma once

#include "absl/functional/function_ref.h"
#include "base/text.h"
#include "storage/sql/database.h"

namespace coldshard {

// Runs `body` with SQLite overwriting whatever it deletes.
inline absl::Status WithSecureDelete(Database& db, absl::FunctionRef<absl::Status()> body) {
  ASSIGN_OR_RETURN(const int64_t was_on, db.Sql("PRAGMA main.secure_delete").Int());
  RETURN_IF_ERROR(db.Script("PRAGMA main.secure_delete = ON"));
  absl::Status status = body();
  if (was_on == 0) {
    status.Update(db.Script("PRAGMA main.secure_delete = OFF"));
  }
  return status;
}

// Outside any transaction, on the database's only writer: copies the write-ahead log into the file
// and cuts it to nothing. BUSY if a long reader is in the way.
inline absl::Status EmptyLog(Database& db) {
  ASSIGN_OR_RETURN(const int64_t busy, db.Sql("PRAGMA wal_checkpoint(TRUNCATE)").Int());
  return busy == 0
             ? absl::OkStatus()
             : Error(Reason::kBusy,
                     "a long reader keeps old pages in the log of " + Printable(db.path().native()),
                     "run the command again once it has ended");
}

}  // namespace coldshard

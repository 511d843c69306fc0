// The lock under which the journal's writers, in every process, take turns.
#pragma once

#include "absl/time/time.h"
#include "storage/journal/postgres/connection.h"

namespace coldshard::postgres {

// Begins a transaction that has the lock until it ends, and that sees every earlier one. A holder
// that has kept the server waiting for `timeout` is cut off, and its transaction rolls back.
// BUSY if the lock stays in use.
absl::Status BeginWrite(Connection& db, absl::Duration timeout);

}  // namespace coldshard::postgres

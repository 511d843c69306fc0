// Bringing an embedded journal of an earlier format up to today's.
#pragma once

#include "absl/status/status.h"
#include "storage/sql/database.h"

namespace coldshard {

// Inside a write transaction. Adds the tables and columns that `db` lacks, and makes its indexes
// today's. So far formats differ only in this, so no row is changed.
absl::Status UpgradeJournal(Database& db);

}  // namespace coldshard

// The journal's tables.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/sql/database.h"

namespace coldshard {

constexpr int64_t kJournalFormat = 2;

// In SQLite's words. So that PostgreSQL can keep them too, and a copy can page through them, every
// table has a primary key, every column is INTEGER, TEXT or BLOB and holds only that, and no row
// is numbered by the database.
extern const char* const kJournalSchema;

// An empty database in memory with those tables, of which to ask what they are.
absl::StatusOr<std::unique_ptr<Database>> OpenModelJournal();

// NEWER_FORMAT if a later release wrote the journal at `where`.
absl::Status CheckJournalFormat(int64_t format, std::string_view where);

}  // namespace coldshard

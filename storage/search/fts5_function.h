#pragma once

#include <sqlite3.h>

#include "storage/sql/database.h"

namespace coldshard {

absl::StatusOr<fts5_api*> Fts5Of(Database& db);

// Gives the connection an FTS5 auxiliary function, unless it has one of that name.
absl::Status DefineFts5Function(Database& db, const char* name, fts5_extension_function function);

}  // namespace coldshard

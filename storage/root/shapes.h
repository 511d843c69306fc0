// The columns under which a table's rows have left the root since it was last rebuilt.
//
// ALTER TABLE never reorders columns or changes their types. So where only that has changed a
// table, a column that is out of place or has another type was dropped and added again.
#pragma once

#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

inline constexpr std::string_view kShapeTable = "coldshard_shapes";
inline constexpr std::string_view kShapeColumns =
    "(table_name TEXT COLLATE NOCASE, shape BLOB, PRIMARY KEY (table_name, shape)) WITHOUT ROWID";

// Fills in each table's `altered_from`.
absl::Status ReadShapes(Database& db, RootSchema& schema);

// Each inside a write transaction. The first adds today's; the second is for when fences are put
// back, and forgets those of the tables that had lost theirs.
absl::Status NoteShapes(Database& db, const RootSchema& schema);
absl::Status ForgetRebuiltShapes(Database& db, const RootSchema& schema);

}  // namespace coldshard

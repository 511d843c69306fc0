// Everything that coldshard adds to a root: its tables, its view and its fences (docs/formats.md).
//
// A fence is a trigger. It names only its own table and ours, or the application's table rebuilds
// would fail at RENAME; and it never relies on a conflict clause, which the statement that fired it
// would override.
#pragma once

#include <string>

#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// "k1, k2, ...": the key columns of our tables.
std::string KeyNames(size_t count);

// The same, defined so as to convert and compare values as `key` does.
std::string KeyDefinitions(const std::vector<ColumnInfo>& key);

// The table that lists, for a child table, the parent keys of sessions that have markers. A fence
// cannot look in the parent table, and after the purge the parent is not there anyway.
std::string LinkTable(const MovedTable& child);

// The child's link to its parent, with that table in the parent's place.
Link LinkTo(const MovedTable& child);

// SQL: "FROM ... WHERE ..." for the rows, as `t`, whose parents were archived with the generation
// in the parameter numbered `generation`.
std::string FromLinks(const MovedTable& child, size_t generation);

// Whether the root has exactly the objects that `schema` calls for.
bool ObjectsAreIntact(const RootSchema& schema);

// Inside a write transaction: makes them so. A move that was being prepared is cancelled, since
// writes may have gone unseen. BAD_CONFIG if sessions are archived under a key of another shape.
absl::Status InstallObjects(Database& db, const RootSchema& schema);

// Inside a write transaction: makes the table of request ids, which even an unclaimed root needs
// once it is written to through the API.
absl::Status InstallRequestTable(Database& db, const RootSchema& schema);

// Inside a write transaction: drops every coldshard_* object.
absl::Status DropObjects(Database& db, const RootSchema& schema);

}  // namespace coldshard

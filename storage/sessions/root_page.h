// A page of the rows that a session has in the root.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/root/root_connection.h"
#include "storage/sessions/table_page.h"

namespace coldshard {

// Inside a transaction. `marker` is set if the session has left, and these are then its strays and
// the rows not yet purged or already restored.
absl::StatusOr<PageRows> ReadRootPage(RootConnection& root, const MovedTable& table,
                                      const SessionKey& key, const std::optional<Marker>& marker,
                                      const PageRange& range);

// Negative, zero or positive, as SQLite orders two row keys of `table`.
absl::StatusOr<int64_t> CompareRowKeys(Database& db, const MovedTable& table, const Tuple& a,
                                       const Tuple& b);

// SQL: "FROM ... WHERE ..." clauses that between them find every row, as `t`, that the session has
// in the root. Their parameters are the session's key and then its generation.
absl::StatusOr<std::vector<std::string>> FindRootRows(RootConnection& root, const MovedTable& table,
                                                      const std::optional<Marker>& marker);

}  // namespace coldshard

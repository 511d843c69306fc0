#include "storage/root/full_text_upkeep.h"

#include <fmt/core.h>

#include "storage/root/full_text_plan.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// In rowid order, because FTS5 starts a new segment whenever a rowid is lower than the last.
absl::Status Feed(Database& db, const MovedTable& table, const FullTextIndex& index,
                  const KeySet& keys, bool removing) {
  if (index.columns.empty()) {
    return absl::OkStatus();
  }
  const std::string rowid = Qualified("t", index.content_rowid);
  const std::string only_if =
      index.lists_rows ? fmt::format(" AND {}{}", removing ? "" : "NOT ", IsIndexed(index, "t"))
                       : "";
  return db
      .Sql(fmt::format(
          "INSERT INTO {0}({1}, rowid, {2}) SELECT {3}, {4}, {5} FROM {6} t WHERE {7}{8} ORDER BY "
          "{4}",
          InMain(index.name), Quote(index.name), Join(index.columns, ", ", Quote),
          removing ? "'delete'" : "NULL", rowid,
          Join(index.columns, ", ", [](const std::string& name) { return Qualified("t", name); }),
          InMain(table.info->name), keys.Contains("t"), only_if))
      .Run();
}

}  // namespace

absl::Status RemoveFromIndexes(Database& db, const MovedTable& table, const KeySet& keys,
                               bool updating) {
  for (const FullTextIndex& index : table.full_text) {
    if (!(updating ? index.triggered_on_update : index.triggered_on_delete)) {
      RETURN_IF_ERROR(Feed(db, table, index, keys, /*removing=*/true));
    }
  }
  return absl::OkStatus();
}

absl::Status AddToIndex(Database& db, const MovedTable& table, const FullTextIndex& index,
                        const KeySet& keys) {
  return Feed(db, table, index, keys, /*removing=*/false);
}

}  // namespace coldshard

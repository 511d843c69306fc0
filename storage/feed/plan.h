// Which tables the change feed carries, and what identifies their rows.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/root/schema.h"

namespace coldshard {

// The anchor, or a moved table.
struct FeedKind {
  size_t position = 0;
  const MovedTable* table = nullptr;
  std::vector<IndexColumn> key;
  std::vector<size_t> key_positions;  // Among the table's columns.

  // SQL that yields the key, then the rowid or NULL, of the row whose key is in ?1 to ?n.
  std::string select_key;
  // SQL that yields every column of that row; and of the row whose rowid is ?1, if it has one.
  std::string select_by_key;
  std::string select_by_rowid;

  const std::string& name() const { return table->info->name; }
  // SQL for the rowid of `t`, or NULL.
  std::string RowidSql() const;
};

struct FeedPlan {
  std::vector<FeedKind> kinds;  // The anchor first.
  std::vector<SchemaObject> triggers;

  // Ignores case. Null if the feed does not carry it.
  const FeedKind* Find(std::string_view table) const;
  size_t widest_key() const;
};

// Null if the feed is off. The result points into `schema`.
// BAD_CONFIG: a table has no stable key, or a move would write to one unseen.
absl::StatusOr<std::shared_ptr<const FeedPlan>> PlanFeed(Database& db, const ProjectSpec& spec,
                                                         const RootSchema& schema);

// A copy's last side column, if the feed was on when it was made: each row's revision.
inline constexpr std::string_view kRevisionSide = "revision";

}  // namespace coldshard

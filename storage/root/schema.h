// A project's config, resolved against one version of its root's schema.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "storage/codec/layout.h"
#include "storage/project_spec.h"
#include "storage/root/catalog.h"
#include "storage/root/finding.h"

namespace coldshard {

struct FeedPlan;
struct MovedTable;

// Columns of one table whose values name a row of another: a session, or a parent.
struct Link {
  const TableInfo* table = nullptr;
  std::vector<ColumnInfo> columns;
  std::vector<ColumnInfo> key;  // What they are compared with. Its collation decides, as in SQL.
  bool indexed = false;         // Whether `table` can be searched by `columns` without a scan.
  const IndexInfo* index = nullptr;  // Null if the search is by rowid, or a scan.
  size_t index_prefix = 0;           // How many of the index's columns are among `columns`.
};

// A foreign key into a moved table, other than the one by which a child reaches its session.
struct Reference {
  Link link;
  const MovedTable* from = nullptr;  // Null if the referring table does not move.
  const MovedTable* to = nullptr;
};

// Followed by a foreign key's columns: 1 if the row named no row by it even before it left.
inline constexpr std::string_view kDanglingSidePrefix = "dangling:";

// See outward_keys.h.
struct OutwardKey {
  Link link;
  const TableInfo* parent = nullptr;
  bool sets_null = false;   // ON DELETE.
  std::string side_column;  // Empty if it needs none.
};

// An FTS5 table that indexes a moved table and keeps no copy of its text, so that removing a row
// takes exactly the text that was indexed.
struct FullTextIndex {
  std::string name;
  std::vector<std::string> columns;  // Empty if only triggers know what it indexes.
  std::string content_rowid;
  bool lists_rows = false;  // It has a _docsize table, which says which rows it indexes.
  // Where no trigger of the application's keeps it in step, coldshard does.
  bool triggered_on_insert = false;
  bool triggered_on_update = false;
  bool triggered_on_delete = false;
};

struct MovedTable {
  size_t position = 0;
  const TableInfo* info = nullptr;
  const TableSpec* spec = nullptr;
  const MovedTable* parent = nullptr;
  std::vector<const MovedTable*> children;
  Link owner;  // To the parent if there is one, else to the session.
  // What identifies a row and orders a session: the rowid, or a WITHOUT ROWID table's primary key.
  std::vector<IndexColumn> row_key;
  std::vector<FullTextIndex> full_text;
  // The action of the foreign key along `owner`; empty if none is declared.
  std::string on_owner_delete;
  std::vector<OutwardKey> outward_keys;
  // Its earlier columns, where nothing but ALTER TABLE has changed it since (shapes.h).
  std::vector<std::vector<ColumnLayout>> altered_from;

  // Whether a full-text table that moves leave alone may hold its rowids.
  bool lends_rowids = false;

  // Whether SQLite picks rowids that mean something, and could pick an archived one again.
  bool generates_ids() const;
};

// Its parts point at one another, so it is never copied or moved.
struct RootSchema {
  RootSchema() = default;
  RootSchema(const RootSchema&) = delete;
  RootSchema& operator=(const RootSchema&) = delete;
  ~RootSchema() = default;

  int64_t version = 0;  // SQLite's schema cookie.
  Catalog catalog;

  const TableInfo* anchor = nullptr;  // Null if sessions come from a query.
  // The anchor, described as if it moved, for the calls that read and write it. Null likewise.
  std::unique_ptr<MovedTable> anchor_table;
  std::vector<ColumnInfo> key;
  // A SELECT of the key columns and `coldshard_finished_at_ms`, a row a session.
  std::string sessions_sql;

  std::deque<MovedTable> tables;  // Parents first.
  Layout layout;                  // Of `tables`, in the same order.
  std::vector<Reference> references;

  // TEMP copies of the application's triggers that a move fires.
  std::vector<std::string> move_triggers;
  // Triggers that search a whole full-text table for each row deleted: their name, and its.
  std::vector<std::pair<std::string, std::string>> scanning_triggers;
  std::vector<Finding> findings;

  std::shared_ptr<const FeedPlan> feed;  // Null unless the change feed is on.

  // Ignores case. Null if it does not move.
  const MovedTable* FindTable(std::string_view name) const;

  // The same, for a name in a copy, which may be one that the table has since lost.
  const MovedTable* FindSealedTable(std::string_view name) const;

  // Whether deleting an anchor would delete every row of its session.
  bool AnchorCascades() const;

  // Whether a row in `table` would make deleting its session's anchor fail.
  bool RestrictsAnchor(const MovedTable& table) const;
  bool RestrictsAnchor() const;  // In any table.

  // Whether coldshard's own tables are in the root.
  bool claimed() const;
};

// Call inside a transaction. `spec` must outlive the result.
// BAD_CONFIG: `spec` names a table or column that is not there, or cannot be used that way.
absl::StatusOr<std::shared_ptr<const RootSchema>> ResolveSchema(Database& db,
                                                                const ProjectSpec& spec);

// Whether `key` declares the same relation as `link` has with `parent`, which may be null.
bool Declares(const ForeignKeyInfo& key, const Link& link, const TableInfo* parent);

// What identifies and orders the rows of `table`. Empty if its columns hide every name of rowid.
std::vector<IndexColumn> RowKeyOf(const TableInfo& table);

// Empty if it declares none.
std::vector<IndexColumn> PrimaryKeyOf(const TableInfo& table);

// Where each of `columns` is among the columns of `table`.
template <typename Column>
std::vector<size_t> PositionsOf(const TableInfo& table, const std::vector<Column>& columns) {
  std::vector<size_t> positions;
  positions.reserve(columns.size());
  for (const Column& column : columns) {
    positions.push_back(table.FindColumn(column.name) - table.columns.data());
  }
  return positions;
}

}  // namespace coldshard

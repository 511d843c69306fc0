// A database's schema, as SQLite reports it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/text.h"
#include "storage/codec/layout.h"
#include "storage/project_spec.h"
#include "storage/sql/database.h"

namespace coldshard {

struct ColumnInfo {
  std::string name;
  std::string declared_type;
  Affinity affinity = Affinity::kNone;
  std::string collation = "BINARY";
  bool generated = false;
  bool not_null = false;
  std::optional<std::string> default_sql;
};

struct IndexColumn {
  std::string name;  // Empty for an expression.
  std::string collation;
  bool descending = false;
};

struct IndexInfo {
  std::string name;
  bool unique = false;
  bool primary = false;
  bool partial = false;
  std::vector<IndexColumn> columns;
  // In a WITHOUT ROWID table: the primary key columns that SQLite appends to each entry.
  std::vector<IndexColumn> suffix;
};

struct ForeignKeyInfo {
  std::string parent;
  std::vector<std::string> columns;
  std::vector<std::string> parent_columns;  // The parent's primary key, if the schema names none.
  std::string on_delete;                    // "CASCADE", "RESTRICT", "NO ACTION", "SET NULL", ...
};

struct TableInfo {
  std::string name;
  std::string sql;
  bool is_virtual = false;  // If so, only its name and SQL are known.
  bool is_shadow = false;   // Belongs to a virtual table.
  bool without_rowid = false;
  bool has_integer_key = false;  // Its primary key is the rowid.
  bool autoincrement = false;
  std::vector<ColumnInfo> columns;
  std::vector<std::string> primary_key;
  std::vector<IndexInfo> indexes;
  std::vector<ForeignKeyInfo> foreign_keys;

  // Ignores case, as SQLite does. Null if there is none.
  const ColumnInfo* FindColumn(std::string_view column) const;

  // Whether no two rows can agree on all of `key`.
  bool IsUniqueKey(const std::vector<std::string>& key) const;
};

// A view, trigger, index or table, by its row in sqlite_schema.
struct SchemaObject {
  std::string type;
  std::string name;
  std::string table;
  std::string sql;
};

struct Catalog {
  // The application's own: nothing named sqlite_* or coldshard_*.
  std::vector<TableInfo> tables;
  std::vector<SchemaObject> triggers;
  std::vector<SchemaObject> views;
  // Everything named coldshard_*.
  std::vector<SchemaObject> ours;

  // Ignores case, as SQLite does. Null if there is none.
  const TableInfo* FindTable(std::string_view table) const;
};

// Call inside a transaction for a consistent picture.
absl::StatusOr<Catalog> ReadCatalog(Database& db);

// Follows the config's renames of a column from `name`, to their end or to one that `is_wanted`.
// Nothing if it has not been renamed.
std::optional<std::string> FollowRenames(const TableSpec& table, const std::string& name,
                                         absl::FunctionRef<bool(const std::string&)> is_wanted);

// Whether `names` has `name`, ignoring case.
bool HasName(const std::vector<std::string>& names, std::string_view name);

// The item whose `name` is `name`, ignoring case; or null.
template <typename Named>
const Named* FindNamed(const std::vector<Named>& items, std::string_view name) {
  for (const Named& item : items) {
    if (SameName(item.name, name)) {
      return &item;
    }
  }
  return nullptr;
}

}  // namespace coldshard

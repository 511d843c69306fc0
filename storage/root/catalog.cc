#include "storage/root/catalog.h"

#include <sqlite3.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"

namespace coldshard {
namespace {

// SQLite's rules, in its order (https://sqlite.org/datatype3.html, section 3.1).
Affinity AffinityOf(const std::string& declared_type, bool strict) {
  const std::string type = absl::AsciiStrToUpper(declared_type);
  const auto has = [&](std::string_view word) { return type.find(word) != std::string::npos; };
  if (has("INT")) {
    return Affinity::kInteger;
  }
  if (has("CHAR") || has("CLOB") || has("TEXT")) {
    return Affinity::kText;
  }
  if (type.empty() || has("BLOB") || (strict && type == "ANY")) {
    return Affinity::kNone;
  }
  return has("REAL") || has("FLOA") || has("DOUB") ? Affinity::kReal : Affinity::kNumeric;
}

absl::Status ReadColumns(Database& db, bool strict, TableInfo& table) {
  std::map<int64_t, std::string> key;
  const auto add_column = [&](const Row& row) {
    ColumnInfo& column = table.columns.emplace_back();
    column.name = row.String(0);
    column.declared_type = row.String(1);
    column.affinity = AffinityOf(column.declared_type, strict);
    column.generated = row.Int(2) != 0;
    column.not_null = row.Int(5) != 0;
    if (!row[3].is_null()) {
      column.default_sql = row.String(3);
    }
    if (row.Int(4) > 0) {
      key[row.Int(4)] = column.name;
    }
  };
  RETURN_IF_ERROR(db.Sql("SELECT name, type, hidden, dflt_value, pk, \"notnull\" FROM "
                         "pragma_table_xinfo(?, 'main')",
                         table.name)
                      .Each(add_column));
  for (const auto& [position, name] : key) {
    table.primary_key.push_back(name);
  }
  for (ColumnInfo& column : table.columns) {
    const char* collation = nullptr;
    int autoincrement = 0;
    if (const int code = sqlite3_table_column_metadata(db.handle(), "main", table.name.c_str(),
                                                       column.name.c_str(), nullptr, &collation,
                                                       nullptr, nullptr, &autoincrement);
        code != SQLITE_OK) {
      return db.Failure(code);
    }
    column.collation = collation;
    table.autoincrement |= autoincrement != 0;
  }
  return absl::OkStatus();
}

absl::Status ReadIndexes(Database& db, TableInfo& table) {
  ASSIGN_OR_RETURN(table.indexes, db.Sql(R"(SELECT name, "unique", origin = 'pk', partial
                                            FROM pragma_index_list(?, 'main') ORDER BY name)",
                                         table.name)
                                      .All([](const Row& row) {
                                        return IndexInfo{.name = row.String(0),
                                                         .unique = row.Int(1) != 0,
                                                         .primary = row.Int(2) != 0,
                                                         .partial = row.Int(3) != 0};
                                      }));
  for (IndexInfo& index : table.indexes) {
    const auto add_column = [&](const Row& row) {
      const IndexColumn column{row.String(0), row.String(1), row.Int(2) != 0};
      if (row.Int(3) != 0) {
        index.columns.push_back(column);
      } else if (table.without_rowid && !index.primary) {
        index.suffix.push_back(column);
      }
    };
    RETURN_IF_ERROR(
        db.Sql("SELECT name, coll, desc, key FROM pragma_index_xinfo(?, 'main')", index.name)
            .Each(add_column));
  }
  // Any other primary key has an index.
  table.has_integer_key =
      table.primary_key.size() == 1 && std::ranges::none_of(table.indexes, &IndexInfo::primary);
  return absl::OkStatus();
}

absl::Status ReadForeignKeys(Database& db, TableInfo& table) {
  return db
      .Sql(R"(SELECT seq, "table", "from", "to", on_delete
              FROM pragma_foreign_key_list(?, 'main') ORDER BY id, seq)",
           table.name)
      .Each([&](const Row& row) {
        if (row.Int(0) == 0) {
          table.foreign_keys.push_back({.parent = row.String(1), .on_delete = row.String(4)});
        }
        table.foreign_keys.back().columns.push_back(row.String(2));
        if (!row[3].is_null()) {
          table.foreign_keys.back().parent_columns.push_back(row.String(3));
        }
      });
}

absl::StatusOr<TableInfo> ReadTable(Database& db, const SchemaObject& object, const Tuple& traits) {
  const std::vector<Value> values = traits.values();
  TableInfo table{.name = object.name,
                  .sql = object.sql,
                  .is_virtual = values[0].bytes == "virtual",
                  .is_shadow = values[0].bytes == "shadow",
                  .without_rowid = values[1].integer != 0};
  // Asking about a virtual table loads its module, which only the application may have.
  if (!table.is_virtual) {
    RETURN_IF_ERROR(ReadColumns(db, /*strict=*/values[2].integer != 0, table));
    RETURN_IF_ERROR(ReadIndexes(db, table));
    RETURN_IF_ERROR(ReadForeignKeys(db, table));
  }
  return table;
}

}  // namespace

std::optional<std::string> FollowRenames(const TableSpec& table, const std::string& name,
                                         absl::FunctionRef<bool(const std::string&)> is_wanted) {
  const auto& renames = table.renamed_columns;
  std::optional<std::string> reached;
  for (size_t hops = 0; hops < renames.size() && !(reached && is_wanted(*reached)); ++hops) {
    const auto rename = std::ranges::find_if(
        renames, [&](const auto& each) { return SameName(each.first, reached.value_or(name)); });
    if (rename == renames.end()) {
      break;
    }
    reached = rename->second;
  }
  return reached;
}

bool HasName(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& each) { return SameName(each, name); });
}

const ColumnInfo* TableInfo::FindColumn(std::string_view column) const {
  return FindNamed(columns, column);
}

bool TableInfo::IsUniqueKey(const std::vector<std::string>& key) const {
  if (has_integer_key && HasName(key, primary_key[0])) {
    return true;
  }
  return std::ranges::any_of(indexes, [&](const IndexInfo& index) {
    return index.unique && !index.partial &&
           std::ranges::all_of(index.columns,
                               [&](const IndexColumn& each) { return HasName(key, each.name); });
  });
}

const TableInfo* Catalog::FindTable(std::string_view table) const {
  return FindNamed(tables, table);
}

absl::StatusOr<Catalog> ReadCatalog(Database& db) {
  std::map<std::string, Tuple> traits;
  RETURN_IF_ERROR(
      db.Sql("SELECT name, type, wr, strict FROM pragma_table_list WHERE schema = 'main'")
          .Each([&](const Row& row) { traits[row.String(0)] = row.Columns(1, 3); }));
  ASSIGN_OR_RETURN(
      std::vector<SchemaObject> objects,
      db.Sql(R"(SELECT type, name, tbl_name, sql FROM main.sqlite_schema
                WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid)")
          .All([](const Row& row) {
            return SchemaObject{row.String(0), row.String(1), row.String(2), row.String(3)};
          }));
  Catalog catalog;
  for (SchemaObject& object : objects) {
    if (object.name.starts_with("coldshard_")) {
      catalog.ours.push_back(std::move(object));
    } else if (object.type == "trigger") {
      catalog.triggers.push_back(std::move(object));
    } else if (object.type == "view") {
      catalog.views.push_back(std::move(object));
    } else if (object.type == "table") {
      const auto found = traits.find(object.name);
      if (found == traits.end()) {
        return Error(Reason::kBusy, "the schema changed while it was being read", "try again");
      }
      ASSIGN_OR_RETURN(catalog.tables.emplace_back(), ReadTable(db, object, found->second));
    }
  }
  for (TableInfo& table : catalog.tables) {
    for (ForeignKeyInfo& key : table.foreign_keys) {
      const TableInfo* parent = catalog.FindTable(key.parent);
      if (key.parent_columns.empty() && parent != nullptr) {
        key.parent_columns = parent->primary_key;
      }
    }
  }
  return catalog;
}

}  // namespace coldshard

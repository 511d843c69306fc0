#include "storage/root/outward_keys.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// Nothing if SQLite itself could not follow `key`.
std::optional<OutwardKey> Resolve(const RootSchema& schema, const TableInfo& table,
                                  const ForeignKeyInfo& key) {
  const TableInfo* parent = schema.catalog.FindTable(key.parent);
  if (parent == nullptr || key.columns.size() != key.parent_columns.size() ||
      !parent->IsUniqueKey(key.parent_columns)) {
    return std::nullopt;
  }
  OutwardKey outward{{.table = &table}, parent, key.on_delete == "SET NULL"};
  for (size_t i = 0; i < key.columns.size(); ++i) {
    const ColumnInfo* own = table.FindColumn(key.columns[i]);
    const ColumnInfo* named = parent->FindColumn(key.parent_columns[i]);
    if (own == nullptr || named == nullptr) {
      return std::nullopt;
    }
    outward.link.columns.push_back(*own);
    outward.link.key.push_back(*named);
  }
  return outward;
}

}  // namespace

std::vector<OutwardKey> FindOutwardKeys(const RootSchema& schema, const MovedTable& table) {
  const TableInfo* owner = table.parent == nullptr ? schema.anchor : table.parent->info;
  std::vector<OutwardKey> keys;
  for (const ForeignKeyInfo& declared : table.info->foreign_keys) {
    std::optional<OutwardKey> key = Resolve(schema, *table.info, declared);
    const bool to_owner = Declares(declared, table.owner, owner);
    // The rows of a later table are restored later.
    const MovedTable* moved = schema.FindTable(declared.parent);
    if (!key || (moved != nullptr && moved->position >= table.position) ||
        (to_owner && (table.parent != nullptr || schema.AnchorCascades()))) {
      continue;
    }
    // A session cannot leave without its anchor, so that needs no note.
    if (!to_owner) {
      key->side_column = std::string(kDanglingSidePrefix) + Join(declared.columns, ",", Quote);
    }
    keys.push_back(*std::move(key));
  }
  return keys;
}

std::string Dangles(const OutwardKey& key) {
  return fmt::format(
      "({} AND NOT EXISTS (SELECT 1 FROM {} named WHERE {}))",
      Join(key.link.columns, " AND ",
           [](const ColumnInfo& column) { return Qualified("t", column.name) + " NOTNULL"; }),
      InMain(key.parent->name), IsNamedBy(key.link, "named", "t"));
}

std::string SelectNamed(const OutwardKey& key) {
  return fmt::format("SELECT 1 FROM {} named WHERE {}", InMain(key.parent->name),
                     EqualsParameters("named", key.link.key));
}

}  // namespace coldshard

#include "storage/root/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "storage/feed/plan.h"
#include "storage/root/full_text_plan.h"
#include "storage/root/outward_keys.h"
#include "storage/root/shapes.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

template <typename Named>
std::string ListNames(const std::vector<Named>& items) {
  return Join(items, ", ", [](const Named& item) { return Printable(item.name); });
}

absl::StatusOr<const TableInfo*> RequireTable(const Catalog& catalog, const std::string& name) {
  const TableInfo* table = catalog.FindTable(name);
  if (table == nullptr) {
    return Error(Reason::kBadConfig, fmt::format("the root has no table {}", Printable(name)),
                 catalog.tables.empty()
                     ? "check the root's path in the config: this database is empty"
                     : "name one of its tables in the config: " + ListNames(catalog.tables));
  }
  if (table->is_virtual || table->is_shadow || RowKeyOf(*table).empty()) {
    return Error(Reason::kBadConfig,
                 fmt::format("{} is not an ordinary table with a rowid or key", Printable(name)),
                 "leave it out of the config; full-text tables are kept in step by themselves");
  }
  return table;
}

absl::StatusOr<std::vector<ColumnInfo>> RequireColumns(const TableInfo& table,
                                                       const std::vector<std::string>& names) {
  std::vector<ColumnInfo> columns;
  for (const std::string& name : names) {
    const ColumnInfo* column = table.FindColumn(name);
    if (column == nullptr) {
      return Error(Reason::kBadConfig,
                   fmt::format("table {} has no column {}", Printable(table.name), Printable(name)),
                   "name one of its columns in the config: " + ListNames(table.columns));
    }
    columns.push_back(*column);
  }
  return columns;
}

absl::StatusOr<std::vector<ColumnInfo>> RequireKey(const TableInfo& table,
                                                   const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(std::vector<ColumnInfo> key, RequireColumns(table, names));
  if (!table.IsUniqueKey(names)) {
    return Error(
        Reason::kBadConfig,
        fmt::format("({}) is not a unique key of {}, so a row could belong to two sessions",
                    ListNames(key), Printable(table.name)),
        "name its primary key in the config, or add a unique index on those columns");
  }
  return key;
}

// How many leading columns of `index` a search along `link` can fix.
size_t UsablePrefix(const IndexInfo& index, const Link& link) {
  size_t prefix = 0;
  for (const IndexColumn& column : index.columns) {
    const ColumnInfo* own = FindNamed(link.columns, column.name);
    if (own == nullptr) {
      break;
    }
    // Values that are equal as BINARY are equal under every collation.
    const std::string& collation = link.key[own - link.columns.data()].collation;
    if (!SameName(collation, column.collation) && !SameName(collation, "BINARY")) {
      break;
    }
    ++prefix;
  }
  return prefix;
}

Link MakeLink(const TableInfo& table, std::vector<ColumnInfo> columns,
              std::vector<ColumnInfo> key) {
  Link link{.table = &table, .columns = std::move(columns), .key = std::move(key)};
  if (table.has_integer_key && FindNamed(link.columns, table.primary_key[0]) != nullptr) {
    link.indexed = true;
    return link;
  }
  for (const IndexInfo& index : table.indexes) {
    const size_t prefix = UsablePrefix(index, link);
    // A key's last column is its most specific: (app, user, session) needs at least the session.
    const bool selective =
        std::any_of(index.columns.begin(), index.columns.begin() + static_cast<ptrdiff_t>(prefix),
                    [&](const auto& column) { return column.name == link.columns.back().name; });
    const bool plain = !index.partial && FindNamed(index.columns, "") == nullptr;
    const bool better =
        link.index == nullptr || prefix > link.index_prefix ||
        (prefix == link.index_prefix && index.columns.size() < link.index->columns.size());
    if (selective && plain && better) {
      link.indexed = true;
      link.index = &index;
      link.index_prefix = prefix;
    }
  }
  return link;
}

absl::Status AddTable(const TableSpec& spec, RootSchema& schema) {
  MovedTable table{.position = schema.tables.size(), .spec = &spec};
  ASSIGN_OR_RETURN(table.info, RequireTable(schema.catalog, spec.name));
  RETURN_IF_ERROR(RequireColumns(*table.info, spec.search).status());
  table.row_key = RowKeyOf(*table.info);
  if (spec.parent.empty()) {
    ASSIGN_OR_RETURN(auto columns, RequireColumns(*table.info, spec.session_key));
    table.owner = MakeLink(*table.info, std::move(columns), schema.key);
  } else {
    table.parent = schema.FindTable(spec.parent);
    std::vector<std::string> own;
    std::vector<std::string> parents;
    for (const auto& [own_column, parent_column] : spec.parent_key) {
      own.push_back(own_column);
      parents.push_back(parent_column);
    }
    ASSIGN_OR_RETURN(auto columns, RequireColumns(*table.info, own));
    ASSIGN_OR_RETURN(auto key, RequireKey(*table.parent->info, parents));
    table.owner = MakeLink(*table.info, std::move(columns), std::move(key));
  }
  for (const ForeignKeyInfo& key : table.info->foreign_keys) {
    if (Declares(key, table.owner, table.parent == nullptr ? schema.anchor : table.parent->info)) {
      table.on_owner_delete = key.on_delete;
    }
  }
  const MovedTable& added = schema.tables.emplace_back(std::move(table));
  if (added.parent != nullptr) {
    schema.tables[added.parent->position].children.push_back(&added);
  }
  return absl::OkStatus();
}

// Parents first; and, unless they form a cycle, tables before those with foreign keys into them.
absl::Status AddTables(const ProjectSpec& spec, RootSchema& schema) {
  const auto waiting = [&](const std::string& name) {
    return FindNamed(spec.tables, name) != nullptr && schema.FindTable(name) == nullptr;
  };
  const auto can_go = [&](const TableSpec& table) {
    return waiting(table.name) &&
           (table.parent.empty() || schema.FindTable(table.parent) != nullptr);
  };
  const auto should_go = [&](const TableSpec& table) {
    const TableInfo* info = schema.catalog.FindTable(table.name);
    return can_go(table) &&
           (info == nullptr || std::ranges::none_of(info->foreign_keys, [&](const auto& key) {
              return waiting(key.parent) && !SameName(key.parent, table.name);
            }));
  };
  while (schema.tables.size() < spec.tables.size()) {
    auto next = std::ranges::find_if(spec.tables, should_go);
    if (next == spec.tables.end()) {
      next = std::ranges::find_if(spec.tables, can_go);
    }
    if (next == spec.tables.end()) {
      return Error(Reason::kBadConfig, "a table's `parent` does not lead to a session");
    }
    RETURN_IF_ERROR(AddTable(*next, schema));
  }
  return absl::OkStatus();
}

absl::Status AddSessions(Database& db, const ProjectSpec& project, RootSchema& schema) {
  const SessionsSpec& spec = project.sessions;
  if (spec.query.empty()) {
    ASSIGN_OR_RETURN(schema.anchor, RequireTable(schema.catalog, spec.table));
    ASSIGN_OR_RETURN(schema.key, RequireKey(*schema.anchor, spec.key));
    // The new line ends a trailing comment. The table has no alias: the expression may name it.
    schema.sessions_sql = fmt::format(
        "SELECT {}, ({}\n) AS coldshard_finished_at_ms FROM {}",
        Join(schema.key, ", ", [](const ColumnInfo& column) { return Quote(column.name); }),
        spec.finished_at_ms, Quote(schema.anchor->name));
  } else {
    // With no anchor, keys compare as they do in the first table that holds them.
    const auto first = std::ranges::find(project.tables, "", &TableSpec::parent);
    if (first == project.tables.end()) {
      return Error(Reason::kBadConfig, "no table has a `session_key`");
    }
    ASSIGN_OR_RETURN(const TableInfo* table, RequireTable(schema.catalog, first->name));
    ASSIGN_OR_RETURN(schema.key, RequireColumns(*table, first->session_key));
    for (size_t i = 0; i < schema.key.size(); ++i) {
      schema.key[i].name = spec.key[i];
    }
    schema.sessions_sql = fmt::format(
        "SELECT {}, q.finished_at_ms AS coldshard_finished_at_ms FROM ({}\n) q",
        Join(spec.key, ", ", [](const std::string& name) { return Qualified("q", name); }),
        spec.query.substr(0, spec.query.find_last_not_of("; \t\r\n") + 1));
  }
  const absl::Status status = db.Sql("SELECT 1 FROM (" + schema.sessions_sql + ") LIMIT 0").Run();
  if (Is(status, Reason::kInternal)) {
    return Error(Reason::kBadConfig,
                 fmt::format("sessions.{} is not valid SQL for this root: {}",
                             spec.query.empty() ? "finished_at_ms" : "query", MessageOf(status)),
                 spec.query.empty() ? "make it an expression over the anchor table"
                                    : "make it a SELECT of the key columns and finished_at_ms");
  }
  return status;
}

void AddReferences(RootSchema& schema) {
  for (const TableInfo& table : schema.catalog.tables) {
    const MovedTable* from = schema.FindTable(table.name);
    for (const ForeignKeyInfo& key : table.foreign_keys) {
      const MovedTable* to = schema.FindTable(key.parent);
      if (to == nullptr ||
          (from != nullptr && from->parent == to && Declares(key, from->owner, to->info))) {
        continue;
      }
      auto columns = RequireColumns(table, key.columns);
      auto parent_key = RequireColumns(*to->info, key.parent_columns);
      // SQLite itself cannot follow a foreign key whose columns do not fit.
      if (columns.ok() && parent_key.ok() && columns->size() == parent_key->size()) {
        schema.references.push_back(
            {MakeLink(table, *std::move(columns), *std::move(parent_key)), from, to});
      }
    }
  }
}

TableLayout LayoutOf(const MovedTable& table, bool has_feed) {
  TableLayout layout{.name = table.info->name};
  for (const ColumnInfo& column : table.info->columns) {
    layout.columns.push_back({column.name, column.affinity, column.generated});
  }
  if (!table.info->without_rowid) {
    layout.side_columns.emplace_back(kRowidSide);
  }
  for (const FullTextIndex& index : table.full_text) {
    if (index.lists_rows) {
      layout.side_columns.push_back(std::string(kUnindexedSidePrefix) + index.name);
    }
  }
  for (const OutwardKey& key : table.outward_keys) {
    if (!key.side_column.empty()) {
      layout.side_columns.push_back(key.side_column);
    }
  }
  if (has_feed) {
    layout.side_columns.emplace_back(kRevisionSide);
  }
  return layout;
}

}  // namespace

bool Declares(const ForeignKeyInfo& key, const Link& link, const TableInfo* parent) {
  if (parent == nullptr || !SameName(key.parent, parent->name) ||
      key.columns.size() != link.columns.size() || key.parent_columns.size() != link.key.size()) {
    return false;
  }
  for (size_t i = 0; i < key.columns.size(); ++i) {
    const ColumnInfo* own = FindNamed(link.columns, key.columns[i]);
    if (own == nullptr ||
        !SameName(link.key[own - link.columns.data()].name, key.parent_columns[i])) {
      return false;
    }
  }
  return true;
}

std::vector<IndexColumn> PrimaryKeyOf(const TableInfo& table) {
  if (table.has_integer_key) {
    return {{table.primary_key[0], "BINARY"}};
  }
  const auto index = std::ranges::find(table.indexes, true, &IndexInfo::primary);
  return index == table.indexes.end() ? std::vector<IndexColumn>() : index->columns;
}

std::vector<IndexColumn> RowKeyOf(const TableInfo& table) {
  if (table.without_rowid || table.has_integer_key) {
    return PrimaryKeyOf(table);
  }
  for (const char* name : {"rowid", "_rowid_", "oid"}) {
    if (table.FindColumn(name) == nullptr) {
      return {{name, "BINARY"}};
    }
  }
  return {};
}

bool MovedTable::generates_ids() const {
  return info->has_integer_key ? FindNamed(owner.columns, info->primary_key[0]) == nullptr
                               : lends_rowids && !info->without_rowid;
}

const MovedTable* RootSchema::FindTable(std::string_view name) const {
  const auto found = std::ranges::find_if(
      tables, [&](const MovedTable& table) { return SameName(table.info->name, name); });
  return found == tables.end() ? nullptr : &*found;
}

const MovedTable* RootSchema::FindSealedTable(std::string_view name) const {
  const auto renamed = std::ranges::find_if(
      tables, [&](const MovedTable& table) { return HasName(table.spec->renamed_from, name); });
  const MovedTable* same = FindTable(name);
  return same != nullptr || renamed == tables.end() ? same : &*renamed;
}

bool RootSchema::AnchorCascades() const {
  return anchor != nullptr && std::ranges::all_of(tables, [](const MovedTable& table) {
           return table.on_owner_delete == "CASCADE";
         });
}

bool RootSchema::RestrictsAnchor(const MovedTable& table) const {
  for (const MovedTable* above = table.parent; above != nullptr; above = above->parent) {
    if (above->on_owner_delete != "CASCADE") {
      return false;  // The delete never reaches this table.
    }
  }
  return anchor != nullptr &&
         (table.on_owner_delete == "RESTRICT" || table.on_owner_delete == "NO ACTION");
}

bool RootSchema::RestrictsAnchor() const {
  return std::ranges::any_of(tables,
                             [&](const MovedTable& table) { return RestrictsAnchor(table); });
}

bool RootSchema::claimed() const { return FindNamed(catalog.ours, "coldshard_store") != nullptr; }

absl::StatusOr<std::shared_ptr<const RootSchema>> ResolveSchema(Database& db,
                                                                const ProjectSpec& spec) {
  auto schema = std::make_shared<RootSchema>();
  ASSIGN_OR_RETURN(schema->version, db.Sql("PRAGMA main.schema_version").Int());
  ASSIGN_OR_RETURN(schema->catalog, ReadCatalog(db));
  RETURN_IF_ERROR(AddSessions(db, spec, *schema));
  RETURN_IF_ERROR(AddTables(spec, *schema));
  if (const TableInfo* anchor = schema->anchor; anchor != nullptr) {
    schema->anchor_table = std::make_unique<MovedTable>(
        MovedTable{.position = schema->tables.size(),
                   .info = anchor,
                   .owner = MakeLink(*anchor, schema->key, schema->key),
                   .row_key = RowKeyOf(*anchor)});
  }
  AddReferences(*schema);
  for (MovedTable& table : schema->tables) {
    table.outward_keys = FindOutwardKeys(*schema, table);
  }
  RETURN_IF_ERROR(ReadShapes(db, *schema));
  RETURN_IF_ERROR(PlanFullTextUpkeep(db, spec, *schema));
  ASSIGN_OR_RETURN(schema->feed, PlanFeed(db, spec, *schema));
  for (const MovedTable& table : schema->tables) {
    schema->layout.push_back(LayoutOf(table, spec.feed.enabled));
  }
  return schema;
}

}  // namespace coldshard

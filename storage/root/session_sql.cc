#include "storage/root/session_sql.h"

#include <fmt/core.h>

#include "storage/root/full_text_plan.h"
#include "storage/root/outward_keys.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

template <typename Column>
std::string List(std::string_view alias, const std::vector<Column>& columns) {
  return Join(columns, ", ", [&](const Column& column) { return Qualified(alias, column.name); });
}

template <typename Column>
std::string Equals(std::string_view alias, const std::vector<Column>& columns, size_t first) {
  return JoinIndexed(columns.size(), " AND ", [&](size_t i) {
    return fmt::format("{} = ?{} COLLATE {}", Qualified(alias, columns[i].name), first + i,
                       Quote(columns[i].collation));
  });
}

// `value(i)` is SQL with no affinity for the key's i-th column.
//
// The fence converts a row's value to the key's affinity, as a foreign key does, while a seek
// converts the key to the row's. Where those differ, a further test keeps the seek from taking a
// row that the fence does not cover: the INTEGER 5 does not belong to the TEXT key '05'.
template <typename ValueSql>
std::string Names(const Link& link, std::string_view alias, const ValueSql& value) {
  return JoinIndexed(link.columns.size(), " AND ", [&](size_t i) {
    const ColumnInfo& key = link.key[i];
    const std::string own = Qualified(alias, link.columns[i].name);
    const auto equals = [&](const std::string& left, const std::string& collation) {
      return fmt::format("{} = {} COLLATE {}", left, value(i), Quote(collation));
    };
    std::string test = equals(own, key.collation);
    const IndexColumn* indexed =
        link.index == nullptr ? nullptr : FindNamed(link.index->columns, link.columns[i].name);
    if (indexed != nullptr && !SameName(indexed->collation, key.collation) &&
        SameName(key.collation, "BINARY")) {
      test += " AND " + equals(own, indexed->collation);
    }
    if (key.affinity != link.columns[i].affinity && key.affinity == Affinity::kNone) {
      test += " AND " + equals('+' + own, key.collation);
    } else if (key.affinity == Affinity::kText && link.columns[i].affinity > Affinity::kText) {
      test +=
          " AND " + equals(fmt::format("iif(typeof({0}) = 'blob', {0}, CAST({0} AS TEXT))", own),
                           key.collation);
    }
    return test;
  });
}

std::string ParentAlias(std::string_view alias) { return std::string(alias) + 'p'; }

}  // namespace

std::string InMain(std::string_view name) { return Qualified("main", name); }

std::string ColumnList(std::string_view alias, const std::vector<ColumnInfo>& columns) {
  return List(alias, columns);
}

std::string ColumnList(std::string_view alias, const std::vector<IndexColumn>& columns) {
  return List(alias, columns);
}

std::string EqualsParameters(std::string_view alias, const std::vector<ColumnInfo>& columns,
                             size_t first) {
  return Equals(alias, columns, first);
}

std::string EqualsParameters(std::string_view alias, const std::vector<IndexColumn>& columns,
                             size_t first) {
  return Equals(alias, columns, first);
}

std::string NamesParameters(const Link& link, std::string_view alias) {
  return Names(link, alias, [](size_t i) { return Parameters(i + 1, 1); });
}

std::string NamesRow(const Link& link, std::string_view alias, std::string_view key_alias) {
  return Names(link, alias, [&](size_t i) { return '+' + Qualified(key_alias, link.key[i].name); });
}

std::string IsNamedBy(const Link& link, std::string_view key_alias, std::string_view alias) {
  return JoinIndexed(link.key.size(), " AND ", [&](size_t i) {
    return fmt::format("{} = +{}", Qualified(key_alias, link.key[i].name),
                       Qualified(alias, link.columns[i].name));
  });
}

std::string SeekingTable(const Link& link, std::string_view alias) {
  return fmt::format("{} {}{}", InMain(link.table->name), alias,
                     link.index == nullptr ? "" : " INDEXED BY " + Quote(link.index->name));
}

std::string IsOwned(const MovedTable& table, std::string_view alias) {
  if (table.parent == nullptr) {
    return '(' + NamesParameters(table.owner, alias) + ')';
  }
  const std::string parent = ParentAlias(alias);
  return fmt::format("EXISTS (SELECT 1 FROM {} {} WHERE {} AND {} AND {})",
                     InMain(table.parent->info->name), parent,
                     IsNamedBy(table.owner, parent, alias), NamesRow(table.owner, alias, parent),
                     IsOwned(*table.parent, parent));
}

std::string FromSession(const MovedTable& table, std::string_view alias) {
  std::string tables;
  std::string tests;
  std::string own(alias);
  for (const MovedTable* at = &table; at != nullptr; at = at->parent, own = ParentAlias(own)) {
    const std::string test = at->parent == nullptr ? NamesParameters(at->owner, own)
                                                   : NamesRow(at->owner, own, ParentAlias(own));
    tables.insert(0, SeekingTable(at->owner, own) + (at == &table ? "" : " CROSS JOIN "));
    tests.insert(0, test + (at == &table ? "" : " AND "));
  }
  return fmt::format("FROM {} WHERE {}", tables, tests);
}

std::string ContentAndSideColumns(const RootSchema& schema, const MovedTable& table) {
  std::string list = ColumnList("t", table.info->columns);
  if (!table.info->without_rowid) {
    list += ", " + ColumnList("t", table.row_key);
  }
  for (const FullTextIndex& index : table.full_text) {
    if (index.lists_rows) {
      list += ", NOT " + IsIndexed(index, "t");
    }
  }
  for (const OutwardKey& key : table.outward_keys) {
    if (!key.side_column.empty()) {
      list += ", " + Dangles(key);
    }
  }
  return schema.feed == nullptr ? list : list + ", NULL";
}

std::string IsReferencedFromOutside(const Reference& reference) {
  return fmt::format("EXISTS (SELECT 1 FROM {} WHERE {} AND {} IS NOT 1)",
                     SeekingTable(reference.link, "r"), NamesRow(reference.link, "r", "t"),
                     reference.from == nullptr ? "0" : IsOwned(*reference.from, "r"));
}

std::string RefersOutside(const Reference& reference) {
  return fmt::format("EXISTS (SELECT 1 FROM {} r WHERE {} AND {} IS NOT 1)",
                     InMain(reference.to->info->name), IsNamedBy(reference.link, "r", "t"),
                     IsOwned(*reference.to, "r"));
}

}  // namespace coldshard

#include "server/init/links.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "server/init/words.h"
#include "storage/sql/quote.h"

namespace coldshard::init {
namespace {

void AddDeclaredLinks(const TableInfo& child, const std::vector<TableInfo>& tables,
                      std::vector<Link>& links) {
  for (const ForeignKeyInfo& key : child.foreign_keys) {
    const TableInfo* parent = FindNamed(tables, key.parent);
    if (parent != nullptr && parent != &child && key.columns.size() == key.parent_columns.size() &&
        parent->IsUniqueKey(key.parent_columns)) {
      links.push_back({&child, parent, key.columns, key.parent_columns, /*declared=*/true,
                       /*outlives_parent=*/key.on_delete.starts_with("SET")});
    }
  }
}

// The primary key last: where `sessions` has both `id` and a unique `session_id`, a child's
// `session_id` means the latter.
std::vector<std::vector<std::string>> UniqueKeysOf(const TableInfo& table) {
  std::vector<std::vector<std::string>> keys;
  for (const IndexInfo& index : table.indexes) {
    if (index.unique && !index.partial && !index.primary) {
      std::ranges::transform(index.columns, std::back_inserter(keys.emplace_back()),
                             &IndexColumn::name);
    }
  }
  if (!table.primary_key.empty()) {
    keys.push_back(table.primary_key);
  }
  return keys;
}

// Whether `column` is named after `parent` and its `key`: `session_id` or `chatSessionId` for
// chat_sessions.id, and `session_id` for agent_sessions.session_id.
bool IsNamedAfter(const std::string& column, const TableInfo& parent, const std::string& key) {
  const std::string name = Squash(WordsOf(column));
  const std::string key_name = Squash(WordsOf(key));
  const Words noun = NounOf(parent.name);
  for (size_t first = 0; first < noun.size(); ++first) {
    const std::string stem = Squash(noun, first);
    if (name == stem + key_name || (name == key_name && name.starts_with(stem))) {
      return true;
    }
  }
  return false;
}

// One column must be named after the parent. The rest of a composite key may just share its names.
std::optional<Link> LinkByNames(const TableInfo& child, const TableInfo& parent,
                                const std::vector<std::string>& key) {
  Link link = {.child = &child, .parent = &parent, .parent_columns = key};
  bool names_parent = false;
  for (const std::string& part : key) {
    const auto named = std::ranges::find_if(child.columns, [&](const ColumnInfo& column) {
      return IsNamedAfter(column.name, parent, part);
    });
    names_parent |= named != child.columns.end();
    const ColumnInfo* column = named != child.columns.end() ? &*named : child.FindColumn(part);
    if (part.empty() || column == nullptr || SameName(column->name, "id")) {
      return std::nullopt;
    }
    link.columns.push_back(column->name);
  }
  return names_parent ? std::optional(link) : std::nullopt;
}

absl::StatusOr<bool> MostRowsAgree(Database& db, const Link& link) {
  const std::string matches = JoinIndexed(link.columns.size(), " AND ", [&](size_t i) {
    return Qualified("p", link.parent_columns[i]) + " = " + Qualified("c", link.columns[i]);
  });
  const std::string present = Join(link.columns, " AND ", [](const std::string& column) {
    return Qualified("c", column) + " IS NOT NULL";
  });
  return db
      .Sql(fmt::format("SELECT 1 FROM (SELECT count(*) AS sampled, total(found) AS matched FROM ("
                       "SELECT EXISTS (SELECT 1 FROM {} p WHERE {}) AS found FROM {} c WHERE {} "
                       "LIMIT 1000)) WHERE 2 * matched >= sampled",
                       Quote(link.parent->name), matches, Quote(link.child->name), present))
      .Exists();
}

// A foreign key has already said what the column means, or how the two tables are related.
bool IsSettled(const Link& guess, const std::vector<Link>& links) {
  return std::ranges::any_of(links, [&](const Link& link) {
    return link.child == guess.child &&
           (link.parent == guess.parent || (link.declared && link.columns == guess.columns));
  });
}

}  // namespace

absl::StatusOr<std::vector<Link>> FindLinks(Database& db, const std::vector<TableInfo>& tables) {
  std::vector<Link> links;
  for (const TableInfo& child : tables) {
    AddDeclaredLinks(child, tables, links);
  }
  for (const TableInfo& parent : tables) {
    for (const std::vector<std::string>& key : UniqueKeysOf(parent)) {
      for (const TableInfo& child : tables) {
        const std::optional<Link> guess = LinkByNames(child, parent, key);
        if (&child == &parent || !guess || IsSettled(*guess, links)) {
          continue;
        }
        ASSIGN_OR_RETURN(const bool agreed, MostRowsAgree(db, *guess));
        if (agreed) {
          links.push_back(*guess);
        }
      }
    }
  }
  return links;
}

}  // namespace coldshard::init

#include "server/init/draft.h"

#include <fmt/core.h>

#include <optional>

#include "server/init/finish_time.h"
#include "server/init/ownership.h"
#include "server/init/words.h"
#include "storage/sql/quote.h"

namespace coldshard::init {
namespace {

std::vector<std::string> SearchColumnsOf(const TableInfo& table) {
  std::vector<std::string> columns;
  for (const ColumnInfo& column : table.columns) {
    const Words words = WordsOf(column.name);
    if ((column.affinity == Affinity::kText || column.declared_type.empty()) && !words.empty() &&
        IsOneOf(words.back(), {"content", "text", "body", "message", "prompt", "response"})) {
      columns.push_back(column.name);
    }
  }
  return columns;
}

// Returns whether the anchor has settled the matter.
absl::StatusOr<bool> FinishFromAnchor(Database& db, const TableInfo& anchor, Draft& draft) {
  ASSIGN_OR_RETURN(const auto end, FindTimeColumn(db, anchor, Moment::kEnd));
  if (end) {
    // Even if it cannot be read: the last update would also pass sessions that have not ended.
    draft.finished_sql = end->sql;
    draft.finished_why = end->sql.empty()
                             ? fmt::format("{} is in no known time format", end->name)
                             : fmt::format("at {}, read as {}", end->name, end->formats);
    return true;
  }
  ASSIGN_OR_RETURN(const auto update, FindTimeColumn(db, anchor, Moment::kUpdate));
  if (!update || update->sql.empty()) {
    return false;
  }
  draft.finished_sql = update->sql;
  draft.finished_why = fmt::format("there is no end time, so once idle since {}, read as {}",
                                   update->name, update->formats);
  return true;
}

std::string LatestRowSql(const Draft& draft, const TableSpec& table, const TimeColumn& time) {
  const std::string name = ReadableName(table.name);
  if (draft.anchor.empty()) {
    const std::string key = ReadableName(table.session_key[0]);
    return fmt::format("SELECT {0}, max({1}) AS finished_at_ms\nFROM {2} GROUP BY {0}", key,
                       time.sql, name);
  }
  return fmt::format("(SELECT max({})\n FROM {} WHERE {})", time.sql, name,
                     JoinIndexed(draft.key.size(), " AND ", [&](size_t i) {
                       return fmt::format("{}.{} = {}.{}", name, ReadableName(table.session_key[i]),
                                          ReadableName(draft.anchor), ReadableName(draft.key[i]));
                     }));
}

// Uses the table with the most rows, which is the likeliest to be written on every turn.
absl::Status FinishFromRows(Database& db, const std::vector<TableInfo>& tables, Draft& draft) {
  draft.finished_why = "no column seems to hold a time of ending or of last activity";
  int64_t most_rows = -1;
  for (const MovedTable& moved : draft.tables) {
    if (moved.spec.session_key.empty()) {
      continue;
    }
    const TableInfo& table = *FindNamed(tables, moved.spec.name);
    ASSIGN_OR_RETURN(auto time, FindTimeColumn(db, table, Moment::kCreation));
    if (!time || time->sql.empty()) {
      ASSIGN_OR_RETURN(time, FindTimeColumn(db, table, Moment::kUpdate));
    }
    if (!time || time->sql.empty()) {
      continue;
    }
    ASSIGN_OR_RETURN(const int64_t rows, db.Sql("SELECT count(*) FROM " + Quote(table.name)).Int());
    if (rows > most_rows) {
      most_rows = rows;
      draft.finished_sql = LatestRowSql(draft, moved.spec, *time);
      draft.finished_why =
          fmt::format("there is no end time, so once idle since its latest {}.{}, read as {}",
                      table.name, time->name, time->formats);
      if (draft.anchor.empty()) {
        draft.key = moved.spec.session_key;
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Draft> DraftProject(Database& db, std::string_view anchor) {
  ASSIGN_OR_RETURN(const Catalog catalog, ReadCatalog(db));
  std::vector<TableInfo> tables = catalog.tables;
  std::erase_if(tables, [](const TableInfo& table) { return table.is_virtual || table.is_shadow; });
  ASSIGN_OR_RETURN(const std::vector<Link> links, FindLinks(db, tables));
  ASSIGN_OR_RETURN(Draft draft, FindOwnership(tables, links, anchor));

  for (MovedTable& table : draft.tables) {
    table.spec.search = SearchColumnsOf(*FindNamed(tables, table.spec.name));
  }
  for (const TableInfo& table : catalog.tables) {
    if (table.is_virtual) {
      draft.left_out.push_back({table.name, "it is a virtual table"});
    }
  }
  bool settled = false;
  if (!draft.anchor.empty()) {
    ASSIGN_OR_RETURN(settled, FinishFromAnchor(db, *FindNamed(tables, draft.anchor), draft));
  }
  if (!settled) {
    RETURN_IF_ERROR(FinishFromRows(db, tables, draft));
  }
  return draft;
}

}  // namespace coldshard::init

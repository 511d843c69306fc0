#include "storage/search/application_index.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/root/full_text_plan.h"
#include "storage/root/session_sql.h"
#include "storage/search/query_text.h"
#include "storage/sql/quote.h"
#include "storage/sql/tokens.h"

namespace coldshard {
namespace {

std::vector<std::string> WordsOf(const std::string& tokenizer) {
  std::vector<std::string> words;
  for (const std::string_view word : Tokenize(tokenizer)) {
    words.push_back(Unquote(word));
  }
  if (words == std::vector<std::string>{"porter"}) {
    words.emplace_back("unicode61");  // Its default.
  }
  return words;
}

bool TreatsTextAlike(const std::string& create_sql, const MovedTable& table,
                     const std::string& tokenizer) {
  std::string own_tokenizer = "unicode61";
  const std::vector<std::string_view> tokens = Tokenize(create_sql);
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string before = Unquote(tokens[i - 1]);
    const std::string after = Unquote(tokens[i + 1]);
    if (tokens[i] == "=" && SameName(before, "tokenize")) {
      own_tokenizer = after;
    }
    if ((tokens[i] == "=" && SameName(before, "detail") && !SameName(after, "full")) ||
        (SameName(tokens[i], "UNINDEXED") && HasName(table.spec->search, before))) {
      return false;
    }
  }
  return WordsOf(own_tokenizer) == WordsOf(tokenizer);
}

// This reads a whole index of the table, so a connection remembers it until someone writes.
absl::StatusOr<bool> HasEveryRow(Database& db, const MovedTable& table,
                                 const FullTextIndex& index) {
  ASSIGN_OR_RETURN(const int64_t version, db.Sql("PRAGMA main.data_version").Int());
  RETURN_IF_ERROR(
      db.Sql("CREATE TEMP TABLE IF NOT EXISTS coldshard_complete(name PRIMARY KEY, version)")
          .Run());
  ASSIGN_OR_RETURN(const bool known,
                   db.Sql("SELECT 1 FROM temp.coldshard_complete WHERE name = ? AND version = ?",
                          index.name, version)
                       .Exists());
  if (known) {
    return true;
  }
  return db
      .Sql(fmt::format(R"(REPLACE INTO temp.coldshard_complete SELECT ?, ?
                          WHERE NOT EXISTS (SELECT 1 FROM {} t WHERE NOT {}) RETURNING 1)",
                       InMain(table.info->name), IsIndexed(index, "t")),
           index.name, version)
      .Exists();
}

}  // namespace

absl::StatusOr<std::optional<ApplicationIndex>> FindApplicationIndex(RootConnection& root,
                                                                     const MovedTable& table,
                                                                     const std::string& tokenizer,
                                                                     const std::string& query) {
  const std::vector<std::string>& searched = table.spec->search;
  for (const FullTextIndex& index : table.full_text) {
    const bool covers = std::ranges::all_of(
        searched, [&](const std::string& column) { return HasName(index.columns, column); });
    // Only a rowid gives a match its place in row order without a scan.
    if (!covers || !index.lists_rows || table.info->without_rowid ||
        !TreatsTextAlike(root.schema().catalog.FindTable(index.name)->sql, table, tokenizer)) {
      continue;
    }
    ApplicationIndex found{&index,
                           fmt::format("{{{}}} : ({})", Join(searched, " ", AsPhrase), query)};
    // Only a query that names a column can be well formed for the shards, and not for this index.
    const std::string trial =
        fmt::format("SELECT 1 FROM {}(?) WHERE rowid = 0", InMain(index.name));
    const absl::Status parsed = query.find(':') == std::string::npos
                                    ? root.db().Compile(trial)
                                    : root.db().Sql(trial, found.query).Run();
    if (!Is(parsed, Reason::kInternal)) {
      RETURN_IF_ERROR(parsed);
      ASSIGN_OR_RETURN(found.complete, HasEveryRow(root.db(), table, index));
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace coldshard

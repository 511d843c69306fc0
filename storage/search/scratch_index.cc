#include "storage/search/scratch_index.h"

#include <fmt/core.h>

#include <utility>

#include "storage/search/score.h"
#include "storage/search/snippet.h"
#include "storage/sql/quote.h"
#include "storage/storage_options.h"

namespace coldshard {

ScratchIndex::ScratchIndex(std::unique_ptr<Database> db, const IndexDefinition& definition)
    : db_(std::move(db)),
      columns_(definition.Columns().size()),
      insert_(fmt::format("INSERT INTO coldshard_text(rowid, {}) VALUES ({})",
                          definition.ColumnList(), Parameters(1, 1 + columns_))) {}

absl::StatusOr<ScratchIndex> ScratchIndex::Make(const IndexDefinition& definition) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> db,
                   Database::Open(":memory:", Database::Mode::kCreate));
  RETURN_IF_ERROR(DefineScore(*db));
  RETURN_IF_ERROR(DefineSnippet(*db));
  RETURN_IF_ERROR(definition.CreateTable(*db, "coldshard_text", "columnsize = 0"));
  // Nothing is ever committed: rows stay in FTS5's own buffer, and a rollback clears them.
  RETURN_IF_ERROR(db->Script(
      "CREATE VIRTUAL TABLE coldshard_terms USING fts5vocab(coldshard_text, row); BEGIN"));
  return ScratchIndex(std::move(db), definition);
}

absl::Status ScratchIndex::Add(int64_t doc, const std::vector<Value>& text) {
  ++rows_;
  for (const Value& value : text) {
    bytes_ += value.bytes.size();
  }
  return db_->Sql(insert_, doc, text).Run();
}

bool ScratchIndex::IsFull() const {
  constexpr size_t kMostRows = 4096;
  constexpr size_t kMostBytes = 512 * kKiB;  // Under what makes FTS5 write out its buffer.
  return rows_ >= kMostRows || bytes_ >= kMostBytes;
}

absl::Status ScratchIndex::Clear() {
  bytes_ = 0;
  if (std::exchange(rows_, 0) == 0) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(db_->Sql("ROLLBACK").Run());
  return db_->Sql("BEGIN").Run();
}

absl::Status ScratchIndex::Match(const std::string& query,
                                 absl::FunctionRef<absl::Status(int64_t, int64_t)> visit) {
  absl::Status visited;
  const absl::Status matched =
      db_->Sql("SELECT rowid, coldshard_score(coldshard_text) FROM coldshard_text(?)", query)
          .While([&](const Row& row) { return (visited = visit(row.Int(0), row.Int(1))).ok(); });
  RETURN_IF_ERROR(visited);
  return Is(matched, Reason::kInternal) ? Error(Reason::kBadRequest, MessageOf(matched)) : matched;
}

absl::StatusOr<bool> ScratchIndex::HasTokens(const std::string& words) {
  std::vector<Value> text(columns_);
  text[0] = Value::Text(words);
  RETURN_IF_ERROR(Add(0, text));
  ASSIGN_OR_RETURN(const bool found, db_->Sql("SELECT 1 FROM coldshard_terms").Exists());
  RETURN_IF_ERROR(Clear());
  return found;
}

absl::Status ScratchIndex::Snippets(const std::string& query, const Marks& marks,
                                    absl::FunctionRef<void(int64_t, std::string)> visit) {
  return db_
      ->Sql("SELECT rowid, coldshard_snippet(coldshard_text, ?, ?) FROM coldshard_text(?)",
            marks.before, marks.after, query)
      .Each([&](const Row& row) { visit(row.Int(0), row.String(1)); });
}

}  // namespace coldshard

#include "storage/search/scratch_index.h"

#include <fmt/core.h>

#include <utility>

#include "storage/search/score.h"
#include "storage/sql/quote.h"
#include "storage/storage_options.h"

namespace coldshard {

ScratchIndex::ScratchIndex(const IndexDefinition& definition)
    : insert_(fmt::format("INSERT INTO coldshard_text(rowid, {}) VALUES ({})",
                          definition.ColumnList(),
                          Parameters(1, 1 + definition.Columns().size()))) {}

absl::StatusOr<ScratchIndex> ScratchIndex::Make(const IndexDefinition& definition) {
  ScratchIndex scratch(definition);
  ASSIGN_OR_RETURN(scratch.db_, Database::Open(":memory:", Database::Mode::kCreate));
  Database& db = *scratch.db_;
  RETURN_IF_ERROR(DefineScore(db));
  RETURN_IF_ERROR(DefineSnippet(db));
  IndexDefinition sieved = definition;
  ASSIGN_OR_RETURN(sieved.tokenizer, scratch.sieve_->Install(db, definition.tokenizer));
  RETURN_IF_ERROR(sieved.CreateTable(db, "coldshard_text", "columnsize = 0"));
  // Nothing is ever committed: rows stay in FTS5's own buffer, and a rollback clears them.
  RETURN_IF_ERROR(db.Script("BEGIN"));
  return scratch;
}

absl::Status ScratchIndex::NarrowTo(const std::string& query) {
  if (query != narrowed_to_) {
    narrowed_to_.clear();
    RETURN_IF_ERROR(sieve_->Narrow([&] { return Parse(query); }));
    narrowed_to_ = query;
  }
  return absl::OkStatus();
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

absl::Status ScratchIndex::Parse(const std::string& query) {
  return Match(query, [](int64_t, int64_t) { return absl::OkStatus(); });
}

bool ScratchIndex::HasTokens(const std::string& words) const {
  bool found = false;
  sieve_->Scan(words, [&](bool, int, int) {
    found = true;
    return false;
  });
  return found;
}

absl::Status ScratchIndex::Snippets(const std::string& query, const Marks& marks,
                                    absl::FunctionRef<void(int64_t, std::string)> visit) {
  return db_
      ->Sql("SELECT rowid, coldshard_snippet(coldshard_text, ?, ?) FROM coldshard_text(?)",
            marks.before, marks.after, query)
      .Each([&](const Row& row) { visit(row.Int(0), row.String(1)); });
}

std::optional<std::string> ScratchIndex::SnippetAtOnce(const std::vector<Value>& text,
                                                       const Marks& marks) const {
  // With a column filter or a caret, not every token that equals the term is a match.
  if (!sieve_->HasOneTerm() || narrowed_to_.find_first_of(":^") != std::string::npos) {
    return std::nullopt;
  }
  for (const Value& value : text) {
    if (value.type == Type::kInteger || value.type == Type::kReal) {
      break;  // SQLite spells these.
    }
    if (auto snippet = SnippetOfTerm(*sieve_, std::string(value.bytes), marks)) {
      return snippet;
    }
  }
  return std::nullopt;
}

}  // namespace coldshard

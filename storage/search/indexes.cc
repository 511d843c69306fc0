#include "storage/search/indexes.h"

#include <fmt/core.h>

#include "storage/shard/copies.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr const char* kSelectIndexes = R"(
SELECT id, state, definition, next_doc, damage, has_residue, skipped_copies FROM search_indexes )";

constexpr const char* kSelectSpans = R"(
SELECT first_doc, copy, table_number, first_row, row_count, sources FROM search_spans )";

SearchIndex ReadIndex(const Row& row) {
  return {.id = row.As<IndexId>(0),
          .state = row.As<IndexState>(1),
          .definition = DecodeDefinition(row[2].bytes),
          .next_doc = row.Int(3),
          .damage = row.String(4),
          .has_residue = row.Int(5) != 0,
          .skipped_copies = row.Int(6)};
}

DocSpan ReadSpan(const Row& row) {
  DocSpan span{row.Int(0), row.As<CopyId>(1), row.Int(2), row.Int(3), row.Int(4)};
  for (const Value& source : DecodeTuple(row[5].bytes)) {
    span.sources.push_back(source.integer);
  }
  return span;
}

std::string FromNeeded() {
  return fmt::format("FROM copies c WHERE state BETWEEN {} AND {}", Raw(CopyState::kSealed),
                     Raw(CopyState::kReleased));
}

std::string FromPending() {
  return FromNeeded() + R"( AND id > ?2 AND row_count > coalesce(
    (SELECT next_row FROM search_copies WHERE copy = c.id AND index_id = ?1), 0))";
}

std::string InsertInto(const SearchIndex& index, std::string_view command) {
  const size_t columns = index.definition.Columns().size();
  return fmt::format("INSERT INTO {0}({0}, rowid, {1}) VALUES ({2}, {3})", index.table(),
                     index.definition.ColumnList(), command, Parameters(1, 1 + columns));
}

}  // namespace

const char* const Indexes::kSchema = R"(
CREATE TABLE IF NOT EXISTS search_indexes(
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  state INTEGER NOT NULL,
  definition BLOB NOT NULL,
  next_doc INTEGER NOT NULL DEFAULT 0,
  damage TEXT NOT NULL DEFAULT '',
  has_residue INTEGER NOT NULL DEFAULT 0,
  skipped_copies INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS search_copies(
  copy INTEGER NOT NULL,
  index_id INTEGER NOT NULL,
  next_row INTEGER NOT NULL,
  PRIMARY KEY (copy, index_id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS search_spans(
  index_id INTEGER NOT NULL,
  first_doc INTEGER NOT NULL,
  copy INTEGER NOT NULL,
  table_number INTEGER NOT NULL,
  first_row INTEGER NOT NULL,
  row_count INTEGER NOT NULL,
  sources BLOB NOT NULL,
  PRIMARY KEY (index_id, first_doc)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS search_spans_by_copy ON search_spans(copy);
CREATE TABLE IF NOT EXISTS search_rebuild(
  id INTEGER PRIMARY KEY CHECK (id = 1),
  epoch INTEGER NOT NULL,
  index_id INTEGER NOT NULL,
  host TEXT NOT NULL,
  pid INTEGER NOT NULL,
  build TEXT NOT NULL,
  heartbeat_ms INTEGER NOT NULL,
  cursor INTEGER NOT NULL,
  snapshot INTEGER NOT NULL,
  error TEXT NOT NULL);
)";

std::string SearchIndex::table() const { return fmt::format("search_text_{}", Raw(id)); }

std::string SearchIndex::InsertSql() const { return InsertInto(*this, "NULL"); }

std::string SearchIndex::DeleteSql() const { return InsertInto(*this, "'delete'"); }

absl::StatusOr<std::vector<SearchIndex>> Indexes::All() {
  return db_.Sql(kSelectIndexes).All(ReadIndex);
}

absl::StatusOr<std::optional<SearchIndex>> Indexes::Find(IndexState state) {
  return db_.Sql(std::string(kSelectIndexes) + "WHERE state = ?", state).First(ReadIndex);
}

absl::StatusOr<SearchIndex> Indexes::Create(IndexState state, const IndexDefinition& definition) {
  ASSIGN_OR_RETURN(
      const int64_t id,
      db_.Sql("INSERT INTO search_indexes(state, definition) VALUES (?, ?) RETURNING id", state,
              EncodeDefinition(definition))
          .Int());
  SearchIndex index{.id = IndexId{id}, .state = state, .definition = definition};
  if (index.has_table()) {
    RETURN_IF_ERROR(definition.CreateTable(db_, index.table(), kContentless));
    // A batch then makes one segment, where FTS5's default of 1 MiB would make several to merge.
    RETURN_IF_ERROR(db_.Script(
        fmt::format("INSERT INTO {0}({0}, rank) VALUES ('hashsize', 16777216)", index.table())));
  }
  return index;
}

absl::Status Indexes::Update(const SearchIndex& index) {
  return db_
      .Sql(R"(UPDATE search_indexes SET state = ?, next_doc = ?, damage = ?, has_residue = ?,
                skipped_copies = ? WHERE id = ?)",
           index.state, index.next_doc, index.damage, index.has_residue, index.skipped_copies,
           index.id)
      .Run();
}

absl::Status Indexes::Drop(const SearchIndex& index) {
  if (index.has_table()) {
    // DROP has to open the table, which reads its version and its structure record (id 10). So
    // those are first made an empty table's.
    RETURN_IF_ERROR(db_.Script(fmt::format(R"(
      CREATE TABLE IF NOT EXISTS {0}_data(id INTEGER PRIMARY KEY, block BLOB);
      CREATE TABLE IF NOT EXISTS {0}_config(k PRIMARY KEY, v) WITHOUT ROWID;
      REPLACE INTO {0}_data VALUES (10, zeroblob(7));
      REPLACE INTO {0}_config VALUES ('version', 4);
      DROP TABLE IF EXISTS {0};
      DROP TABLE IF EXISTS {0}_data;
      DROP TABLE IF EXISTS {0}_config;)",
                                           index.table())));
  }
  RETURN_IF_ERROR(db_.Sql("DELETE FROM search_spans WHERE index_id = ?", index.id).Run());
  RETURN_IF_ERROR(db_.Sql("DELETE FROM search_copies WHERE index_id = ?", index.id).Run());
  return db_.Sql("DELETE FROM search_indexes WHERE id = ?", index.id).Run();
}

absl::StatusOr<int64_t> Indexes::NextRow(IndexId index, CopyId copy) {
  return db_.Sql("SELECT next_row FROM search_copies WHERE copy = ? AND index_id = ?", copy, index)
      .Int();
}

absl::Status Indexes::SetNextRow(IndexId index, CopyId copy, int64_t row) {
  return db_.Sql("REPLACE INTO search_copies VALUES (?, ?, ?)", copy, index, row).Run();
}

absl::Status Indexes::Forget(CopyId copy) {
  RETURN_IF_ERROR(
      db_.Sql(R"(UPDATE search_indexes SET skipped_copies = skipped_copies - 1 WHERE id IN (
                               SELECT index_id FROM search_copies WHERE copy = ? AND next_row = ?))",
              copy, kSkipped)
          .Run());
  return db_.Sql("DELETE FROM search_copies WHERE copy = ?", copy).Run();
}

absl::StatusOr<std::vector<CopyId>> Indexes::Pending(IndexId index, CopyId after, int64_t limit) {
  return db_.Sql("SELECT id " + FromPending() + " ORDER BY id LIMIT ?3", index, after, limit)
      .All([](const Row& row) { return row.As<CopyId>(0); });
}

absl::StatusOr<int64_t> Indexes::CountPending(IndexId index, CopyId after) {
  return db_.Sql("SELECT count(*) " + FromPending(), index, after).Int();
}

absl::StatusOr<int64_t> Indexes::CountNeeded() {
  return db_.Sql("SELECT count(*) " + FromNeeded()).Int();
}

absl::Status Indexes::AddSpan(IndexId index, const DocSpan& span) {
  Tuple sources;
  for (const int64_t source : span.sources) {
    sources.Append(Value::Integer(source));
  }
  return db_
      .Sql("INSERT INTO search_spans VALUES (?, ?, ?, ?, ?, ?, ?)", index, span.first_doc,
           span.copy, span.table, span.first_row, span.row_count, sources)
      .Run();
}

absl::Status Indexes::RemoveSpan(IndexId index, const DocSpan& span) {
  return db_
      .Sql("DELETE FROM search_spans WHERE index_id = ? AND first_doc = ?", index, span.first_doc)
      .Run();
}

absl::StatusOr<std::vector<DocSpan>> Indexes::SpansOf(IndexId index, CopyId copy, int64_t limit) {
  return db_
      .Sql(std::string(kSelectSpans) + R"(INDEXED BY search_spans_by_copy
             WHERE copy = ? AND index_id = ? ORDER BY first_doc LIMIT ?)",
           copy, index, limit)
      .All(ReadSpan);
}

absl::StatusOr<std::optional<DocSpan>> Indexes::SpanHolding(IndexId index, int64_t doc) {
  ASSIGN_OR_RETURN(
      std::optional<DocSpan> span,
      db_.Sql(std::string(kSelectSpans) +
                  "WHERE index_id = ? AND first_doc <= ? ORDER BY first_doc DESC LIMIT 1",
              index, doc)
          .First(ReadSpan));
  if (span && doc >= span->first_doc + span->row_count) {
    span.reset();
  }
  return span;
}

bool IsIndexDamage(const absl::Status& status) {
  // FTS5 reports a table that it cannot open as a plain error, and a clash in one as a constraint.
  return Is(status, Reason::kDamaged) || Is(status, Reason::kInternal) ||
         Is(status, Reason::kAlreadyExists) || Is(status, Reason::kConstraintFailed);
}

}  // namespace coldshard

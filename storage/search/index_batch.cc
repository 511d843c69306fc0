#include "storage/search/index_batch.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "storage/storage_options.h"

namespace coldshard {
namespace {

// These bound FTS5's memory, and how long a move waits for the shard.
constexpr int64_t kMostBatchBytes = 8 * kMiB;
constexpr absl::Duration kLongestBatch = absl::Milliseconds(500);

}  // namespace

IndexBatch::IndexBatch(Database& db, const ProjectSpec& spec, SearchIndex index,
                       const BatchLimits& limits)
    : db_(db),
      spec_(spec),
      index_(std::move(index)),
      limits_{limits.rows, std::min(limits.deadline, absl::Now() + kLongestBatch)},
      insert_(index_.InsertSql()),
      replay_(db) {}

bool IndexBatch::IsFull() const {
  return rows_ > 0 &&
         (rows_ >= limits_.rows || bytes_ >= kMostBatchBytes || absl::Now() >= limits_.deadline);
}

absl::Status IndexBatch::Blame(const Manifest& copy, const absl::Status& status) {
  copy_is_damaged_ = Is(status, Reason::kDamaged);
  return Annotate(status, fmt::format("copy {} of session {}", Raw(copy.id), copy.key.ToString()));
}

absl::StatusOr<bool> IndexBatch::Add(CopyId id) {
  copy_is_damaged_ = false;
  ASSIGN_OR_RETURN(const std::optional<Manifest> copy, Copies(db_).Find(id));
  ASSIGN_OR_RETURN(int64_t row, Indexes(db_).NextRow(index_.id, id));
  if (!copy || copy->state == CopyState::kCopying || row >= copy->stats.rows) {
    return true;
  }
  const absl::StatusOr<Layout> layout = DecodeLayout(copy->layout);
  if (!layout.ok()) {
    return Blame(*copy, layout.status());
  }
  const std::vector<IndexDefinition::Table>& searched = index_.definition.tables;
  ByteReader table_rows(copy->table_rows.bytes());
  int64_t end_row = 0;
  for (const TableLayout& sealed : *layout) {
    end_row += ReadValue(table_rows).integer;
    const IndexDefinition::Table* table = FindSearched(index_.definition, spec_, sealed);
    while (table != nullptr && row < end_row) {
      if (IsFull()) {
        next_rows_.emplace_back(id, row);
        return false;
      }
      ASSIGN_OR_RETURN(row, AddSpan(*copy,
                                    {index_.next_doc, id, table - searched.data(), row, 0,
                                     FindSources(index_.definition, *table, sealed, spec_)},
                                    end_row));
    }
    row = std::max(row, end_row);
  }
  if (row != copy->stats.rows) {
    return Blame(*copy, Error(Reason::kDamaged, "its manifest miscounts its tables' rows"));
  }
  next_rows_.emplace_back(id, row);
  return true;
}

absl::StatusOr<int64_t> IndexBatch::AddSpan(const Manifest& copy, DocSpan span, int64_t end_row) {
  const auto chunk = replay_.ChunkAt(copy, span.first_row);
  if (!chunk.ok()) {
    return Blame(copy, chunk.status());
  }
  end_row = std::min(end_row, (*chunk)->end_row);
  int64_t row = span.first_row;
  for (; row < end_row && (row == span.first_row || !IsFull()); ++row, ++rows_) {
    const std::vector<Value> text = PickText(RowIn(**chunk, row).content, span.sources);
    RETURN_IF_ERROR(db_.Sql(insert_, index_.next_doc++, text).Run());
    for (const Value& value : text) {
      bytes_ += std::ssize(value.bytes);
    }
  }
  span.row_count = row - span.first_row;
  spans_.push_back(std::move(span));
  return row;
}

void IndexBatch::Skip(CopyId id) {
  copy_is_damaged_ = false;
  next_rows_.emplace_back(id, Indexes::kSkipped);
  ++index_.skipped_copies;
}

absl::Status IndexBatch::Finish() {
  Indexes indexes(db_);
  for (const DocSpan& span : spans_) {
    RETURN_IF_ERROR(indexes.AddSpan(index_.id, span));
  }
  for (const auto& [copy, row] : next_rows_) {
    RETURN_IF_ERROR(indexes.SetNextRow(index_.id, copy, row));
  }
  return indexes.Update(index_);
}

}  // namespace coldshard

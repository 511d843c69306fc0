// Adding copies to an index, a bounded amount to a transaction.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "storage/search/batch_limits.h"
#include "storage/search/indexes.h"
#include "storage/search/replay.h"

namespace coldshard {

// For use inside one write transaction. It reads only the chunks that hold searched tables.
// Whatever the limits, it gets through at least one row.
class IndexBatch {
 public:
  IndexBatch(Database& db, const ProjectSpec& spec, SearchIndex index, const BatchLimits& limits);

  // Goes on from where the index stands in this copy. False if the batch filled before its end.
  // DAMAGED, naming the copy, if a chunk is; the batch may then go on with Skip.
  absl::StatusOr<bool> Add(CopyId id);

  // Leaves the rest of a copy out of the index for good.
  void Skip(CopyId id);

  // Records what was added. Call it last.
  absl::Status Finish();

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

  // Whether the last failure was a copy's, and not the index's.
  bool copy_is_damaged() const { return copy_is_damaged_; }

 private:
  bool IsFull() const;
  // Adds rows from span.first_row on, up to the end of their chunk, of the batch, or `end_row`.
  absl::StatusOr<int64_t> AddSpan(const Manifest& copy, DocSpan span, int64_t end_row);
  absl::Status Blame(const Manifest& copy, const absl::Status& status);

  Database& db_;
  const ProjectSpec& spec_;
  SearchIndex index_;
  const BatchLimits limits_;
  const std::string insert_;
  Replay replay_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  bool copy_is_damaged_ = false;
  // Written last: another statement's savepoint would make FTS5 flush a small segment.
  std::vector<DocSpan> spans_;
  std::vector<std::pair<CopyId, int64_t>> next_rows_;
};

}  // namespace coldshard

// Rows of one session and table, in row order, from one tier. A read merges the two tiers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/codec/tuple.h"
#include "storage/storage_options.h"

namespace coldshard {

struct PageRow {
  Tuple key;             // Its row key, which orders it.
  std::string content;   // A tuple, under today's columns.
  int64_t in_copy = -1;  // Its number in the copy, if it is from there.
};

// A tier gives rows until it has `rows` of them, or until they pass kPageBytes and number at least
// three: one to resume from, one to return, and one to show that there are more.
struct PageRange {
  Tuple from;  // A row key, inclusive. Empty for the first row in that direction.
  bool backwards = false;
  size_t rows = 0;

  static constexpr size_t kPageBytes = kMiB;
};

class PageRows {
 public:
  explicit PageRows(const PageRange& range) : limit_(range.rows) {}

  void Add(PageRow row) {
    bytes_ += row.content.size();
    rows_.push_back(std::move(row));
  }

  // If so, the tier may have more.
  bool full() const {
    return rows_.size() >= limit_ || (bytes_ >= PageRange::kPageBytes && rows_.size() >= 3);
  }
  size_t room() const { return full() ? 0 : limit_ - rows_.size(); }

  std::vector<PageRow>& rows() { return rows_; }

 private:
  size_t limit_;
  size_t bytes_ = 0;
  std::vector<PageRow> rows_;
};

}  // namespace coldshard

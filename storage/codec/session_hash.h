// The hash that proves a copy equal to its source (docs/formats.md).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/codec/layout.h"
#include "storage/codec/row_run.h"
#include "storage/codec/sha256.h"

namespace coldshard {

struct SessionDigest {
  std::string hash;
  int64_t rows = 0;
  int64_t bytes = 0;
  std::vector<int64_t> table_rows;  // By position in the layout.
};

// The result depends on the rows and their order, and not on how they are split into runs.
class SessionHasher {
 public:
  // `layout` must outlive the hasher.
  explicit SessionHasher(const Layout& layout);

  void Add(const RowRun& run);

  int64_t rows() const { return digest_.rows; }

  // Call once.
  SessionDigest Finish();

 private:
  const Layout* layout_;
  const TableLayout* current_table_ = nullptr;
  Sha256 sha_;
  SessionDigest digest_;
};

}  // namespace coldshard

// Pages through the rows that name one session or parent, in the order of the index that finds
// them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// Every statement seeks, so a late page costs what an early one does. A row-value comparison would
// stop at the first NULL, and a chain of ORs would not seek; so the rest of the index after a
// cursor (a, b) is read as `a IS ? AND b > ?`, and then as `a > ?`.
class IndexScan {
 public:
  explicit IndexScan(const MovedTable& table);

  // Visits the row keys of up to `limit` rows that name `owner`, after `cursor`, which it advances.
  // An empty cursor is the start. Returns how many; fewer than `limit` means the end.
  absl::StatusOr<int64_t> NextPage(
      Database& db, const Tuple& owner, Tuple& cursor, int64_t limit,
      absl::FunctionRef<absl::Status(std::string_view row_key)> visit) const;

  // The statements that continue after `cursor`, in order. Their parameters are the owner's key,
  // the limit, and the cursor.
  std::vector<std::string> StatementsAfter(const Tuple& cursor) const;

 private:
  std::string Statement(size_t level, const std::string& range) const;
  std::string CursorValue(size_t level) const;

  const TableInfo* table_;
  size_t owner_columns_;
  size_t row_key_columns_;
  std::vector<IndexColumn> order_;  // What orders the index entries of one owner. Unique.
  std::string select_;
  std::string first_page_;
};

}  // namespace coldshard

// The rows of one table of a copy, as the feed shows them today.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/feed/copies.h"
#include "storage/feed/plan.h"
#include "storage/sessions/row_upgrader.h"

namespace coldshard {

// Not thread-safe. `content` and `side` are a row of the copy.
class SealedTable {
 public:
  SealedTable(TableLayout sealed, const RootSchema& schema, const FeedKind& kind);
  SealedTable(const SealedTable&) = delete;
  SealedTable& operator=(const SealedTable&) = delete;
  ~SealedTable() = default;

  const TableLayout& sealed() const { return sealed_; }
  const FeedKind& kind() const { return kind_; }

  // Under today's columns. SCHEMA_MISMATCH if it has no such form.
  absl::StatusOr<std::string> Upgrade(std::string_view content);

  absl::StatusOr<std::string> KeyOf(std::string_view content);

  // The value of today's column at `position`; NULL if that has been added since.
  Value Get(std::string_view content, size_t position) const;

  // NULL if it had none.
  Value RowidOf(std::string_view side) const;

  // `row` is its number in the copy. 0 if it has none.
  int64_t RevisionOf(const FeedCopy& copy, int64_t row, std::string_view side) const;

 private:
  const TableLayout sealed_;
  const FeedKind& kind_;
  const Projection projection_;
  const bool is_current_;
  std::vector<size_t> key_sources_;  // Empty if the key's columns have changed.
  std::unique_ptr<RowUpgrader> upgrader_;
};

// Makes one SealedTable for each layout that it is asked about.
class SealedTables {
 public:
  // `schema` must outlive it.
  explicit SealedTables(const RootSchema& schema) : schema_(schema) {}

  // Null if the table no longer moves.
  SealedTable* Find(const TableLayout& sealed);

 private:
  const RootSchema& schema_;
  std::deque<SealedTable> tables_;
};

// The encoded values at `positions` of an encoded tuple.
std::string PickEncoded(std::string_view tuple, const std::vector<size_t>& positions);

}  // namespace coldshard

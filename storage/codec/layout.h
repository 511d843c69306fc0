// The tables and columns that a copy's rows had when it was made.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace coldshard {

// The numbers are part of the stored format.
enum class Affinity : uint8_t { kNone = 0, kText = 1, kNumeric = 2, kInteger = 3, kReal = 4 };

struct ColumnLayout {
  std::string name;
  Affinity affinity = Affinity::kNone;
  bool generated = false;

  bool operator==(const ColumnLayout&) const = default;
};

// Side columns travel with a row but are not its content, so they stay outside the hash.
// The row's rowid, in a table that has one. Always the first side column.
inline constexpr std::string_view kRowidSide = "rowid";
// Followed by a full-text table's name: 1 if that table does not index the row.
inline constexpr std::string_view kUnindexedSidePrefix = "unindexed:";

struct TableLayout {
  std::string name;
  std::vector<ColumnLayout> columns;
  std::vector<std::string> side_columns;

  bool has_rowid() const { return !side_columns.empty() && side_columns[0] == kRowidSide; }

  bool operator==(const TableLayout&) const = default;
};

// Parents come before their children.
using Layout = std::vector<TableLayout>;

std::string EncodeLayout(const Layout& layout);

// DAMAGED if malformed; NEWER_FORMAT if a later release wrote it.
absl::StatusOr<Layout> DecodeLayout(std::string_view bytes);

}  // namespace coldshard

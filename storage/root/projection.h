// How the rows of a copy map onto a table whose columns may have changed since.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/codec/layout.h"
#include "storage/codec/tuple.h"
#include "storage/root/markers.h"
#include "storage/root/schema.h"

namespace coldshard {

// The table that today holds the rows of `sealed`. SCHEMA_MISMATCH if it no longer moves.
absl::StatusOr<const MovedTable*> FindTodaysTable(const RootSchema& schema,
                                                  const TableLayout& sealed);

// The same refusal, for any table in which `marker` counts rows.
absl::Status CheckTablesStillMove(const RootSchema& schema, const Marker& marker);

class Projection {
 public:
  // Both must outlive it.
  Projection(const TableLayout& sealed, const MovedTable& today);

  // Where today's column at `position` is in the copy. Nothing if it has been added since.
  std::optional<size_t> source(size_t position) const { return sources_[position]; }

  // Today's columns that take a value from the copy, and are not generated.
  const std::vector<size_t>& inserted_columns() const { return inserted_columns_; }

  // Makes a constraint that an archived row fails into SCHEMA_MISMATCH. Other statuses pass.
  absl::Status Explain(const absl::Status& insert) const;

  // Whether today's column would store that value unchanged.
  bool keeps_value(size_t position) const;

  // SCHEMA_MISMATCH, naming the column, if `row` has a value with nowhere to go.
  absl::Status CheckNothingIsDropped(const std::vector<Value>& row) const;

 private:
  const TableLayout& sealed_;
  const MovedTable& today_;
  std::vector<std::optional<size_t>> sources_;
  std::vector<size_t> inserted_columns_;
  std::vector<size_t> homeless_;
};

}  // namespace coldshard

// Finding the column that says when something happened, and how it spells the time.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "storage/root/catalog.h"

namespace coldshard::init {

enum class Moment {
  kEnd,       // ended_at, finish_time
  kUpdate,    // updated_at, last_active
  kCreation,  // created_at, timestamp, or an id that holds its time
};

struct TimeColumn {
  std::string name;
  // Unix milliseconds, from a row of the table. A value that is not a plausible time in one of the
  // formats seen, such as a placeholder of 0, gives NULL and so keeps its session in the root.
  // Empty if the column's values are in no known format.
  std::string sql;
  std::string formats;  // For people: "ISO text or Unix seconds".
};

// The first column of `table` that is named for `moment`. Formats come from a sample of its values.
absl::StatusOr<std::optional<TimeColumn>> FindTimeColumn(Database& db, const TableInfo& table,
                                                         Moment moment);

}  // namespace coldshard::init

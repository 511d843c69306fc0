#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/root/projection.h"
#include "storage/sql/database.h"

namespace coldshard {

// Shows a copy's rows as a restore would make them: with the defaults, generated values and
// affinities of today's table. It has SQLite work those out, in an empty twin of the table.
class RowUpgrader {
 public:
  // Both must outlive it.
  static absl::StatusOr<std::unique_ptr<RowUpgrader>> Make(const TableLayout& sealed,
                                                           const MovedTable& today);

  // SCHEMA_MISMATCH if a value would be dropped, or today's table would refuse the row.
  absl::StatusOr<std::string> Upgrade(std::string_view content);

 private:
  RowUpgrader(const TableLayout& sealed, const MovedTable& today, std::unique_ptr<Database> twin);

  const Projection projection_;
  const std::unique_ptr<Database> twin_;
  const std::string table_;
  std::string insert_;
  std::vector<size_t> sources_;
  size_t unassigned_id_ =
      SIZE_MAX;  // A new INTEGER PRIMARY KEY reads as NULL until a restore fills it.
};

}  // namespace coldshard

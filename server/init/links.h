// Which tables refer to which: by a foreign key, or else by their columns' names.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/root/catalog.h"

namespace coldshard::init {

struct Link {
  const TableInfo* child;
  const TableInfo* parent;
  std::vector<std::string> columns;
  std::vector<std::string> parent_columns;  // A unique key of the parent.
  bool declared = false;                    // By a foreign key.
  bool outlives_parent = false;             // ON DELETE SET NULL or SET DEFAULT.
};

// Links between different tables. One that rests on names alone must also hold for most of a sample
// of the child's rows.
absl::StatusOr<std::vector<Link>> FindLinks(Database& db, const std::vector<TableInfo>& tables);

}  // namespace coldshard::init

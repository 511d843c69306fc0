// Guessing a project's description from its database. Every guess carries its reason.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/project_spec.h"
#include "storage/sql/database.h"

namespace coldshard::init {

struct MovedTable {
  TableSpec spec;
  std::string why;
};

struct LeftOutTable {
  std::string name;
  std::string why;
};

struct Draft {
  std::string anchor;  // Empty if no table has one row a session.
  std::vector<std::string> key;
  std::string sessions_why;

  // The value of `finished_at_ms`; with no anchor, of `query`. Empty if it cannot be told.
  std::string finished_sql;
  std::string finished_why;

  std::vector<MovedTable> tables;  // Never empty. Parents come first.
  std::vector<LeftOutTable> left_out;
};

// Only reads `db`. `anchor` is the user's choice, or empty for a guess.
// BAD_REQUEST: it cannot tell what a session is, and the remedy says how to tell it.
absl::StatusOr<Draft> DraftProject(Database& db, std::string_view anchor);

}  // namespace coldshard::init

// An application's trigger, taken apart so that part of it can run as a TEMP trigger.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace coldshard {

// The views point into the trigger's SQL.
struct TriggerText {
  struct Statement {
    std::string_view sql;  // With its semicolon.
    std::string target;    // The table that it writes to. Empty for a SELECT.
  };

  bool on_insert = false;
  bool on_delete = false;
  std::string_view heading;    // From after its name up to WHEN or BEGIN.
  std::string_view condition;  // What follows WHEN. May be empty.
  std::vector<Statement> statements;
};

// `sql` is from sqlite_schema, so SQLite has found it valid.
TriggerText ParseTrigger(std::string_view sql);

// For "INSERT INTO t(..., rowid, ...) VALUES (..., old.column, ...)": that column. Otherwise empty.
std::string RowidSource(std::string_view insert);

// Whether `sql` has a word or quoted name that equals `name`, ignoring case.
bool Mentions(std::string_view sql, std::string_view name);

}  // namespace coldshard

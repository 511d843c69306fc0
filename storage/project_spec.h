// What the config says about one application database. Names are as the user typed them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace coldshard {

struct SessionsSpec {
  // Either `table` and `finished_at_ms`, or `query`.
  std::string table;
  std::string finished_at_ms;  // A SQL expression over `table`. NULL keeps a session in the root.
  std::string query;           // Yields the key columns and `finished_at_ms`, a row a session.
  std::vector<std::string> key;
};

struct TableSpec {
  std::string name;
  // Either `session_key`, or `parent` and `parent_key`.
  std::vector<std::string> session_key;
  std::string parent;
  std::map<std::string, std::string> parent_key;  // Own column to the parent's column.

  std::vector<std::string> search;

  // How copies made under an older schema map onto today's.
  std::vector<std::string> renamed_from;               // The table's earlier names.
  std::map<std::string, std::string> renamed_columns;  // Old name to today's name.
  std::vector<std::string> dropped_columns;            // A restore may discard these.
};

struct FeedSpec {
  bool enabled = false;
  // The longest that a tombstone or an event waits for a consumer.
  absl::Duration retention = absl::Hours(7 * 24);
};

struct ProjectSpec {
  std::string name;
  std::filesystem::path root;  // Absolute.
  SessionsSpec sessions;
  std::vector<TableSpec> tables;
  // Application triggers that should also fire when rows are purged or restored.
  std::vector<std::string> fire_triggers;
  std::string search_tokenizer = "unicode61";  // FTS5's `tokenize` option.
  FeedSpec feed;
};

}  // namespace coldshard

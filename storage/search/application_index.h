// When the application's own FTS5 table can stand in for reading a table's text.
#pragma once

#include <optional>
#include <string>

#include "storage/root/root_connection.h"
#include "storage/search/definition.h"

namespace coldshard {

struct ApplicationIndex {
  const FullTextIndex* index = nullptr;
  std::string query;      // Kept to the searched columns.
  bool complete = false;  // Whether it has every row of the table.
};

// Inside a snapshot. An external-content FTS5 table on `table` that would answer `query` just as a
// shard does, for the rows that it lists: it has the same tokenizer, keeps positions, and indexes
// every searched column and every column that the query names.
absl::StatusOr<std::optional<ApplicationIndex>> FindApplicationIndex(RootConnection& root,
                                                                     const MovedTable& table,
                                                                     const std::string& tokenizer,
                                                                     const std::string& query);

}  // namespace coldshard

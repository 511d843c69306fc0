// A set of one table's rows, kept in a TEMP table, which SQLite sorts and spills to disk.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// A connection has one set for each moved table and for the anchor; this is a handle to it.
class KeySet {
 public:
  // Outside any transaction, once for each connection.
  static absl::Status CreateTables(Database& db, const RootSchema& schema);

  KeySet(Database& db, const MovedTable& table);

  absl::Status Clear();
  // `row_key` is an encoded tuple of the table's row key. It is in the set after the next Flush.
  absl::Status Add(std::string_view row_key);
  absl::Status Flush();

  // SQL: adds the rows, as `t`, that `from` ("FROM ... WHERE ...") finds.
  std::string AddAll(std::string_view from) const;

  // SQL: whether the row `alias` is in the set.
  std::string Contains(std::string_view alias) const;

  // SQL: "FROM ... LIMIT" for the rows, as `t`, that pass `test`, in row order. The page size is
  // the parameter `first`; if `resuming`, the row key to start after follows it.
  std::string Page(std::string_view test, size_t first, bool resuming) const;

 private:
  absl::Status InsertPending();

  Database& db_;
  const MovedTable& table_;
  std::string name_;
  std::map<size_t, std::string> inserts_;  // By their number of keys.
  std::vector<int64_t> rowids_;
  std::string pending_;  // Tuples, end to end.
  size_t pending_keys_ = 0;
};

}  // namespace coldshard

// A caller's changes to one session, applied as the application's own would be.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "storage/root/root_connection.h"

namespace coldshard {

// The numbers are those of the API.
enum class Operation { kInsert = 1, kUpsert = 2, kUpdate = 3, kDelete = 4 };

// By column name. Each tuple holds one value.
using ColumnValues = std::map<std::string, Tuple>;

struct Mutation {
  Operation operation = Operation::kInsert;
  std::string table;
  ColumnValues values;
  ColumnValues where;
};

// Each runs inside a transaction, on a session that is in the root, and returns the rows changed.
// They keep in step the full-text tables that the application maintains by hand.

// BAD_REQUEST for an unknown name, or a row that would belong to another session.
// With `only_check`, it stops once it has found the mutation well formed.
absl::StatusOr<int64_t> ApplyMutation(RootConnection& root, const SessionKey& key,
                                      const Mutation& mutation, bool only_check);

absl::StatusOr<int64_t> DeleteSession(RootConnection& root, const SessionKey& key);

}  // namespace coldshard

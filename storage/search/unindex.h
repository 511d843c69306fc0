// Taking a copy out of a shard's search indexes.
#pragma once

#include "storage/ids.h"
#include "storage/sql/database.h"

namespace coldshard {

// Inside a write transaction, while the copy still has its chunks and is no longer sealed: removes
// a bounded part of its entries from every index generation. True once none is left.
//
// Entries that damage keeps it from removing are never found again, and ShardIndex::Rewrite gets
// rid of their bytes.
absl::StatusOr<bool> UnindexSome(Database& db, CopyId id);

}  // namespace coldshard

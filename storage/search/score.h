// How well a row matches a query.
//
// A score depends on the row and the query alone, with none of bm25's statistics of the whole
// index. So it is the same in the root and on any shard, and a move never reorders the pages of a
// search.
#pragma once

#include "storage/sql/database.h"

namespace coldshard {

// Gives the connection `coldshard_score(FTS5_TABLE)`, a positive integer, unless it has it. Each
// phrase of the query that occurs n times adds 1,000,000 n / (n + 1); an early first match adds up
// to 999.
absl::Status DefineScore(Database& db);

}  // namespace coldshard

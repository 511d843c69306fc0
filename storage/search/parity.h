// Proof that an index finds what its copies hold.
#pragma once

#include "storage/search/indexes.h"

namespace coldshard {

// Inside a transaction. Replays runs of rows from across the index into a scratch table, and asks
// both for words and phrases from those rows. DAMAGED unless they find the same rows, with the same
// scores. Counting would prove nothing: a contentless table cannot be counted, and an empty index
// with full bookkeeping would pass.
absl::Status CheckParity(Database& db, const SearchIndex& index);

}  // namespace coldshard

// Keeps in step the external-content FTS5 tables that the application maintains by hand.
#pragma once

#include "storage/root/key_set.h"
#include "storage/root/schema.h"

namespace coldshard {

// Call just before the rows in `keys` are deleted, or else updated.
absl::Status RemoveFromIndexes(Database& db, const MovedTable& table, const KeySet& keys,
                               bool updating = false);

// Indexes the rows in `keys`, which have just been inserted.
absl::Status AddToIndex(Database& db, const MovedTable& table, const FullTextIndex& index,
                        const KeySet& keys);

}  // namespace coldshard

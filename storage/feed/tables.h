// The feed's tables in a root (docs/feed.md). They exist only while the feed is on.
#pragma once

#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// Whether the root has all of them, or with the feed off none.
bool HasFeedTables(const RootSchema& schema);

// Whether they also have every column, which those that an earlier release made do not.
bool FeedTablesAreIntact(const RootSchema& schema);

// Inside the write transaction that repairs the root's triggers: makes that so, and arranges for
// whatever a missing trigger let past to be found again.
absl::Status InstallFeedTables(Database& db, const RootSchema& schema);

// Empties them all.
absl::Status ClearFeedTables(Database& db);

}  // namespace coldshard

// Turns captured writes, and tables and copies that are due to be stamped, into revisions.
#pragma once

#include "storage/feed/writer.h"
#include "storage/root/root_file.h"

namespace coldshard {

// Whether CompactFeed has anything to do.
absl::StatusOr<bool> NeedsCompaction(RootConnection& root);

// In paced batches, until nothing is left or `deadline` passes. Takes no write lock if there is
// nothing to do, and does nothing if the feed is off. The root must have been claimed.
absl::Status CompactFeed(RootFile& file, const Binding& binding, const Progress& progress,
                         absl::Time deadline = absl::InfiniteFuture());

// Empties the log. A logged key whose row is not in the root gets a tombstone, so this comes before
// a move takes any row out.
absl::Status DrainLog(FeedWriter& feed);

}  // namespace coldshard

// The triggers that append the key of each row that anyone writes to `coldshard_feed_log`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/feed/plan.h"

namespace coldshard {

// A trigger of this prefix logs a write. If one was missing, any row of its table may have changed.
inline constexpr std::string_view kCapturePrefix = "coldshard_feed_after_";
// One of this prefix logs the rows that a REPLACE may be about to remove, which fires no delete
// trigger. If one was missing, rows may have gone, but none has changed.
inline constexpr std::string_view kProbePrefix = "coldshard_feed_before_";

// Their text is what SQLite will store.
absl::StatusOr<std::vector<SchemaObject>> WriteCaptureTriggers(Database& db,
                                                               const RootSchema& schema,
                                                               const std::vector<FeedKind>& kinds);

}  // namespace coldshard

// A consumer's place in a feed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace coldshard {

class Database;
struct FeedState;

struct FeedCursor {
  std::string epoch;
  int64_t position = 0;  // Every change up to this revision has been delivered.
  int64_t began_at = 0;  // The head at its first page.
  // The head at its last page, and the run that gave that out: the history it has been reading.
  int64_t seen_head = 0;
  std::string seen_run;
  std::vector<std::string> kinds;  // As NormalizeKinds gives them. Empty: all, new ones too.

  // It has no use for tombstones up to here. It never saw a row deleted before it began.
  int64_t done_through() const { return std::max(position, began_at); }
};

// Sorted and in lower case, with no repeats.
std::vector<std::string> NormalizeKinds(std::vector<std::string> kinds);

std::string EncodeCursor(const FeedCursor& cursor);

// BAD_PAGE_TOKEN if it is no cursor.
absl::StatusOr<FeedCursor> DecodeCursor(std::string_view token);

// BAD_REQUEST unless `cursor` is bound to `kinds`, which are normalized.
absl::Status CheckKinds(const FeedCursor& cursor, const std::vector<std::string>& kinds);

// RESYNC_REQUIRED unless reading on from `cursor` would miss nothing.
absl::Status CheckCursor(Database& db, const FeedState& state, const FeedCursor& cursor);

}  // namespace coldshard

// Where a root's feed stands.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/root/root_connection.h"

namespace coldshard {

struct FeedState {
  std::string epoch;
  int64_t head = 0;    // The last revision given out.
  int64_t pruned = 0;  // The last tombstone or event that has been pruned.
  int64_t schema_version = 0;
  int64_t floor = 0;  // Revisions up to this one are of earlier epochs.
};

// Nothing unless the root has the feed's tables, and they have been given an epoch.
absl::StatusOr<std::optional<FeedState>> ReadFeedState(RootConnection& root);

// Whether `state` describes today's tables, and every write is being captured.
bool IsCurrent(const std::optional<FeedState>& state, const RootConnection& root);

// Inside a write transaction: makes that so. A table that has joined or changed is scheduled to be
// stamped. One that has left, or has another key, starts a new epoch. It touches no row for a
// session: CompactFeed does that, in batches.
absl::StatusOr<FeedState> ReconcileFeed(RootConnection& root);

// Inside a write transaction: makes every consumer resync.
absl::Status EndEpoch(Database& db);

// The number under which each kind's keys are stored, by the kind's position. Needs IsCurrent.
absl::StatusOr<std::vector<int64_t>> ReadKindIds(RootConnection& root);

// A *run* is a stretch of revisions that one connection gave out with no break. A root that is put
// back from a backup gives the same revisions out again, but in another run.
absl::StatusOr<std::string> FindRun(Database& db, int64_t revision);

// Inside a write transaction on the mover: records that the head has risen from `from` to `to`.
absl::Status AdvanceHead(Database& db, int64_t from, int64_t to);

}  // namespace coldshard

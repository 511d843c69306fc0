// What the coordinator, which keeps the consumers, asks of a root's change feed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/store.h"

namespace coldshard {

struct FeedInfo {
  std::string epoch;  // Empty until the feed has started.
  int64_t head = 0;
  int64_t logged_writes = 0;  // Captured, but with no revision yet.
  // For each cursor asked about: OK, or why it cannot be read from.
  std::vector<absl::Status> cursors;
};

// Thread-safe.
class RootFeed {
 public:
  virtual ~RootFeed() = default;

  // Changes nothing.
  virtual absl::StatusOr<FeedInfo> Inspect(const Binding& binding,
                                           const std::vector<std::string>& cursors) = 0;

  // Upkeep of a claimed root, in short transactions and for a bounded time. Gives revisions to what
  // has none, and prunes the tombstones and events that all of `cursors` have passed, or that are
  // older than the retention limit.
  virtual absl::Status Tend(const Binding& binding, const std::vector<std::string>& cursors) = 0;

  // Adds the events of moves in which the root takes no part. Repeating it is harmless.
  virtual absl::Status AnnounceRehomes(const Binding& binding, const std::vector<Move>& moves) = 0;
};

}  // namespace coldshard

// The coordinator's part in a project's change feed: its consumers, and its upkeep.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/coordinator/project.h"
#include "storage/journal/consumers.h"

namespace coldshard {

struct ConsumerReport {
  Consumer consumer;
  std::vector<std::string> kinds;
  int64_t revision = 0;
  int64_t lag = 0;
  absl::Status status;  // Why it cannot go on from its commit, if that is so.
};

struct FeedReport {
  std::string epoch;
  int64_t head = 0;
  int64_t logged_writes = 0;
  std::vector<ConsumerReport> consumers;
};

// These fail with BAD_CONFIG if the project's feed is off.

// Before a read: starts capturing, if that has yet to happen. Returns the cursor to read from,
// which is `cursor`, or else the last that `consumer` committed, or else empty.
absl::StatusOr<std::string> OpenFeed(Project& project, const std::string& cursor,
                                     const std::string& consumer);

// See FeedService.
absl::Status CommitFeed(Project& project, const std::string& consumer, const std::string& cursor);

// Changes nothing.
absl::StatusOr<FeedReport> ReportOnFeed(Project& project);

// These do nothing if it is off.

// See RootFeed::Tend. A failure is logged, and must not keep sessions from moving.
void TendFeed(Project& project);

absl::Status AnnounceRehomes(Project& project, const std::vector<Migration>& published);

}  // namespace coldshard

// The exclusive right to build one of a shard's indexes, and how far its holder has got.
#pragma once

#include <cstdint>
#include <string>

#include "storage/search/indexes.h"

namespace coldshard {

// The shard's one row in `search_rebuild`. All zero before its first rebuild.
struct RebuildLease {
  LeaseEpoch epoch{};  // Rises each time it is taken.
  IndexId index{};     // What is being built, or caught up for a rollback. 0 once it is promoted.
  std::string host;
  int64_t pid = 0;
  std::string build;
  int64_t heartbeat_ms = 0;
  CopyId cursor{};    // In this pass, every copy up to it has been committed.
  CopyId snapshot{};  // The shard's newest copy when the work began.
  std::string error;  // What ended the last run, if it lived to say.

  // Makes this process the holder, under the next epoch.
  void Take();

  // Such as "host-a, pid 41, build 0.1.0, epoch 3".
  std::string Holder() const;
};

// Both inside a transaction. A write is also a heartbeat.
absl::StatusOr<RebuildLease> ReadLease(Database& db);
absl::Status WriteLease(Database& db, const RebuildLease& lease);

}  // namespace coldshard

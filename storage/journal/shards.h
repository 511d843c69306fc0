// What the journal remembers of a project's shards, beyond the config. Call these inside a
// transaction of the JournalDb.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "storage/journal/txn.h"

namespace coldshard {

// The numbers are stored in the journal.
enum class ShardState {
  kOpen = 0,
  kDraining = 1,  // Takes no new session.
  kRemoved = 2,
};

struct ShardRecord {
  // Set for a shard that was added at run time, and never changed. Empty: the coordinator's own.
  std::optional<std::string> node;
  ShardState state = ShardState::kOpen;
};

using ShardRecords = std::map<std::string, ShardRecord>;

// A shard of the config that has no record is open.
absl::StatusOr<ShardRecords> ReadShards(JournalTxn& db, const std::string& project);
absl::StatusOr<ShardState> ReadShardState(JournalTxn& db, const std::string& project,
                                          const std::string& shard);

// Leaves the node of a record that has one as it is.
absl::Status WriteShard(JournalTxn& db, const std::string& project, const std::string& shard,
                        const ShardRecord& record);

// Whether a session lives on it, or is moving to or from it.
absl::StatusOr<bool> IsShardInUse(JournalTxn& db, const std::string& project,
                                  const std::string& shard);

// Lets a shard that is not in use be claimed afresh.
absl::Status UnbindShard(JournalTxn& db, const std::string& project, const std::string& shard);

}  // namespace coldshard

// Rewriting what the journal says of one project's stores and sessions, and holding off deletion
// for a backup. Call these inside a transaction of the JournalDb.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "storage/journal/records.h"
#include "storage/journal/txn.h"

namespace coldshard {

// Closes the project's migrations, and makes ReadBinding refuse it until FinishRecovery. `run`
// takes the place of any earlier one. Returns the latest migration that the journal has given out.
absl::StatusOr<MigrationId> BeginRecovery(JournalTxn& db, const std::string& project,
                                          const std::string& run, int64_t now_ms);

// BeginRecovery, by no run, for every project that has a store: none works until it is recovered.
absl::Status DemandRecovery(JournalTxn& db, int64_t now_ms);

// Those that have sessions on a shard.
absl::StatusOr<std::vector<std::string>> ListArchivedProjects(JournalTxn& db);

// STALE_EPOCH if another run has begun since.
absl::Status RequireRecovery(JournalTxn& db, const std::string& project, const std::string& run);

// Makes `locations` the only ones with a generation in (after, last]. One whose generation the
// journal has already keeps its time of archiving.
absl::Status ReplaceLocations(JournalTxn& db, const std::string& project, Generation after,
                              Generation last, std::span<const Location> locations);

struct RecoveredStore {
  std::string store_id;
  int64_t revision = 0;
  ShardTotals totals;
};

// Binds the project to `stores` and no others, by shard name. Later migrations are above `highest`.
absl::Status FinishRecovery(JournalTxn& db, const std::string& project,
                            const std::map<std::string, RecoveredStore>& stores,
                            MigrationId highest);

// While a backup's hold lasts, no complete copy of the project may be deleted.
inline constexpr absl::Duration kHoldTime = absl::Minutes(2);

absl::Status PlaceHold(JournalTxn& db, const std::string& project, const std::string& backup,
                       int64_t now_ms);
// BUSY if it has run out in the meantime, or a recovery has ended it.
absl::Status RenewHold(JournalTxn& db, const std::string& project, const std::string& backup,
                       int64_t now_ms);
absl::Status LiftHold(JournalTxn& db, const std::string& project, const std::string& backup);
// BUSY.
absl::Status RequireNoHold(JournalTxn& db, const std::string& project, int64_t now_ms);

}  // namespace coldshard

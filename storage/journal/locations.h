// The journal's location table. Call these inside a transaction of the JournalDb.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/journal/records.h"
#include "storage/journal/txn.h"

namespace coldshard {

absl::StatusOr<std::optional<Location>> FindLocation(JournalTxn& db, const std::string& project,
                                                     const SessionKey& key);

// For each plan's session.
absl::StatusOr<std::vector<std::optional<Location>>> FindLocations(JournalTxn& db,
                                                                   const std::string& project,
                                                                   std::span<const MovePlan> plans);

// In the order of the keys' bytes.
absl::StatusOr<std::vector<Location>> ListLocations(JournalTxn& db, const std::string& project,
                                                    const SessionKey& after, int64_t limit);

// The same two, by generation.
absl::StatusOr<std::optional<Location>> FindLocation(JournalTxn& db, const std::string& project,
                                                     Generation generation);
absl::StatusOr<std::vector<Location>> ListLocations(JournalTxn& db, const std::string& project,
                                                    Generation after, int64_t limit);

// By shard name. Kept up to date by FlipLocation, so it costs nothing to read.
absl::StatusOr<std::map<std::string, ShardTotals>> ReadTotals(JournalTxn& db,
                                                              const std::string& project);

// Points the migration's session at its target.
absl::Status FlipLocation(JournalTxn& db, const Migration& migration, int64_t now_ms);

}  // namespace coldshard

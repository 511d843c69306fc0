// The journal's location table. Call these inside a transaction of the JournalDb.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/journal/records.h"
#include "storage/sql/database.h"

namespace coldshard {

absl::StatusOr<std::optional<Location>> FindLocation(Database& db, const std::string& project,
                                                     const SessionKey& key);

// In the order of the keys' bytes.
absl::StatusOr<std::vector<Location>> ListLocations(Database& db, const std::string& project,
                                                    const SessionKey& after, int64_t limit);

// The same two, by generation.
absl::StatusOr<std::optional<Location>> FindLocation(Database& db, const std::string& project,
                                                     Generation generation);
absl::StatusOr<std::vector<Location>> ListLocations(Database& db, const std::string& project,
                                                    Generation after, int64_t limit);

// By shard name. Kept up to date by FlipLocation, so it costs nothing to read.
absl::StatusOr<std::map<std::string, ShardTotals>> ReadTotals(Database& db,
                                                              const std::string& project);

// Points the migration's session at its target.
absl::Status FlipLocation(Database& db, const Migration& migration, int64_t now_ms);

}  // namespace coldshard

// The journal's migrations and their leases.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/journal/journal_db.h"
#include "storage/journal/records.h"

namespace coldshard {

// Thread-safe. OK means that the change survives power loss. A session has at most one open
// migration. Every change to one is a compare-and-swap on its state and its epoch.
class Migrations {
 public:
  // `owner` names this process in the leases that it takes.
  Migrations(JournalDb& db, std::string owner, absl::Duration lease_time);

  // For a process that knows that every owner whose name starts so is gone.
  absl::Status ReleaseEveryLease(const std::string& owner_prefix = "");

  // Opens and leases a migration for each plan, from wherever its session lives. For one plan:
  // LEASE_HELD if it has an open migration, LOCATION_CHANGED if it is not where such a move starts
  // or its target is not open. For all: FROZEN, unless they are restores.
  absl::StatusOr<std::vector<absl::StatusOr<Migration>>> Begin(const std::string& project,
                                                               std::span<const MovePlan> plans);

  // Takes each lease under a new epoch, and saves its `outcome` and `error` if it has an outcome.
  // LEASE_HELD while someone's lease is live; STALE_EPOCH if it is closed.
  absl::StatusOr<std::vector<absl::StatusOr<Migration>>> Acquire(
      std::span<const Migration> migrations);

  // Applies `event` to each, saving what its holder has changed, and updates it in place.
  // The location flips, in the same transaction, as it becomes published. STALE_EPOCH for one that
  // has been taken over.
  absl::StatusOr<std::vector<absl::Status>> Advance(std::span<Migration> migrations,
                                                    MigrationEvent event);

  // Each saves them as Advance does, in their present state. Release also gives up their leases.
  absl::StatusOr<std::vector<absl::Status>> Save(std::span<const Migration> migrations);
  absl::Status Release(std::span<const Migration> migrations);

  absl::Status Renew(std::span<const Lease> leases);

  // MIGRATION_NOT_FOUND.
  absl::StatusOr<Migration> Get(MigrationId id);
  absl::StatusOr<std::optional<Migration>> FindOpen(const std::string& project,
                                                    const SessionKey& key);

  // Newest first.
  absl::StatusOr<std::vector<Migration>> List(const std::string& project, bool include_closed,
                                              MigrationId before, int64_t limit);
  absl::StatusOr<std::map<MigrationState, int64_t>> CountOpen(const std::string& project);

  // The highest id given out in the project since its stores were claimed.
  absl::StatusOr<MigrationId> Newest(const std::string& project);

  // Deletes a bounded number of the migrations that closed before `before_ms`.
  absl::Status Prune(const std::string& project, int64_t before_ms);

 private:
  absl::StatusOr<std::vector<absl::Status>> SaveAll(std::span<const Migration> migrations,
                                                    bool keep_leases);
  int64_t LeaseEndMs() const;

  JournalDb& db_;
  const std::string owner_;
  const absl::Duration lease_time_;
};

}  // namespace coldshard

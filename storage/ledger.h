// What every store records about itself: its identity, and the epoch of each open migration.
#pragma once

#include <cstdint>
#include <string>

#include "storage/sql/database.h"
#include "storage/store.h"

namespace coldshard {

struct Credentials;

// A view of a store's `coldshard_store` and `coldshard_leases`, for use inside one transaction.
class Ledger {
 public:
  // `sessions_table` has a row for each session in which the store has a stake.
  Ledger(Database& db, std::string sessions_table);

  // NEWER_FORMAT if a later release wrote the store. Leaves `space` empty.
  absl::StatusOr<StoreInfo> Read();

  // Read, then STORE_MISMATCH unless this is the store that `binding` describes.
  absl::StatusOr<StoreInfo> Check(const Binding& binding);

  // Gives the store an identity under `journal_id`, once. STORE_MISMATCH if it has sessions.
  absl::Status Claim(const std::string& journal_id);

  // As Read.
  absl::StatusOr<Credentials> Identify();

  // Gives the store that `binding` describes a new identity under its journal, sessions and all.
  absl::StatusOr<Credentials> Adopt(const Binding& binding);

  // Checks `binding` before a step writes, and returns the store's new revision. Because this
  // always writes, the commit always syncs, even when the step finds its work already done by a
  // process that died before syncing.
  absl::StatusOr<int64_t> BeginStep(const Binding& binding);

  // STALE_EPOCH if a later epoch has been here, or the migration was abandoned or is long closed.
  absl::Status CheckLease(const Lease& lease);

  // CheckLease, and from now on refuses earlier epochs.
  absl::Status Admit(const Lease& lease);

  // As Admit, but also accepts a migration that is abandoned here: for steps that only unwind.
  absl::Status AdmitToUnwind(const Lease& lease);

  // AdmitToUnwind, and from now on refuses every other step of the migration.
  absl::Status Abandon(const Lease& lease);

 private:
  absl::Status CheckLease(const Lease& lease, bool unwinding);
  absl::Status Record(const Lease& lease, bool abandoned);
  absl::Status RequireNoSessions();
  absl::Status Mismatch(std::string_view what) const;

  Database& db_;
  std::string sessions_table_;
};

}  // namespace coldshard

// What the journal keeps for each project and its stores. Call these inside a transaction of the
// JournalDb. A project needs no registering: it has default state until something is written.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/journal/records.h"
#include "storage/journal/txn.h"

namespace coldshard {

absl::StatusOr<ProjectState> ReadProject(JournalTxn& db, const std::string& project);

// Runs "UPDATE projects SET `assignments`", whose parameters start at ?2.
template <typename... Arguments>
absl::Status UpdateProject(JournalTxn& db, const std::string& project,
                           const std::string& assignments, const Arguments&... arguments) {
  RETURN_IF_ERROR(
      db.Sql("INSERT INTO projects(name) VALUES (?) ON CONFLICT DO NOTHING", project).Run());
  return db.Sql("UPDATE projects SET " + assignments + " WHERE name = ?1", project, arguments...)
      .Run();
}

absl::Status Freeze(JournalTxn& db, const std::string& project, const std::string& reason);
// Also closes the breaker.
absl::Status Unfreeze(JournalTxn& db, const std::string& project);
// FROZEN.
absl::Status RequireUnfrozen(const std::string& project, const ProjectState& state);

// Counts poisoned archives in a row, as `migration` enters `state`.
absl::Status NoteForBreaker(JournalTxn& db, const Migration& migration, MigrationState state,
                            int64_t now_ms);
absl::Status NoteProbe(JournalTxn& db, const std::string& project, int64_t now_ms);

// Goes up whenever a project or a shard is added, changed or removed.
absl::StatusOr<int64_t> ReadCatalogVersion(JournalTxn& db);
absl::Status NoteCatalogChange(JournalTxn& db);

// The config text of projects that were added through the API.
absl::StatusOr<std::vector<std::string>> ListDefinitions(JournalTxn& db);
absl::Status Define(JournalTxn& db, const std::string& project, const std::string& definition);
absl::Status Undefine(JournalTxn& db, const std::string& project);

// Whether any of its sessions is archived or moving.
absl::StatusOr<bool> HasStake(JournalTxn& db, const std::string& project);

// Leaves `journal_id` empty. STORE_MISMATCH between BeginRecovery and FinishRecovery.
absl::StatusOr<Binding> ReadBinding(JournalTxn& db, const StoreName& store);

// The same for one or more stores at once, by their shards' names.
using Bindings = std::map<std::string, Binding>;
absl::StatusOr<Bindings> ReadBindings(JournalTxn& db, const std::string& project,
                                      const std::vector<std::string>& shards);
// Leaves a store that is bound as it is.
absl::Status Bind(JournalTxn& db, const StoreName& store, const StoreInfo& info);
// STORE_MISMATCH if the store has seen a later migration than the journal's `newest`.
absl::Status RequireNotRewound(const std::string& shard, MigrationId newest, const StoreInfo& info);
absl::Status NoteRevision(JournalTxn& db, const StoreName& store, int64_t revision);
// Lets the project's root be claimed afresh. STILL_ARCHIVED if the project has a stake.
absl::Status UnbindRoot(JournalTxn& db, const std::string& project);

// Whether the journal has nothing to remember.
absl::StatusOr<bool> IsUnused(JournalTxn& db);

}  // namespace coldshard

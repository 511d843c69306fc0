#include "server/upkeep/erase.h"

#include <string>
#include <vector>

#include "server/coordinator/moves.h"
#include "server/log.h"
#include "server/upkeep/shards.h"
#include "storage/journal/upkeep.h"

namespace coldshard {
namespace {

using ShardWork = absl::FunctionRef<absl::Status(ShardUpkeep& shard, const Binding& binding)>;

// Every shard that may ever have had a copy, whether or not the config still lists it.
absl::Status ForEachClaimedShard(const Estate& estate, ShardWork work) {
  Project& project = *estate.project;
  ASSIGN_OR_RETURN(const auto shards, ReadShardTotals(project));
  for (const auto& [name, totals] : shards) {
    const absl::Status status = [&, &shard = name] {
      RETURN_IF_ERROR(project.Describe(shard).status());
      ASSIGN_OR_RETURN(const std::shared_ptr<ShardUpkeep> store, estate.shard(shard));
      ASSIGN_OR_RETURN(const Binding binding, project.binding(shard));
      return work(*store, binding);
    }();
    if (!status.ok()) {
      return Annotate(status, "the erasure is not complete, and can be run again: shard " + name);
    }
  }
  return absl::OkStatus();
}

absl::Status EraseCopies(const Estate& estate, Job& job, const SessionKey& key, Erasure& erased) {
  Project& project = *estate.project;
  std::optional<MigrationId> newest;
  while (!newest) {
    RETURN_IF_ERROR(DiscardToErase(project, job, key));
    RETURN_IF_ERROR(project.journal().Write([&](JournalTxn& db) {
      ASSIGN_OR_RETURN(newest, ForgetSession(db, project.name(), key));
      return absl::OkStatus();
    }));
  }
  return ForEachClaimedShard(estate, [&](ShardUpkeep& shard, const Binding& binding) {
    ASSIGN_OR_RETURN(const Dropped dropped, shard.Erase(binding, key, CopyId{Raw(*newest)}));
    erased.copies += dropped.copies;
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<Erasure> Erase(const Estate& estate, Job& job, const SessionKey& key) {
  Project& project = *estate.project;
  RETURN_IF_ERROR(project.Describe("").status());
  ASSIGN_OR_RETURN(const Binding binding, project.binding());
  ASSIGN_OR_RETURN(const std::vector<SessionKey> keys, estate.root->Identify(binding, key));
  // Any one shard may be the one to show that the journal has been rewound.
  RETURN_IF_ERROR(
      ForEachClaimedShard(estate, [](ShardUpkeep&, const Binding&) { return absl::OkStatus(); }));
  Erasure erased;
  for (const SessionKey& stored : keys) {
    const absl::MutexLock no_sweep(&project.sweep_mutex());
    // The anchor goes late, so that a second run can still find how the key is stored.
    RETURN_IF_ERROR(EraseCopies(estate, job, stored, erased));
    ASSIGN_OR_RETURN(const int64_t rows, estate.root->Erase(binding, stored));
    erased.root_rows += rows;
    // Someone may have asked for a move in between.
    RETURN_IF_ERROR(EraseCopies(estate, job, stored, erased));
  }
  RETURN_IF_ERROR(ForEachClaimedShard(
      estate, [](ShardUpkeep& shard, const Binding& known) { return shard.Wipe(known); }));
  RETURN_IF_ERROR(project.journal().Wipe());
  Log(LogLevel::kInfo, "erased",
      {{"project", project.name()}, {"root_rows", erased.root_rows}, {"copies", erased.copies}});
  return erased;
}

}  // namespace coldshard

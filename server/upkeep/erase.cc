#include "server/upkeep/erase.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "server/coordinator/moves.h"
#include "server/log.h"
#include "server/upkeep/holds.h"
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

// Shows `visit` every key that may outlive the form in which the root has it.
absl::Status ForEachPastKeys(
    const Estate& estate, absl::FunctionRef<absl::Status(const std::vector<SessionKey>&)> visit) {
  Project& project = *estate.project;
  const int64_t limit = project.upkeep_options().gc.batch_sessions;
  const auto show = [&](const auto& page, const auto& key_of) {
    std::vector<SessionKey> keys(page.size());
    std::ranges::transform(page, keys.begin(), key_of);
    return visit(keys);
  };
  for (MigrationId before{INT64_MAX}; before != MigrationId{};) {
    ASSIGN_OR_RETURN(const auto page, project.context().migrations.List(
                                          project.name(), /*include_closed=*/true, before, limit));
    RETURN_IF_ERROR(show(page, [](const Migration& each) { return each.plan.key; }));
    before = page.empty() ? MigrationId{} : page.back().id;
  }
  SessionKey after;
  do {
    ASSIGN_OR_RETURN(const std::vector<SessionKey> page, project.journal().Get([&](JournalTxn& db) {
      return ListSweptKeys(db, project.name(), after, limit);
    }));
    RETURN_IF_ERROR(visit(page));
    after = page.empty() ? SessionKey() : page.back();
  } while (!after.empty());
  return ForEachClaimedShard(estate, [&](ShardUpkeep& shard, const Binding& binding) {
    for (CopyId last{};;) {
      ASSIGN_OR_RETURN(const std::vector<Spare> page, shard.ListSpares(binding, last, limit));
      if (page.empty()) {
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(show(page, &Spare::key));
      last = page.back().id;
    }
  });
}

// A session's key can have been stored as other bytes: in another letter case, or another type.
absl::StatusOr<std::set<SessionKey>> FindForms(const Estate& estate, const Binding& binding,
                                               const SessionKey& key) {
  std::set<SessionKey> forms{key};
  RETURN_IF_ERROR(ForEachPastKeys(estate, [&](const std::vector<SessionKey>& page) {
    ASSIGN_OR_RETURN(const auto equal, estate.root->FindEqual(binding, key, page));
    forms.insert(equal.begin(), equal.end());
    return absl::OkStatus();
  }));
  return forms;
}

absl::Status EraseCopies(const Estate& estate, Job& job, const SessionKey& key, Erasure& erased) {
  Project& project = *estate.project;
  std::optional<MigrationId> newest;
  while (!newest) {
    RETURN_IF_ERROR(DiscardToErase(project, job, key));
    RETURN_IF_ERROR(project.journal().Write([&](JournalTxn& db) {
      // A backup that begins after this has a root that no longer counts on the copies.
      RETURN_IF_ERROR(RequireNoBackup(db, project));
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
  RETURN_IF_ERROR(
      project.journal().Read([&](JournalTxn& db) { return RequireNoBackup(db, project); }));
  Erasure erased;
  for (const SessionKey& stored : keys) {
    const absl::MutexLock no_sweep(&project.sweep_mutex());
    // The anchor goes late, so that a second run can still find how the key is stored.
    ASSIGN_OR_RETURN(const std::set<SessionKey> forms, FindForms(estate, binding, stored));
    for (const SessionKey& form : forms) {
      RETURN_IF_ERROR(EraseCopies(estate, job, form, erased));
    }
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

#include "server/coordinator/project.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "storage/journal/locations.h"
#include "storage/journal/projects.h"
#include "storage/journal/shards.h"

namespace coldshard {

Project::Project(Context& context, const SweepOptions& sweep_options, std::shared_ptr<Root> root,
                 Shards shards, const UpkeepOptions& upkeep_options, ConnectShard connect)
    : context_(context),
      root_(std::move(root)),
      connect_(std::move(connect)),
      options_{{sweep_options, upkeep_options}},
      connected_(shards),
      shards_(std::move(shards)) {}

const Project::Options& Project::options() const {
  const absl::MutexLock lock(&options_mutex_);
  return options_.back();
}

void Project::SetOptions(const SweepOptions& sweep, const UpkeepOptions& upkeep) {
  const absl::MutexLock lock(&options_mutex_);
  options_.push_back({sweep, upkeep});
}

Project::Shards Project::shards() const {
  const absl::MutexLock lock(&shards_mutex_);
  return shards_;
}

absl::Status Project::LoadShards() {
  const absl::MutexLock lock(&shards_mutex_);
  ASSIGN_OR_RETURN(const ShardRecords records,
                   journal().Get([&](JournalTxn& db) { return ReadShards(db, name()); }));
  for (const auto& [shard, record] : records) {
    if (record.state == ShardState::kRemoved) {
      shards_.erase(shard);
      continue;
    }
    if (record.node && !connected_.contains(shard)) {
      ASSIGN_OR_RETURN(std::shared_ptr<Store> added, connect_(shard, *record.node));
      connected_[shard] = std::move(added);
    }
    if (const auto found = connected_.find(shard); found != connected_.end()) {
      shards_.insert(*found);
    }
  }
  return absl::OkStatus();
}

Store* Project::FindShard(const std::string& shard) const {
  const absl::MutexLock lock(&shards_mutex_);
  const auto found = shards_.find(shard);
  return found == shards_.end() ? nullptr : found->second.get();
}

absl::StatusOr<Store*> Project::store(const std::string& shard) {
  if (shard.empty()) {
    return root_.get();
  }
  // Another coordinator may have just added it.
  RETURN_IF_ERROR(FindShard(shard) == nullptr ? LoadShards() : absl::OkStatus());
  if (Store* const found = FindShard(shard)) {
    return found;
  }
  return Error(Reason::kStoreMissing, fmt::format("the config has no shard {}", Printable(shard)),
               "list it under [[shards]]");
}

absl::StatusOr<Binding> Project::binding(const std::string& shard) const {
  ASSIGN_OR_RETURN(Bindings found, bindings({shard}));
  return std::move(found[shard]);
}

absl::StatusOr<std::map<std::string, Binding>> Project::bindings(
    const std::vector<std::string>& shards) const {
  ASSIGN_OR_RETURN(Bindings found,
                   journal().Get([&](JournalTxn& db) { return ReadBindings(db, name(), shards); }));
  for (auto& [shard, binding] : found) {
    binding.journal_id = journal().id();
  }
  return found;
}

absl::StatusOr<StoreInfo> Project::Describe(const std::string& shard) {
  ASSIGN_OR_RETURN(Store* const described, store(shard));
  ASSIGN_OR_RETURN(const Binding known, binding(shard));
  absl::StatusOr<StoreInfo> info = described->Describe(known);
  if (shard.empty() && Is(info.status(), Reason::kStoreMismatch)) {
    // An application may replace a database of which neither side has anything archived.
    const absl::MutexLock lock(&claim_mutex_);
    const absl::StatusOr<StoreInfo> fresh = root_->Describe({});
    if (fresh.ok() &&
        journal().Write([&](JournalTxn& db) { return UnbindRoot(db, name()); }).ok()) {
      return fresh;
    }
  }
  RETURN_IF_ERROR(info.status());
  if (known.store_id.empty() && !info->store_id.empty()) {
    // Either it is being claimed right now, or the journal has been rewound to before that.
    const absl::MutexLock lock(&claim_mutex_);
    absl::StatusOr<StoreInfo> unclaimed = described->Describe({});
    ASSIGN_OR_RETURN(const Binding now, binding(shard));
    return now.store_id.empty() ? unclaimed : described->Describe(now);
  }
  // Asked after the store, so that a migration that has begun in between is in both.
  ASSIGN_OR_RETURN(const MigrationId newest, context_.migrations.Newest(name()));
  RETURN_IF_ERROR(RequireNotRewound(shard, newest, *info));
  return info;
}

absl::Status Project::Claim(const std::string& shard) {
  const absl::MutexLock lock(&claim_mutex_);
  ASSIGN_OR_RETURN(const Binding known, binding(shard));
  if (!known.store_id.empty()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Store* const claimed, store(shard));
  // Coordinators that race here are given the same identity; or else the store refuses the late
  // one, because the other has already put sessions in it.
  const absl::StatusOr<StoreInfo> info = claimed->Claim(journal().id());
  if (!info.ok()) {
    ASSIGN_OR_RETURN(const Binding now, binding(shard));
    return now.store_id.empty() ? info.status() : absl::OkStatus();
  }
  return journal().Write([&](JournalTxn& db) { return Bind(db, {name(), shard}, *info); });
}

absl::Status Project::Detach() {
  const absl::MutexLock lock(&claim_mutex_);
  // The root first has its say, in case it holds sessions that this journal does not know.
  RETURN_IF_ERROR(root_->Describe({.journal_id = journal().id()}).status());
  RETURN_IF_ERROR(journal().Write([&](JournalTxn& db) {
    RETURN_IF_ERROR(UnbindRoot(db, name()));
    return Freeze(db, name(), "detached");
  }));
  return root_->Detach({.journal_id = journal().id()});
}

absl::Status Project::CheckUnfrozen() const {
  ASSIGN_OR_RETURN(const ProjectState state,
                   journal().Get([&](JournalTxn& db) { return ReadProject(db, name()); }));
  return RequireUnfrozen(name(), state);
}

absl::StatusOr<BatchResult> Project::Call(const std::string& shard, Store::Step step, Batch batch,
                                          const Progress& progress) {
  ASSIGN_OR_RETURN(Store* const called, store(shard));
  ASSIGN_OR_RETURN(batch.binding, binding(shard));
  ASSIGN_OR_RETURN(BatchResult result, (called->*step)(batch, progress));
  if (result.outcomes.size() != batch.moves.size()) {
    return Error(Reason::kInternal, "a store did not answer for every move");
  }
  if (result.revision > batch.binding.min_revision) {
    // The journal's next step syncs it.
    RETURN_IF_ERROR(journal().Write(
        [&](JournalTxn& db) {
          return NoteRevision(db, {name(), shard}, result.revision);
        },
        Durability::kRedoable));
  }
  return result;
}

absl::StatusOr<SessionKey> Project::Resolve(const SessionKey& key) {
  RETURN_IF_ERROR(Describe("").status());
  ASSIGN_OR_RETURN(const Binding known, binding());
  return root_->Resolve(known, key);
}

absl::StatusOr<std::optional<Location>> Project::Locate(const SessionKey& stored_key) const {
  return journal().Get([&](JournalTxn& db) { return FindLocation(db, name(), stored_key); });
}

}  // namespace coldshard

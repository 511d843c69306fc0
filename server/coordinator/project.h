// One project, as the coordinator sees it: its stores, and their ties to the journal.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/coordinator/context.h"
#include "storage/root.h"

namespace coldshard {

class RootFeed;

// Thread-safe. Wherever a shard is named, the empty name is the root.
class Project {
 public:
  using Shards = std::map<std::string, std::shared_ptr<Store>>;

  // Reaches a shard that the config does not list. BAD_REQUEST for a bad name or an unknown node.
  using ConnectShard = std::function<absl::StatusOr<std::shared_ptr<Store>>(
      const std::string& shard, const std::string& node)>;

  // `shards` are those of the config.
  Project(Context& context, const SweepOptions& sweep_options, std::shared_ptr<Root> root,
          Shards shards, const UpkeepOptions& upkeep_options, ConnectShard connect = nullptr);

  Context& context() const { return context_; }
  JournalDb& journal() const { return context_.journal; }
  const std::string& name() const { return root_->name().project; }
  Root& root() const { return *root_; }

  // As they are now. What they refer to never changes, and is valid for the project's life.
  const SweepOptions& sweep_options() const { return options().sweep; }
  const UpkeepOptions& upkeep_options() const { return options().upkeep; }
  void SetOptions(const SweepOptions& sweep, const UpkeepOptions& upkeep);

  // As they are now: shards come and go.
  Shards shards() const;

  // Makes shards() agree with the journal, which remembers those that were added or removed.
  absl::Status LoadShards();

  // STORE_MISSING for a shard that the project does not have. Valid for the project's life.
  absl::StatusOr<Store*> store(const std::string& shard);

  absl::StatusOr<Binding> binding(const std::string& shard = "") const;
  absl::StatusOr<std::map<std::string, Binding>> bindings(
      const std::vector<std::string>& shards) const;

  // STORE_MISMATCH also if the store is ahead of the journal, which has then been rewound.
  absl::StatusOr<StoreInfo> Describe(const std::string& shard);

  // Before a store's first migration. Harmless after it.
  absl::Status Claim(const std::string& shard);

  // Removes coldshard's objects from the root, and freezes the project so that they stay away.
  // STILL_ARCHIVED while any session is archived or moving.
  absl::Status Detach();

  // FROZEN.
  absl::Status CheckUnfrozen() const;

  // Runs one step on `shard`, and keeps the revision that it reports.
  absl::StatusOr<BatchResult> Call(const std::string& shard, Store::Step step, Batch batch,
                                   const Progress& progress);

  absl::StatusOr<SessionKey> Resolve(const SessionKey& key);
  absl::StatusOr<std::optional<Location>> Locate(const SessionKey& stored_key) const;

  // Null if its change feed is off. Set before the project is shared.
  RootFeed* feed() const { return feed_.get(); }
  void set_feed(std::shared_ptr<RootFeed> feed) { feed_ = std::move(feed); }

  // Held for the length of a tick, so that this coordinator's sweeps take turns.
  absl::Mutex& sweep_mutex() { return sweep_mutex_; }

 private:
  struct Options {
    SweepOptions sweep;
    UpkeepOptions upkeep;
  };

  const Options& options() const;

  Store* FindShard(const std::string& shard) const;

  Context& context_;
  const std::shared_ptr<Root> root_;
  const ConnectShard connect_;
  mutable absl::Mutex options_mutex_;
  std::list<Options> options_ ABSL_GUARDED_BY(options_mutex_);  // The latest is last.
  mutable absl::Mutex shards_mutex_;
  Shards connected_ ABSL_GUARDED_BY(shards_mutex_);  // Also those that have been removed.
  Shards shards_ ABSL_GUARDED_BY(shards_mutex_);
  absl::Mutex claim_mutex_;
  absl::Mutex sweep_mutex_;
  std::shared_ptr<RootFeed> feed_;
};

}  // namespace coldshard

// The stores that one process has on its own disk.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "server/rpc/topology.h"
#include "storage/feed/local_feed.h"
#include "storage/root/root_file.h"
#include "storage/search/search_memory.h"
#include "storage/search/shard_index.h"
#include "storage/sessions/archive_reader.h"
#include "storage/sessions/session_writer.h"

namespace coldshard {

struct LocalRoot {
  LocalRoot(std::shared_ptr<RootFile> root_file, ArchiveReader::ListShards shards);

  std::shared_ptr<RootFile> file;
  std::unique_ptr<Root> store;
  ArchiveReader archive;
  SessionWriter writer;
  LocalFeed feed{*file, archive};
  SearchMemory search{file->spec()};
};

struct LocalShard {
  LocalShard(StoreName name, std::filesystem::path path, const ProjectSpec& spec);

  std::shared_ptr<ShardFile> file;
  std::shared_ptr<ShardIndex> index;
  std::unique_ptr<Store> store;
};

// Thread-safe. Opens each store when it is first asked for.
class StorageNode {
 public:
  // RootFile::LockObserver, for every root here.
  using LockObserver = std::function<void(const std::string& project, absl::Duration held)>;

  // `name` is empty in the coordinator's process.
  StorageNode(Topology& topology, std::string name, LockObserver on_lock_held);

  // STORE_MISSING if the config puts it on another node.
  absl::StatusOr<std::shared_ptr<Store>> FindStore(const v1::StoreRef& store);
  absl::StatusOr<std::shared_ptr<LocalRoot>> FindRoot(const v1::StoreRef& store);
  absl::StatusOr<std::shared_ptr<LocalShard>> FindShard(const v1::StoreRef& store);

  // Another store of the same project, wherever it is.
  absl::StatusOr<StoreEndpoint> FindEndpoint(const v1::StoreRef& store, const std::string& shard);
  absl::StatusOr<std::shared_ptr<Store>> FindPeer(const v1::StoreRef& store,
                                                  const std::string& shard);

  void Close(const std::string& project);

  // Whether it knows the shard to be another node's.
  bool IsElsewhere(const StoreName& shard) const;

  std::filesystem::path shards_folder() const { return topology_.config().data_dir / "shards"; }
  const std::filesystem::path& scratch_folder() const { return scratch_; }

  // A name for a temporary file in the data directory.
  std::filesystem::path NewScratchPath() const;

 private:
  struct OpenProject {
    ProjectDefinition definition;
    ThrottleValues throttles;
    std::shared_ptr<LocalRoot> root;
    std::map<std::string, std::shared_ptr<LocalShard>> shards;
  };

  absl::StatusOr<OpenProject*> FindProject(const v1::StoreRef& store)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  StorageOptions OptionsOf(const OpenProject& project) const;
  absl::Status RequireHere(const OpenProject& project, const std::string& shard) const;

  Topology& topology_;
  const std::string name_;
  const LockObserver on_lock_held_;
  const std::filesystem::path scratch_;
  absl::Mutex mutex_;
  std::map<std::string, OpenProject> projects_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

#include "server/rpc/storage_node.h"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "base/text.h"
#include "storage/root/root_store.h"
#include "storage/shard/shard_store.h"

namespace coldshard {

LocalRoot::LocalRoot(std::shared_ptr<RootFile> root_file, ArchiveReader::ListShards shards)
    : file(std::move(root_file)),
      store(MakeRootStore(file)),
      archive(std::move(shards), file.get()),
      writer(*file) {}

LocalShard::LocalShard(StoreName name, std::filesystem::path path, const ProjectSpec& spec)
    : file(std::make_shared<ShardFile>(std::move(path))),
      index(std::make_shared<ShardIndex>(file, spec)),
      store(MakeShardStore(std::move(name), file, index)) {}

StorageNode::StorageNode(Topology& topology, std::string name, LockObserver on_lock_held)
    : topology_(topology),
      name_(std::move(name)),
      on_lock_held_(std::move(on_lock_held)),
      scratch_(topology.config().data_dir / ("scratch" + name_)) {
  std::error_code ignored;
  std::filesystem::remove_all(scratch_, ignored);  // What a killed process left.
}

std::filesystem::path StorageNode::NewScratchPath() const { return scratch_ / RandomId(); }

absl::StatusOr<StorageNode::OpenProject*> StorageNode::FindProject(const v1::StoreRef& store) {
  const auto found = projects_.find(store.project());
  if (found == projects_.end() || found->second.definition.text != store.definition()) {
    ASSIGN_OR_RETURN(ProjectDefinition definition,
                     topology_.FindProject(store.project(), store.definition()));
    OpenProject& project = projects_[store.project()];
    project.definition = std::move(definition);
    project.root.reset();
    project.shards.clear();
  }
  for (const auto& added : store.added_shards()) {
    RETURN_IF_ERROR(topology_.LearnShard(store.project(), added.first, added.second));
  }
  OpenProject& project = projects_[store.project()];
  ThrottleValues throttles(store.throttles().values().begin(), store.throttles().values().end());
  if (store.has_throttles() && throttles != project.throttles) {
    project.throttles = std::move(throttles);
    if (project.root != nullptr) {
      project.root->file->SetPace(OptionsOf(project));
    }
  }
  return &project;
}

StorageOptions StorageNode::OptionsOf(const OpenProject& project) const {
  return PaceOf(topology_.config(), project.definition.config, project.throttles).storage;
}

absl::Status StorageNode::RequireHere(const OpenProject& project, const std::string& shard) const {
  ASSIGN_OR_RETURN(const std::string node, topology_.NodeOf(project.definition.config, shard));
  if (node != name_) {
    return Error(
        Reason::kStoreMissing,
        fmt::format("{} is not on this node", shard.empty() ? "the root" : "shard " + shard),
        "give every node the same config");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<LocalRoot>> StorageNode::FindRoot(const v1::StoreRef& store) {
  if (!store.shard().empty()) {
    return Error(Reason::kBadRequest, "this call is for a root, not a shard");
  }
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(OpenProject* const project, FindProject(store));
  if (project->root == nullptr) {
    RETURN_IF_ERROR(RequireHere(*project, ""));
    RETURN_IF_ERROR(CheckTokenizer(project->definition.config.spec));
    ArchiveReader::ListShards shards =
        [this, definition =
                   project->definition]() -> absl::StatusOr<std::vector<std::shared_ptr<Store>>> {
      ASSIGN_OR_RETURN(const auto by_name, topology_.ConnectShards(definition));
      std::vector<std::shared_ptr<Store>> all;
      all.reserve(by_name.size());
      for (const auto& [name, shard] : by_name) {
        all.push_back(shard);
      }
      return all;
    };
    project->root = std::make_shared<LocalRoot>(
        std::make_shared<RootFile>(project->definition.config.spec, OptionsOf(*project),
                                   std::bind_front(on_lock_held_, store.project())),
        std::move(shards));
  }
  return project->root;
}

absl::StatusOr<std::shared_ptr<Store>> StorageNode::FindStore(const v1::StoreRef& store) {
  if (store.shard().empty()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<LocalRoot> root, FindRoot(store));
    return std::shared_ptr<Store>(root, root->store.get());
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<LocalShard> shard, FindShard(store));
  return std::shared_ptr<Store>(shard, shard->store.get());
}

absl::StatusOr<std::shared_ptr<LocalShard>> StorageNode::FindShard(const v1::StoreRef& store) {
  if (store.shard().empty()) {
    return Error(Reason::kBadRequest, "this call is for a shard, not a root");
  }
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(OpenProject* const project, FindProject(store));
  // Both names have now been validated, and so are safe in a path.
  RETURN_IF_ERROR(RequireHere(*project, store.shard()));
  std::shared_ptr<LocalShard>& shard = project->shards[store.shard()];
  if (shard == nullptr) {
    shard =
        std::make_shared<LocalShard>(StoreName{store.project(), store.shard()},
                                     shards_folder() / store.project() / (store.shard() + ".db"),
                                     project->definition.config.spec);
  }
  return shard;
}

absl::StatusOr<StoreEndpoint> StorageNode::FindEndpoint(const v1::StoreRef& store,
                                                        const std::string& shard) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const OpenProject* const project, FindProject(store));
  return topology_.Endpoint(project->definition, shard);
}

absl::StatusOr<std::shared_ptr<Store>> StorageNode::FindPeer(const v1::StoreRef& store,
                                                             const std::string& shard) {
  ASSIGN_OR_RETURN(StoreEndpoint endpoint, FindEndpoint(store, shard));
  return MakeRemoteStore(std::move(endpoint));
}

bool StorageNode::IsElsewhere(const StoreName& shard) const {
  return topology_.NodeOf({.spec = {.name = shard.project}}, shard.shard).value_or(name_) != name_;
}

void StorageNode::Close(const std::string& project) {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = projects_.find(project); found != projects_.end()) {
    found->second.root.reset();
  }
}

}  // namespace coldshard

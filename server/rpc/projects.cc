#include "server/rpc/projects.h"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "base/text.h"
#include "server/log.h"
#include "server/rpc/calls.h"
#include "server/rpc/remote_upkeep.h"
#include "server/rpc/root_feed_calls.h"
#include "storage/journal/projects.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

void CloseRoot(const StoreEndpoint& root) {
  grpc::ClientContext context;
  v1::RootServiceCloseRequest request;
  // A node that cannot be reached has nothing open.
  CallStore(context, root, &v1::RootService::Stub::Close, {}, request).IgnoreError();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Projects>> Projects::Load(Context& context, Topology& topology) {
  std::unique_ptr<Projects> projects(new Projects(context, topology));
  for (const ProjectConfig& config : topology.config().projects) {
    ASSIGN_OR_RETURN(Entry entry, projects->Connect({.config = config}));
    projects->Insert(std::move(entry));
  }
  const absl::MutexLock change(&projects->change_mutex_);
  RETURN_IF_ERROR(projects->Reload());
  return projects;
}

absl::Status Projects::Refresh() {
  if (!context_.journal.shared()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const int64_t version, context_.journal.Get(ReadCatalogVersion));
  if (version == catalog_version_) {
    return absl::OkStatus();
  }
  const absl::MutexLock change(&change_mutex_);
  return Reload();
}

absl::Status Projects::Reload() {
  // The version first: what is read after it is at least as new.
  ASSIGN_OR_RETURN(const int64_t version, context_.journal.Get(ReadCatalogVersion));
  ASSIGN_OR_RETURN(std::vector<std::string> texts, context_.journal.Get(ListDefinitions));
  for (const ServedProject& served : Served()) {
    const std::string& text = served.root.definition;
    if (text.empty() || std::erase(texts, text) > 0) {
      RETURN_IF_ERROR(served.project->LoadShards());
    } else {
      Forget(served.project->name());
    }
  }
  for (const std::string& text : texts) {
    const absl::Status status = [&] {
      ASSIGN_OR_RETURN(const ProjectConfig config, ParseAddedProject(text, topology_.config()));
      RETURN_IF_ERROR(CheckUnique(config.spec));
      ASSIGN_OR_RETURN(Entry entry, Connect({config, text}));
      Insert(std::move(entry));
      return absl::OkStatus();
    }();
    RETURN_IF_ERROR(Is(status, Reason::kBusy) ? status : absl::OkStatus());
    // One caller's project must not keep the others from being served.
    if (!status.ok()) {
      Log(LogLevel::kError, "added_project_not_served", {{"error", MessageOf(status)}});
    }
  }
  catalog_version_ = version;
  return absl::OkStatus();
}

std::vector<ServedProject> Projects::Served() {
  std::vector<ServedProject> served;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [name, entry] : entries_) {
    served.push_back(entry.served);
  }
  return served;
}

void Projects::Forget(const std::string& name) {
  std::map<std::string, Entry>::node_type removed;  // Stopped once the lock is released.
  const absl::MutexLock lock(&mutex_);
  removed = entries_.extract(name);
}

absl::StatusOr<Projects::Entry> Projects::Connect(const ProjectDefinition& definition) {
  ASSIGN_OR_RETURN(const StoreEndpoint root, topology_.Endpoint(definition, ""));
  ASSIGN_OR_RETURN(Project::Shards shards, topology_.ConnectShards(definition));
  const auto connect = [this, definition](
                           const std::string& shard,
                           const std::string& node) -> absl::StatusOr<std::shared_ptr<Store>> {
    RETURN_IF_ERROR(topology_.LearnShard(definition.config.spec.name, shard, node));
    ASSIGN_OR_RETURN(StoreEndpoint endpoint, topology_.Endpoint(definition, shard));
    return MakeRemoteStore(std::move(endpoint));
  };
  const auto project =
      std::make_shared<Project>(context_, definition.config.sweep, MakeRemoteStore(root),
                                std::move(shards), definition.config.upkeep, connect);
  RETURN_IF_ERROR(project->LoadShards());
  if (definition.config.spec.feed.enabled) {
    project->set_feed(MakeRemoteFeed(root));
  }
  const auto endpoint = [this, definition](const std::string& shard) {
    return topology_.Endpoint(definition, shard);
  };
  const Estate estate{
      project, MakeRemoteRootUpkeep(root),
      [endpoint](const std::string& shard) -> absl::StatusOr<std::shared_ptr<ShardUpkeep>> {
        ASSIGN_OR_RETURN(StoreEndpoint found, endpoint(shard));
        return MakeRemoteShardUpkeep(std::move(found));
      },
      !definition.config.spec.sessions.table.empty()};
  return Entry{{project, root, endpoint, estate}, definition.config.spec.root};
}

void Projects::Insert(Entry entry) {
  const std::shared_ptr<Project> project = entry.served.project;
  const absl::MutexLock lock(&mutex_);
  if (sweeping_ && project->sweep_options().automatic) {
    entry.sweep = std::make_shared<BackgroundSweep>(project);
  }
  if (sweeping_) {
    entry.upkeep = std::make_shared<BackgroundUpkeep>(entry.served.estate);
  }
  entries_[project->name()] = std::move(entry);
}

void Projects::StartSweeping() {
  std::map<std::string, Entry> entries;
  {
    const absl::MutexLock lock(&mutex_);
    sweeping_ = true;
    entries = entries_;
  }
  for (auto& [name, entry] : entries) {
    Insert(std::move(entry));
  }
}

void Projects::StopSweeping() {
  std::vector<std::shared_ptr<void>> running;  // Stopped once the lock is released.
  const absl::MutexLock lock(&mutex_);
  sweeping_ = false;
  stopping_ = true;
  for (auto& [name, entry] : entries_) {
    running.push_back(std::move(entry.sweep));
    running.push_back(std::move(entry.upkeep));
  }
}

absl::StatusOr<ServedProject> Projects::Find(const std::string& name) {
  RETURN_IF_ERROR(Refresh());
  const absl::MutexLock lock(&mutex_);
  const auto found = name.empty() && entries_.size() == 1 ? entries_.begin() : entries_.find(name);
  if (found != entries_.end()) {
    return found->second.served;
  }
  if (entries_.empty()) {
    return Error(Reason::kProjectNotFound, "there are no projects",
                 "add one to the config, or run `coldshard init DB`");
  }
  const std::string remedy = "use --project with one of: " +
                             Join(entries_, ", ", [](const auto& each) { return each.first; });
  return name.empty() ? Error(Reason::kBadRequest, "there are several projects", remedy)
                      : Error(Reason::kProjectNotFound,
                              "there is no project " + Printable(name.substr(0, 200)), remedy);
}

std::vector<std::shared_ptr<Project>> Projects::All() {
  std::vector<std::shared_ptr<Project>> all;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [name, entry] : entries_) {
    all.push_back(entry.served.project);
  }
  return all;
}

absl::Status Projects::RequireNode(const std::string& node) const {
  return node.empty() && context_.journal.shared() && !HasOwnStores(topology_.config())
             ? Error(Reason::kBadRequest,
                     "coordinators that may share a journal keep no root or shard themselves",
                     "name one of the config's [[nodes]]")
             : absl::OkStatus();
}

absl::Status Projects::CheckUnique(const ProjectSpec& spec) {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [name, entry] : entries_) {
    std::error_code unknown;
    if (SameName(name, spec.name) || entry.root == spec.root ||
        std::filesystem::equivalent(entry.root, spec.root, unknown)) {
      return Error(Reason::kAlreadyExists,
                   fmt::format("project {} already has that name or that root", name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Projects::Add(const std::string& text) {
  const absl::MutexLock change(&change_mutex_);
  ASSIGN_OR_RETURN(const ProjectConfig config, ParseAddedProject(text, topology_.config()));
  RETURN_IF_ERROR(RequireNode(config.node));
  RETURN_IF_ERROR(Reload());
  RETURN_IF_ERROR(CheckUnique(config.spec));
  ASSIGN_OR_RETURN(Entry entry, Connect({config, text}));
  absl::Status status = entry.served.project->Describe("").status();
  if (status.ok()) {
    status = context_.journal.Write([&](JournalTxn& db) {
      ASSIGN_OR_RETURN(const int64_t version, ReadCatalogVersion(db));
      return version == catalog_version_
                 ? Define(db, config.spec.name, text)
                 : Error(Reason::kBusy, "a project or a shard has just been changed", "try again");
    });
  }
  if (!status.ok()) {
    CloseRoot(entry.served.root);
    return status;
  }
  Insert(std::move(entry));
  Log(LogLevel::kInfo, "project_added", {{"project", config.spec.name}});
  return config.spec.name;
}

absl::Status Projects::Remove(const std::string& name) {
  ASSIGN_OR_RETURN(const ServedProject served, Find(name));
  const absl::MutexLock change(&change_mutex_);
  if (served.root.definition.empty()) {
    return Error(Reason::kBadRequest,
                 fmt::format("project {} is in the config file", served.project->name()),
                 "take it out of that file, and restart the service");
  }
  // The journal refuses while anything is at stake, and no move can begin once the root is unbound.
  RETURN_IF_ERROR(
      context_.journal.Write([&](JournalTxn& db) { return Undefine(db, served.project->name()); }));
  Forget(served.project->name());
  CloseRoot(served.root);
  Log(LogLevel::kInfo, "project_removed", {{"project", served.project->name()}});
  return absl::OkStatus();
}

}  // namespace coldshard

// The projects that a coordinator serves.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "server/coordinator/background_sweep.h"
#include "server/coordinator/project.h"
#include "server/rpc/topology.h"
#include "server/upkeep/background_upkeep.h"

namespace coldshard {

struct ServedProject {
  std::shared_ptr<Project> project;
  StoreEndpoint root;  // For the session calls, which the root answers.
  // Where any of its stores is. The empty name is the root.
  std::function<absl::StatusOr<StoreEndpoint>(const std::string& shard)> endpoint;
  Estate estate;
};

// Thread-safe.
class Projects {
 public:
  // Those in the config, and those that the journal remembers being added.
  static absl::StatusOr<std::unique_ptr<Projects>> Load(Context& context, Topology& topology);

  Context& context() const { return context_; }
  Topology& topology() const { return topology_; }

  // From now on, each project that is set to is swept and kept up in the background.
  void StartSweeping();
  void StopSweeping();
  // True from StopSweeping on: a call that has no end of its own should end.
  bool stopping() const { return stopping_; }

  // Takes in the projects and shards that other coordinators have added or removed. Find does too.
  absl::Status Refresh();

  // BAD_REQUEST if a new root or shard may not go on `node`, where empty is this process.
  absl::Status RequireNode(const std::string& node) const;

  // An empty name is the only project. PROJECT_NOT_FOUND; BAD_REQUEST if it could be any of
  // several.
  absl::StatusOr<ServedProject> Find(const std::string& name);
  std::vector<std::shared_ptr<Project>> All();

  // See AdminService. Add returns the project's name.
  absl::StatusOr<std::string> Add(const std::string& text);
  absl::Status Remove(const std::string& name);

 private:
  struct Entry {
    ServedProject served;
    std::filesystem::path root;
    std::shared_ptr<BackgroundSweep> sweep;
    std::shared_ptr<BackgroundUpkeep> upkeep;
  };

  Projects(Context& context, Topology& topology) : context_(context), topology_(topology) {}

  absl::Status Reload() ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  std::vector<ServedProject> Served();
  void Forget(const std::string& name);
  absl::StatusOr<Entry> Connect(const ProjectDefinition& definition);
  absl::Status CheckUnique(const ProjectSpec& spec);
  void Insert(Entry entry);

  Context& context_;
  Topology& topology_;
  absl::Mutex change_mutex_;  // Held through each Add, Remove and Reload.
  absl::Mutex mutex_ ABSL_ACQUIRED_AFTER(change_mutex_);
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  bool sweeping_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<int64_t> catalog_version_ = 0;  // As of the last Reload.
  std::atomic<bool> stopping_ = false;
};

}  // namespace coldshard

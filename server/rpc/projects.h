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

  absl::StatusOr<Entry> Connect(const ProjectDefinition& definition);
  absl::Status CheckUnique(const ProjectSpec& spec);
  void Insert(Entry entry);

  Context& context_;
  Topology& topology_;
  absl::Mutex change_mutex_;  // Held through each Add and Remove.
  absl::Mutex mutex_ ABSL_ACQUIRED_AFTER(change_mutex_);
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  bool sweeping_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<bool> stopping_ = false;
};

}  // namespace coldshard

// One project's processes: a root, two shards and its coordinators, all the product's own code.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "server/coordinator/seat.h"
#include "server/coordinator/sweeper.h"
#include "server/upkeep/estate.h"
#include "storage/feed/local_feed.h"
#include "storage/search/search.h"
#include "storage/sessions/session_writer.h"
#include "tests/audit/audit.h"
#include "tests/simulation/host.h"

namespace coldshard::simulation {

struct RootNode {
  std::shared_ptr<RootFile> file;
  std::unique_ptr<Root> store;
  std::unique_ptr<RootUpkeep> upkeep;
  std::unique_ptr<ArchiveReader> archive;
  std::unique_ptr<LocalFeed> feed;
  std::unique_ptr<SessionWriter> writer;
  std::unique_ptr<SearchMemory> search;
};

struct ShardNode {
  std::unique_ptr<Store> store;
  std::unique_ptr<ShardUpkeep> upkeep;
  std::shared_ptr<ShardIndex> index;
};

struct Coordinator {
  std::unique_ptr<JournalDb> journal;
  std::unique_ptr<Context> context;
  Estate estate;
  std::unique_ptr<Sweeper> sweeper;
  std::unique_ptr<Seat> seat;

  Project& project() const { return *estate.project; }
};

class World {
 public:
  // Draws the settings from `chaos`. No process starts until it is called.
  World(Chaos& chaos, const std::filesystem::path& folder);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  Chaos& chaos() { return chaos_; }
  const ProjectSpec& spec() const { return spec_; }
  const audit::Site& site() const { return site_; }
  bool is_searched() const { return !spec_.tables[0].search.empty(); }
  // What a survey adds to each session's size. With enough, the sweep copies groups side by side.
  int64_t phantom_rows() const { return phantom_rows_; }

  Host<RootNode>& root() { return root_; }
  Host<ShardNode>& shard(const std::string& name) { return shards_.at(name); }
  // One with an embedded journal, or two that share theirs.
  std::deque<Host<Coordinator>>& coordinators() { return coordinators_; }
  Host<Coordinator>& AnyCoordinator() {
    return coordinators_[chaos_.Below(std::ssize(coordinators_))];
  }

  // Runs `command(coordinator, job)` in `host`, and judges how it ends.
  absl::Status Command(Host<Coordinator>& host, std::string_view name,
                       absl::FunctionRef<absl::Status(Coordinator&, Job&)> command);

  // Lets every lease, back-off and grace period run out, whichever clock set it.
  static void PassEveryDeadline() { SkipTime(2 * Chaos::kClockSpread); }

  static constexpr std::array kShards{"one", "two"};

 private:
  std::shared_ptr<RootNode> StartRoot();
  std::shared_ptr<ShardNode> StartShard(const std::string& name, const std::filesystem::path& path);
  absl::StatusOr<std::shared_ptr<Coordinator>> StartCoordinator(const std::string& name);

  Chaos& chaos_;
  ProjectSpec spec_;
  StorageOptions storage_;
  SweepOptions sweep_;
  MoveOptions moves_;
  UpkeepOptions upkeep_;
  audit::Site site_;
  int64_t phantom_rows_ = 0;
  Host<RootNode> root_;
  std::map<std::string, Host<ShardNode>> shards_;
  std::deque<Host<Coordinator>> coordinators_;
};

}  // namespace coldshard::simulation

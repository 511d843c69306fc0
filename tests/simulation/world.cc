#include "tests/simulation/world.h"

#include <fmt/core.h>

#include "storage/root/root_store.h"
#include "storage/root/root_upkeep.h"
#include "storage/shard/shard_store.h"
#include "storage/shard/shard_upkeep.h"
#include "tests/simulation/remote.h"
#include "tests/simulation/shared_journal.h"

namespace coldshard::simulation {

World::World(Chaos& chaos, const std::filesystem::path& folder)
    : chaos_(chaos),
      spec_{.name = "test",
            .root = folder / "root.db",
            .sessions = {.table = "sessions", .finished_at_ms = "ended_at", .key = {"id"}},
            .tables = {{.name = "messages", .session_key = {"session"}},
                       {.name = "parts", .parent = "messages", .parent_key = {{"message", "id"}}}}},
      site_{spec_.name, spec_.root, folder / "journal.db"},
      root_(chaos, "root", [this] { return StartRoot(); }) {
  spec_.feed.enabled = chaos.OneIn(3);
  if (chaos.OneIn(3)) {
    spec_.tables[0].search = {"body"};
  }
  // So small that a session of a dozen rows takes several of each.
  storage_.page_rows = chaos.Pick({3, 100});
  storage_.chunk_rows = chaos.Pick({3, 5, 100});
  storage_.max_batch_rows = chaos.Pick({4, 7, 100});
  storage_.busy_timeout = chaos.Pick({absl::Milliseconds(2), absl::Seconds(5)});
  storage_.reserve_bytes = 0;
  phantom_rows_ = chaos.Pick({0, 10'000});
  sweep_.grace = absl::ZeroDuration();
  sweep_.group_sessions = chaos.Pick({1, 2, 8});
  moves_.lease = Chaos::kLease;
  moves_.retry_backoff = Chaos::kLease / 10;
  moves_.cooldown = moves_.breaker_probe = 2 * Chaos::kLease;
  upkeep_.gc.grace = upkeep_.gc.recheck_interval = chaos.Pick({0, 1, 100}) * Chaos::kLease;

  for (const std::string name : kShards) {
    const std::filesystem::path path = site_.shards.emplace_back(folder / (name + ".db"));
    shards_.try_emplace(name, chaos, "shard " + name, [=, this] { return StartShard(name, path); });
  }
  for (int64_t number = chaos.Pick({1, 2, 2, 2}); number > 0; --number) {
    const std::string name = fmt::format("coordinator {}", number);
    coordinators_.emplace_back(chaos, name, [=, this] { return StartCoordinator(name); });
  }
  // So that the audit finds it.
  JournalDb::Open(site_.journal, absl::Now).value();
}

World::~World() {
  coordinators_.clear();
  root_.Stop();
  AwaitOtherThreads();  // Calls to shards that a search stopped waiting for.
}

std::shared_ptr<RootNode> World::StartRoot() {
  auto node = std::make_shared<RootNode>();
  node->file = std::make_shared<RootFile>(spec_, storage_);
  node->store = MakeRootStore(node->file);
  node->upkeep = MakeRootUpkeep(node->file);
  node->archive = std::make_unique<ArchiveReader>(
      [this] {
        return std::vector{ConnectToStore(*this, kShards[0]), ConnectToStore(*this, kShards[1])};
      },
      node->file.get());
  node->feed = std::make_unique<LocalFeed>(*node->file, *node->archive);
  node->writer = std::make_unique<SessionWriter>(*node->file);
  node->search = std::make_unique<SearchMemory>(spec_);
  return node;
}

std::shared_ptr<ShardNode> World::StartShard(const std::string& name,
                                             const std::filesystem::path& path) {
  const auto file = std::make_shared<ShardFile>(path);
  const auto index = std::make_shared<ShardIndex>(file, spec_);
  return std::make_shared<ShardNode>(ShardNode{MakeShardStore({spec_.name, name}, file, index),
                                               MakeShardUpkeep(file, index), index});
}

absl::StatusOr<std::shared_ptr<Coordinator>> World::StartCoordinator(const std::string& name) {
  auto node = std::make_shared<Coordinator>();
  ASSIGN_OR_RETURN(node->journal, JournalDb::Open(site_.journal, absl::Now));
  if (coordinators_.size() > 1) {
    node->journal = Share(chaos_, std::move(node->journal));
  }
  node->context =
      std::make_unique<Context>(*node->journal, Seat::OwnerName(*node->journal, name), moves_);
  node->context->on_attempt = [this](const Migration& migration, const absl::Status& status) {
    if (CurrentProcess()->alive) {
      chaos_.Trace(fmt::format("migration {} of {}, epoch {}, is {}", Raw(migration.id),
                               migration.plan.key.ToString(), Raw(migration.epoch),
                               NameOf(migration.state)));
      chaos_.Judge(fmt::format("attempt to {}", NameOf(migration.plan)), status);
    }
  };
  Project::Shards shards;
  for (const std::string shard : kShards) {
    shards[shard] = ConnectToStore(*this, shard);
  }
  node->estate = {
      std::make_shared<Project>(*node->context, sweep_, ConnectToRoot(*this), shards, upkeep_),
      ConnectToRootUpkeep(*this),
      [this](const std::string& shard) { return ConnectToShardUpkeep(*this, shard); }};
  if (spec_.feed.enabled) {
    node->project().set_feed(ConnectToFeed(*this));
  }
  node->sweeper = std::make_unique<Sweeper>(node->project());
  RETURN_IF_ERROR(node->project().LoadShards());
  ASSIGN_OR_RETURN(node->seat, Seat::Take(*node->context, name, /*has_stores=*/false,
                                          [] { return absl::OkStatus(); }));
  return node;
}

absl::Status World::Command(Host<Coordinator>& host, std::string_view name,
                            absl::FunctionRef<absl::Status(Coordinator&, Job&)> command) {
  absl::Status status = host.Run([&](Coordinator& coordinator) {
    chaos_.Trace(name);
    // As a caller would, it gives up on a lease that a wrong clock has made to last for an hour.
    const absl::Time deadline = TrueTime() + 16 * Chaos::kLease;
    Job job({.cancelled = [&, process = CurrentProcess()] {
      return !process->alive || TrueTime() > deadline;
    }});
    return command(coordinator, job);
  });
  chaos_.Judge(name, status);
  return status;
}

}  // namespace coldshard::simulation

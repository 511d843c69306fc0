#include "tests/simulation/simulation.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "tests/simulation/consumer.h"
#include "tests/simulation/operator.h"
#include "tests/simulation/reader.h"

namespace coldshard::simulation {
namespace {

class Simulation {
 public:
  Simulation(Chaos& chaos, const std::filesystem::path& folder)
      : chaos_(chaos),
        world_(chaos, folder),
        workload_(world_),
        reader_(world_, workload_),
        operator_(world_, workload_),
        consumer_(world_) {
    chaos.set_on_crash([this] { chaos_.Find(audit::CheckSafe(world_.site())); });
  }

  void Run() {
    Storm();
    chaos_.Calm();
    chaos_.Find(audit::CheckSafe(world_.site()));
    if (const absl::Status status = SettleAndAudit(); !status.ok()) {
      chaos_.Find({"it does not settle: " + MessageOf(status)});
    }
  }

 private:
  // The storm lasts as long as the operators have commands to give.
  void Storm() {
    bool raging = true;
    std::vector<std::thread> others;
    const auto repeat = [&](absl::Duration pause, const std::function<void()>& act) {
      others.emplace_back([&, pause, act] {
        for (int left = kMostActs; raging && left > 0; --left) {
          absl::SleepFor(pause / 4 + chaos_.UpTo(3 * pause));
          if (raging) {
            act();
          }
        }
      });
    };
    for (Host<Coordinator>& host : world_.coordinators()) {
      repeat(3 * Chaos::kLease, [this, &host] { Tick(host).IgnoreError(); });
    }
    repeat(chaos_.Pick({1, 2, 6}) * Chaos::kLease / 4,
           [this] { chaos_.OneIn(4) ? reader_.Act() : workload_.Act(); });
    repeat(Chaos::kLease / 2, [this] { operator_.AbandonAny(); });
    if (world_.spec().feed.enabled) {
      repeat(3 * Chaos::kLease, [this] { consumer_.CatchUp().IgnoreError(); });
    }
    const auto operate = [this] {
      for (int64_t left = 2 + chaos_.Below(4); left > 0; --left) {
        absl::SleepFor(chaos_.UpTo(2 * Chaos::kLease));
        operator_.Act();
      }
    };
    std::thread colleague(operate);
    operate();
    colleague.join();
    raging = false;
    for (std::thread& other : others) {
      other.join();
    }
  }

  absl::Status Tick(Host<Coordinator>& host) {
    return world_.Command(host, "sweep",
                          [](Coordinator& node, Job& job) { return node.sweeper->Tick(job); });
  }

  // The operator only takes back a freeze and repeats an erasure. The rest is what `serve` does.
  absl::Status SettleAndAudit() {
    World::PassEveryDeadline();
    RETURN_IF_ERROR(operator_.SetFrozen(false));
    for (const std::string& session : workload_.doomed()) {
      RETURN_IF_ERROR(operator_.Erase(session));
      workload_.NoteErased(session);
    }
    RETURN_IF_ERROR(Settle());
    if (!chaos_.report().findings.empty()) {
      return absl::OkStatus();
    }
    for (const std::string& session : workload_.Sessions()) {
      RETURN_IF_ERROR(reader_.CheckSession(session));
    }
    RETURN_IF_ERROR(world_.is_searched() ? reader_.CheckSearch() : absl::OkStatus());
    if (world_.spec().feed.enabled) {
      RETURN_IF_ERROR(consumer_.CatchUp());
      chaos_.Find(consumer_.replica().Check(workload_.twin()));
    }
    RETURN_IF_ERROR(operator_.RestoreAll());
    chaos_.Find(audit::CheckRestored(world_.site(), workload_.twin()));
    return absl::OkStatus();
  }

  absl::Status Settle() {
    // One to unwind, one to restore a session that has strays, and one to archive it afresh.
    constexpr int kMostRounds = 3;
    audit::Findings findings;
    for (int round = 0; round < kMostRounds; ++round) {
      RETURN_IF_ERROR(Tick(world_.AnyCoordinator()));
      World::PassEveryDeadline();
      RETURN_IF_ERROR(operator_.Collect());
      findings = audit::CheckSettled(world_.site());
      for (const std::string& session : workload_.Unswept()) {
        findings.push_back(fmt::format("session {} has finished, and stays in the root", session));
      }
      if (findings.empty()) {
        break;
      }
    }
    chaos_.Find(findings);
    return absl::OkStatus();
  }

  static constexpr int kMostActs = 60;

  Chaos& chaos_;
  World world_;
  Workload workload_;
  Reader reader_;
  Operator operator_;
  FeedConsumer consumer_;
};

// Only one thread runs at a time, so SQLite needs no locks and the allocator one arena.
bool TuneForSpeed() {
  sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MXFAST, 0);
  mallopt(M_MMAP_THRESHOLD, 16 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 256 * kMiB);
  return true;
}

}  // namespace

Report Simulate(uint64_t seed, Bug bug) {
  [[maybe_unused]] static const bool tuned = TuneForSpeed();
  // In memory, where syncs cost nothing.
  const std::filesystem::path folder = fmt::format("/dev/shm/coldshard-simulation-{}", getpid());
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  Chaos chaos(seed, bug);
  Simulation(chaos, folder).Run();
  std::filesystem::remove_all(folder);
  return std::move(chaos.report());
}

}  // namespace coldshard::simulation

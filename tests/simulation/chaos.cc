#include "tests/simulation/chaos.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstdio>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"

namespace coldshard::simulation {
namespace {

struct FaultInfo {
  const char* name;
  int64_t one_in;  // At its most frequent.
};

constexpr std::array<FaultInfo, static_cast<size_t>(Fault::kCount)> kFaults{{
    {"lost request", 20},
    {"lost reply", 20},
    {"cut stream", 20},
    {"repeated call", 12},
    {"late call", 16},
    {"slow call", 20},
    {"crash", 250},
    {"pause", 150},
    {"clock jump", 300},
    {"failed commit", 50},
    {"unanswered commit", 40},
}};

Chaos* current = nullptr;

// Makes a store's queries find NULL for its epochs, tombstones and horizon: no lease is ever stale.
int HideEpochs(void*, int action, const char* table, const char* column, const char*, const char*) {
  static bool in_query = false;
  if (action == SQLITE_SELECT || action == SQLITE_INSERT || action == SQLITE_UPDATE) {
    in_query = action == SQLITE_SELECT;
  }
  const std::string read =
      in_query && action == SQLITE_READ ? fmt::format("{}.{}", table, column) : "";
  return read == "coldshard_leases.epoch" || read == "coldshard_leases.abandoned" ||
                 read == "coldshard_store.oldest_open_migration"
             ? SQLITE_IGNORE
             : SQLITE_OK;
}

bool IsExplained(const absl::Status& status) {
  switch (ReasonOf(status)) {
    case Reason::kUnknown:  // The network's, or a crash.
    case Reason::kIoError:  // A commit that MayCommit refused.
    case Reason::kConstraintFailed:
    case Reason::kBusy:
    case Reason::kSessionNotFound:
    case Reason::kMigrationNotFound:  // An erasure forgets them.
    case Reason::kNotFinished:
    case Reason::kSessionChanged:
    case Reason::kSessionArchived:
    case Reason::kFrozen:
    case Reason::kStaleEpoch:
    case Reason::kLeaseHeld:
    case Reason::kPastPointOfNoReturn:
    case Reason::kLocationChanged:
      return true;
    default:
      return false;
  }
}

}  // namespace

Chaos::Chaos(uint64_t seed, Bug bug) : Dice(seed), bug_(bug) {
  StartTime([this, seed](std::string_view why) {
    constexpr size_t kLinesShown = 60;
    const std::vector<std::string>& trace = report_.trace;
    for (size_t i = trace.size() - std::min(trace.size(), kLinesShown); i < trace.size(); ++i) {
      fmt::print(stderr, "{}\n", trace[i]);
    }
    fmt::print(stderr, "seed {} is stuck: {}\n", seed, why);
  });
  started_at_ = TrueTime();
  // With every fault at once, no move would get far enough to meet the rarer races.
  for (size_t i = 0; i < kFaults.size(); ++i) {
    one_in_[i] = kFaults[i].one_in * Pick({0, 0, 1, 3, 6});
  }
  current = this;
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(HookConnection));
}

Chaos::~Chaos() { sqlite3_cancel_auto_extension(reinterpret_cast<void (*)()>(HookConnection)); }

absl::Duration Chaos::UpTo(absl::Duration longest) {
  const absl::Duration scale = longest / (int64_t{1} << Below(8));
  return absl::Microseconds(1 + Below(absl::ToInt64Microseconds(scale) + 1));
}

bool Chaos::Strikes(Fault fault) {
  const auto index = static_cast<size_t>(fault);
  if (one_in_[index] == 0 || !OneIn(one_in_[index])) {
    return false;
  }
  Count(fmt::format("fault: {}", kFaults[index].name));
  return true;
}

void Chaos::Dawdle() {
  if (OneIn(4)) {
    absl::SleepFor(UpTo(absl::Milliseconds(4)));
  }
  const Process* const process = CurrentProcess();
  while (process != nullptr && process->alive && TrueTime() < process->paused_until) {
    absl::SleepFor(process->paused_until - TrueTime());
  }
}

void Chaos::Later(std::function<void()> work) {
  const RunningIn network(nullptr);
  late_calls_.emplace_back([delay = UpTo(16 * kLease), work = std::move(work)] {
    absl::SleepFor(delay);
    work();
  });
}

void Chaos::Calm() {
  Trace("faults stop");
  one_in_ = {};
  for (Process& process : processes_) {
    process.clock_error = absl::ZeroDuration();
    process.restarts_at = absl::InfinitePast();
  }
  for (; !late_calls_.empty(); late_calls_.pop_front()) {
    late_calls_.front().join();
  }
}

Process* Chaos::NewProcess(const std::string& name) {
  return &processes_.emplace_back(Process{name});
}

void Chaos::Trace(std::string_view event) {
  const Process* const process = CurrentProcess();
  report_.trace.push_back(
      fmt::format("{:>9} {}{}: {}", absl::ToInt64Microseconds(TrueTime() - started_at_),
                  process == nullptr ? "-" : process->name,
                  process != nullptr && !process->alive ? " (dead)" : "", event));
}

void Chaos::Count(const std::string& event) {
  Trace(event);
  ++report_.counts[event];
}

void Chaos::Judge(std::string_view action, const absl::Status& status) {
  const std::string reason = ReasonName(status);
  Count(fmt::format("{}: {}", action,
                    status.ok()      ? "OK"
                    : reason.empty() ? "UNAVAILABLE"
                                     : reason));
  if (!status.ok() && !IsExplained(status)) {
    Find({fmt::format("{} failed with {}: {}", action, reason, MessageOf(status))});
  }
}

void Chaos::Find(const std::vector<std::string>& findings) {
  for (const std::string& finding : findings) {
    Trace("FINDING: " + finding);
    report_.findings.push_back(finding);
  }
}

int Chaos::HookConnection(sqlite3* db, const char** /*error*/, const void* /*api*/) {
  if (CurrentProcess() == nullptr) {
    return SQLITE_OK;
  }
  sqlite3_trace_v2(
      db, SQLITE_TRACE_STMT,
      [](unsigned, void*, void*, void* sql) {
        current->AtStatement(static_cast<const char*>(sql));
        return 0;
      },
      nullptr);
  sqlite3_commit_hook(
      db, [](void* hooked) { return current->MayCommit(static_cast<sqlite3*>(hooked)) ? 0 : 1; },
      db);
  if (current->bug_ == Bug::kStoresIgnoreEpochs) {
    sqlite3_set_authorizer(db, HideEpochs, nullptr);
  }
  return SQLITE_OK;
}

void Chaos::AtStatement(std::string_view sql) {
  Process* const process = CurrentProcess();
  if (process == nullptr || !process->alive) {
    return;
  }
  if (sql == "COMMIT" && OneIn(16)) {
    absl::SleepFor(UpTo(absl::Milliseconds(2)));  // So that others meet its lock or its snapshot.
  }
  if (!sql.starts_with("BEGIN")) {
    return;
  }
  if (Strikes(Fault::kCrash)) {
    process->alive = false;
    process->restarts_at = TrueTime() + UpTo(2 * kLease);
    const RunningIn harness(nullptr);
    on_crash_();
  } else if (Strikes(Fault::kPause)) {
    process->paused_until = TrueTime() + kLease / 2 + UpTo(8 * kLease);
  } else if (Strikes(Fault::kClockJump)) {
    process->clock_error = Pick({-1, 1}) * UpTo(OneIn(4) ? kClockSpread / 2 : 16 * kLease);
  }
  Dawdle();
}

bool Chaos::MayCommit(sqlite3* db) {
  const Process* const process = CurrentProcess();
  if (process == nullptr || sqlite3_txn_state(db, "main") != SQLITE_TXN_WRITE) {
    return true;
  }
  if (!process->alive || Strikes(Fault::kFailedCommit)) {
    return false;
  }
  Trace("commits");
  return true;
}

}  // namespace coldshard::simulation

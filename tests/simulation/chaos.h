// The source of a seed's every choice and fault, and the record of what came of them.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "tests/simulation/report.h"
#include "tests/simulation/scheduler.h"
#include "tests/support/dice.h"

struct sqlite3;

namespace coldshard::simulation {

enum class Fault {
  // To a call.
  kLostRequest,
  kLostReply,
  kCutStream,
  kRepeatedCall,  // It also arrives a second time, perhaps much later.
  kLateCall,      // Its caller gives up, and then it arrives, behind later calls.
  kSlowCall,
  // To a process, as any of its SQLite transactions begins or ends.
  kCrash,  // It commits nothing more and is heard no more, while its threads unwind.
  kPause,
  kClockJump,
  kFailedCommit,
  kUnansweredCommit,  // A shared journal commits, and its client cannot find that out.
  kCount,
};

// One at a time: it hooks each SQLite connection that a simulated process opens.
class Chaos : public Dice {
 public:
  // The lease time that its delays are scaled to.
  static constexpr absl::Duration kLease = absl::Milliseconds(60);
  // No two clocks differ by more than this.
  static constexpr absl::Duration kClockSpread = absl::Hours(2);

  // The seed also picks which faults occur at all, and how often.
  Chaos(uint64_t seed, Bug bug);
  Chaos(const Chaos&) = delete;
  Chaos& operator=(const Chaos&) = delete;
  ~Chaos();

  Bug bug() const { return bug_; }

  // Mostly short: each halving of `longest` is as likely as any other.
  absl::Duration UpTo(absl::Duration longest);

  // Decides, and records it if so.
  bool Strikes(Fault fault);
  // Lets a little time pass, and a lot while the current process is paused.
  void Dawdle();
  // Runs `work` after a delay, on a thread of its own.
  void Later(std::function<void()> work);
  // Ends the faults, revives and resynchronizes every process, and waits for late calls.
  void Calm();

  Process* NewProcess(const std::string& name);
  void set_on_crash(std::function<void()> on_crash) { on_crash_ = std::move(on_crash); }

  void Trace(std::string_view event);
  // Trace, and counts it.
  void Count(const std::string& event);
  // Counts how `action` ended. A failure that no fault here can explain, such as damage, is a
  // finding.
  void Judge(std::string_view action, const absl::Status& status);
  void Find(const std::vector<std::string>& findings);

  Report& report() { return report_; }

 private:
  static int HookConnection(sqlite3* db, const char** error, const void* api);
  void AtStatement(std::string_view sql);
  bool MayCommit(sqlite3* db);

  const Bug bug_;
  absl::Time started_at_;
  std::array<int64_t, static_cast<size_t>(Fault::kCount)> one_in_{};  // 0 for never.
  std::deque<Process> processes_;
  std::deque<std::thread> late_calls_;
  std::function<void()> on_crash_ = [] {};
  Report report_;
};

}  // namespace coldshard::simulation

// Real threads that take turns, in simulated time.
//
// Only the thread that holds the baton runs. It passes the baton when it sleeps or waits, to the
// thread that is due first, and the clock moves straight to that moment. So the order of everything
// follows from the durations slept, and no sleep takes any time.
//
// The product needs no change for this: seams.cc puts the scheduler under the clock, the sleeps,
// the threads, the futures and the absl::Mutex of any program that links it. A thread that blocks
// on anything else, such as a std::mutex, keeps the baton and so hangs the program.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace coldshard::simulation {

// One life of one simulated process.
struct Process {
  std::string name;
  bool alive = true;
  absl::Duration clock_error;
  absl::Time paused_until = absl::InfinitePast();
  absl::Time restarts_at = absl::InfinitePast();  // Once it is dead.
};

// The process that this thread is running in. Null for the harness and the application, to which
// nothing ever happens. A new thread starts in its maker's.
Process* CurrentProcess();

class RunningIn {
 public:
  explicit RunningIn(Process* process);
  RunningIn(const RunningIn&) = delete;
  RunningIn& operator=(const RunningIn&) = delete;
  ~RunningIn();

 private:
  Process* const before_;
};

// absl::Now() is this plus the current process's error.
absl::Time TrueTime();

// Sets the clock to a fixed moment. No other thread may exist. `on_stuck` is told if the threads
// deadlock or go on without end, and then the program aborts.
void StartTime(std::function<void(std::string_view why)> on_stuck);

// Every wait that ends within `duration` is due at once, so a periodic task runs only once.
void SkipTime(absl::Duration duration);

// Lets time pass until every other thread, of which none may be periodic, has ended.
void AwaitOtherThreads();

// For seams.cc.

// Passes the baton until `deadline`, or until Signal(`event`). False if it was the deadline.
bool Wait(const void* event, absl::Time deadline);
void Signal(const void* event);

// A thread is enrolled by its maker, and then does all its work in RunEnrolled.
struct Task;
Task* Enroll();
void RunEnrolled(Task* task, const std::function<void()>& work);

}  // namespace coldshard::simulation

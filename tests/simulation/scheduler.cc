#include "tests/simulation/scheduler.h"

#include <semaphore.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <tuple>
#include <utility>

namespace coldshard::simulation {

struct Task {
  explicit Task(Process* in) : process(in) { sem_init(&baton, 0, 0); }

  sem_t baton;
  Process* process;
  absl::Time due;
  int64_t turn = 0;  // Breaks ties: first come, first served.
  const void* awaited = nullptr;
  bool signalled = false;
};

namespace {

constexpr absl::Time kStart = absl::FromUnixSeconds(1'700'000'000);

// A seed takes a few thousand.
constexpr int64_t kMostTurns = 2'000'000;

// Only the holder of the baton touches this.
struct Schedule {
  std::list<Task> tasks;
  Task* running = &tasks.emplace_back(nullptr);  // The main thread.
  absl::Time now = kStart;
  int64_t turns = 0;
  std::function<void(std::string_view)> on_stuck = [](std::string_view) {};
};

// Never destroyed, since the clock is also read while the program exits.
Schedule& TheSchedule() {
  static auto* const schedule = new Schedule;
  return *schedule;
}

void MakeDue(Task& task, absl::Time at) {
  task.due = std::max(at, TheSchedule().now);
  task.turn = ++TheSchedule().turns;
}

Task& PickNext() {
  Schedule& schedule = TheSchedule();
  Task& next = *std::ranges::min_element(
      schedule.tasks, {}, [](const Task& task) { return std::tuple(task.due, task.turn); });
  if (next.due == absl::InfiniteFuture() || schedule.turns > kMostTurns) {
    schedule.on_stuck(schedule.turns > kMostTurns ? "it never ends" : "every thread is blocked");
    std::abort();
  }
  schedule.now = std::max(schedule.now, next.due);
  schedule.running = &next;
  return next;
}

void AwaitBaton(Task& task) {
  while (sem_wait(&task.baton) != 0) {
  }
}

}  // namespace

Process* CurrentProcess() { return TheSchedule().running->process; }

RunningIn::RunningIn(Process* process)
    : before_(std::exchange(TheSchedule().running->process, process)) {}

RunningIn::~RunningIn() { TheSchedule().running->process = before_; }

absl::Time TrueTime() { return TheSchedule().now; }

void StartTime(std::function<void(std::string_view why)> on_stuck) {
  Schedule& schedule = TheSchedule();
  schedule.now = kStart;
  schedule.turns = 0;
  schedule.on_stuck = std::move(on_stuck);
}

void SkipTime(absl::Duration duration) { TheSchedule().now += duration; }

void AwaitOtherThreads() {
  while (TheSchedule().tasks.size() > 1) {
    Wait(nullptr, TrueTime() + absl::Seconds(1));
  }
}

bool Wait(const void* event, absl::Time deadline) {
  Task& task = *TheSchedule().running;
  task.awaited = event;
  task.signalled = false;
  MakeDue(task, deadline);
  if (Task& next = PickNext(); &next != &task) {
    sem_post(&next.baton);
    AwaitBaton(task);
  }
  task.awaited = nullptr;
  return task.signalled;
}

void Signal(const void* event) {
  for (Task& task : TheSchedule().tasks) {
    if (task.awaited == event) {
      task.signalled = true;
      MakeDue(task, TrueTime());
    }
  }
}

Task* Enroll() {
  Task& task = TheSchedule().tasks.emplace_back(CurrentProcess());
  MakeDue(task, TrueTime());
  return &task;
}

void RunEnrolled(Task* task, const std::function<void()>& work) {
  AwaitBaton(*task);
  work();
  TheSchedule().tasks.remove_if([&](const Task& each) { return &each == task; });
  sem_post(&PickNext().baton);
}

}  // namespace coldshard::simulation

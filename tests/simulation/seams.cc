// Replaces the few functions through which the product, Abseil, libstdc++ and SQLite tell the time,
// sleep, wait, start threads and size up the machine. A program's own definitions come before those
// of its libraries.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <future>
#include <memory>
#include <set>
#include <thread>

#include "absl/base/internal/thread_identity.h"
#include "absl/synchronization/internal/per_thread_sem.h"
#include "absl/time/clock.h"
#include "base/async.h"
#include "tests/simulation/scheduler.h"

namespace {

namespace sim = coldshard::simulation;

template <typename Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void Sleep(absl::Duration duration) { sim::Wait(nullptr, sim::TrueTime() + duration); }

struct Start {
  sim::Task* task;
  void* (*routine)(void*);
  void* argument;
};

std::set<pthread_t> unfinished;  // The address of each is the event of its finishing.

void* RunThread(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  void* result = nullptr;
  sim::RunEnrolled(start->task, [&] {
    result = start->routine(start->argument);
    const auto self = unfinished.find(pthread_self());
    sim::Signal(&*self);
    unfinished.erase(self);
  });
  return result;
}

}  // namespace

absl::Time absl::Now() {
  const sim::Process* const process = sim::CurrentProcess();
  return sim::TrueTime() + (process == nullptr ? absl::ZeroDuration() : process->clock_error);
}

// Without the pool, whose idle threads would carry over from one seed to the next.
void coldshard::RunAside(std::function<void()> task) { std::thread(std::move(task)).detach(); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the libraries' are reserved.

unsigned std::thread::hardware_concurrency() noexcept { return 2; }

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return time_point(nanoseconds(absl::ToUnixNanos(sim::TrueTime())));
}

// Every wait for a std::future goes through these three. False means that it timed out.
bool std::__atomic_futex_unsigned_base::_M_futex_wait_until(unsigned* word, unsigned /*value*/,
                                                            bool has_timeout, chrono::seconds whole,
                                                            chrono::nanoseconds rest) {
  return sim::Wait(word, has_timeout ? absl::UnixEpoch() + absl::FromChrono(whole + rest)
                                     : absl::InfiniteFuture());
}

bool std::__atomic_futex_unsigned_base::_M_futex_wait_until_steady(unsigned* word, unsigned value,
                                                                   bool has_timeout,
                                                                   chrono::seconds whole,
                                                                   chrono::nanoseconds rest) {
  return _M_futex_wait_until(word, value, has_timeout, whole, rest);
}

void std::__atomic_futex_unsigned_base::_M_futex_notify_all(unsigned* word) { sim::Signal(word); }

extern "C" {

// Batches and placement go by the free space, so every disk has a terabyte.
int statvfs(const char* /*path*/, struct statvfs* disk) noexcept {
  constexpr fsblkcnt_t kBlocks = 1 << 28;
  *disk = {.f_bsize = 4096,
           .f_frsize = 4096,
           .f_blocks = kBlocks,
           .f_bfree = kBlocks,
           .f_bavail = kBlocks};
  return 0;
}

int gettimeofday(timeval* now, void* /*zone*/) noexcept {
  *now = absl::ToTimeval(absl::Now());
  return 0;
}

int usleep(useconds_t duration) {
  Sleep(absl::Microseconds(duration));
  return 0;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  static const auto create =
      Real<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>("pthread_create");
  auto start = std::make_unique<Start>(Start{sim::Enroll(), routine, argument});
  const int error = create(thread, attributes, RunThread, start.release());
  unfinished.insert(*thread);
  return error;
}

int pthread_join(pthread_t thread, void** result) {
  static const auto join = Real<int(pthread_t, void**)>("pthread_join");
  if (const auto found = unfinished.find(thread); found != unfinished.end()) {
    sim::Wait(&*found, absl::InfiniteFuture());
  }
  return join(thread, result);
}

// Abseil's own extension points for a scheduler. Every wait of an absl::Mutex goes through them.
void ABSL_INTERNAL_C_SYMBOL(AbslInternalSleepFor)(absl::Duration duration) { Sleep(duration); }

void ABSL_INTERNAL_C_SYMBOL(AbslInternalPerThreadSemPost)(
    absl::base_internal::ThreadIdentity* identity) {
  sim::Signal(identity);
}

bool ABSL_INTERNAL_C_SYMBOL(AbslInternalPerThreadSemWait)(
    absl::synchronization_internal::KernelTimeout timeout) {
  const absl::Duration left = timeout.has_timeout()
                                  ? absl::TimeFromTimespec(timeout.MakeAbsTimespec()) - absl::Now()
                                  : absl::InfiniteDuration();
  return sim::Wait(absl::base_internal::CurrentThreadIdentityIfPresent(), sim::TrueTime() + left);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

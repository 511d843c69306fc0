// Replaces the few functions through which the product, Abseil and SQLite tell the time, sleep,
// wait and start threads. A program's own definitions come before those of its shared libraries.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#include <ctime>
#include <memory>
#include <set>

#include "absl/base/internal/thread_identity.h"
#include "absl/synchronization/internal/per_thread_sem.h"
#include "absl/time/clock.h"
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

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" {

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
  const int error =
      create(thread, attributes, RunThread, new Start{sim::Enroll(), routine, argument});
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

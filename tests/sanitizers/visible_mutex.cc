// absl::Mutex, for ThreadSanitizer. The system's Abseil is not instrumented, so its locking would
// be invisible, and all that it guards would be reported. These definitions take the place of the
// shared library's, as a plain polling lock. Readers exclude each other too.
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"

namespace absl {
ABSL_NAMESPACE_BEGIN
namespace {

void Pause() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

}  // namespace

bool Mutex::TryLock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  return mu_.exchange(1, std::memory_order_acquire) == 0;
}

void Mutex::Lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  while (!TryLock()) {
    Pause();
  }
}

void Mutex::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS { mu_.store(0, std::memory_order_release); }

void Mutex::ReaderLock() ABSL_NO_THREAD_SAFETY_ANALYSIS { Lock(); }

void Mutex::ReaderUnlock() ABSL_NO_THREAD_SAFETY_ANALYSIS { Unlock(); }

void Mutex::AssertHeld() const {
  ABSL_RAW_CHECK(mu_.load(std::memory_order_relaxed) != 0, "the mutex is not held");
}

void Mutex::AssertReaderHeld() const { AssertHeld(); }

bool Mutex::AwaitWithDeadline(const Condition& cond, Time deadline) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  while (!cond.Eval()) {
    if (Now() >= deadline) {
      return false;
    }
    Unlock();
    Pause();
    Lock();
  }
  return true;
}

bool Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  return AwaitWithDeadline(cond, Now() + timeout);
}

void Mutex::Await(const Condition& cond) { AwaitWithDeadline(cond, InfiniteFuture()); }

bool Mutex::LockWhenWithDeadline(const Condition& cond,
                                 Time deadline) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  Lock();
  return AwaitWithDeadline(cond, deadline);
}

bool Mutex::LockWhenWithTimeout(const Condition& cond,
                                Duration timeout) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  return LockWhenWithDeadline(cond, Now() + timeout);
}

void Mutex::LockWhen(const Condition& cond) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  LockWhenWithDeadline(cond, InfiniteFuture());
}

ABSL_NAMESPACE_END
}  // namespace absl

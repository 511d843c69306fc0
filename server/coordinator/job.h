// One long call, such as a sweep: what it has done so far, and whether it should go on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "storage/journal/backlog.h"
#include "storage/store.h"

namespace coldshard {

struct Tally {
  int64_t sessions = 0;
  CopyStats moved;  // Of those sessions. With no hash.
  int64_t blocked_sessions = 0;
  int64_t failed_sessions = 0;

  // For a progress bar: counts sessions that are under way too.
  double rows_done = 0;
  double bytes_done = 0;
  int64_t rows_expected = 0;

  Backlog backlog;
  std::string stopped_by;
};

// Thread-safe. It never calls its listener from two threads at once.
class Job {
 public:
  struct Listener {
    std::function<bool()> cancelled = [] { return false; };
    std::function<void(const Tally&)> on_progress = [](const Tally&) {};
    // `status` is OK for a session that a dry run would move.
    std::function<void(const SessionKey& key, int64_t rows, const absl::Status& status)>
        on_session = [](const auto&, auto, const auto&) {};
  };

  Job();
  explicit Job(Listener listener) : listener_(std::move(listener)) {}

  // CANCELLED once the caller has gone.
  absl::Status CheckCancelled();
  absl::Status Sleep(absl::Duration duration);

  // For a step that does `share` of the work of moving a row.
  Progress Meter(double share);

  // `rows` more are still to come, beyond those done.
  void Expect(int64_t rows);

  void Moved(const CopyStats& stats);
  void WouldMove(const SessionKey& key, int64_t rows);
  void Blocked(const SessionKey& key, int64_t rows, const absl::Status& why);
  void Failed(const SessionKey& key, int64_t rows, const absl::Status& why);
  void EndWith(const Backlog& backlog, std::string stopped_by);

  Tally tally();

 private:
  absl::Mutex mutex_;
  const Listener listener_;
  Tally tally_ ABSL_GUARDED_BY(mutex_);
  absl::Time reported_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

#include "server/coordinator/job.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"

namespace coldshard {
namespace {

constexpr absl::Duration kReportInterval = absl::Milliseconds(100);

}  // namespace

Job::Job() : Job(Listener{}) {}

absl::Status Job::CheckCancelled() {
  const absl::MutexLock lock(&mutex_);
  return listener_.cancelled() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

absl::Status Job::Sleep(absl::Duration duration) {
  for (; duration > absl::ZeroDuration(); duration -= kReportInterval) {
    RETURN_IF_ERROR(CheckCancelled());
    absl::SleepFor(std::min(duration, kReportInterval));
  }
  return absl::OkStatus();
}

Progress Job::Meter(double share) {
  return [this, share](int64_t rows, int64_t bytes) {
    {
      const absl::MutexLock lock(&mutex_);
      tally_.rows_done += share * static_cast<double>(rows);
      tally_.bytes_done += share * static_cast<double>(bytes);
      if (const absl::Time now = absl::Now(); now - reported_at_ >= kReportInterval) {
        reported_at_ = now;
        listener_.on_progress(tally_);
      }
    }
    return CheckCancelled();
  };
}

void Job::Expect(int64_t rows) {
  const absl::MutexLock lock(&mutex_);
  tally_.rows_expected = static_cast<int64_t>(tally_.rows_done) + rows;
}

void Job::Moved(const CopyStats& stats) {
  const absl::MutexLock lock(&mutex_);
  ++tally_.sessions;
  tally_.moved += stats;
}

void Job::WouldMove(const SessionKey& key, int64_t rows) {
  Moved({.rows = rows});
  const absl::MutexLock lock(&mutex_);
  listener_.on_session(key, rows, absl::OkStatus());
}

void Job::Blocked(const SessionKey& key, int64_t rows, const absl::Status& why) {
  const absl::MutexLock lock(&mutex_);
  ++tally_.blocked_sessions;
  listener_.on_session(key, rows, why);
}

void Job::Failed(const SessionKey& key, int64_t rows, const absl::Status& why) {
  const absl::MutexLock lock(&mutex_);
  ++tally_.failed_sessions;
  listener_.on_session(key, rows, why);
}

void Job::EndWith(const Backlog& backlog, std::string stopped_by) {
  const absl::MutexLock lock(&mutex_);
  tally_.backlog = backlog;
  tally_.stopped_by = std::move(stopped_by);
}

Tally Job::tally() {
  const absl::MutexLock lock(&mutex_);
  return tally_;
}

}  // namespace coldshard

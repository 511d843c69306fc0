#include "storage/root/pacer.h"

#include <algorithm>
#include <array>

namespace coldshard {
namespace {

constexpr int64_t kLightestBatch = 16;

// The longest sleep that SQLite's own busy handler can be in after waiting for `waited`.
absl::Duration LongestBusySleep(absl::Duration waited) {
  constexpr std::array kSleepsMs{1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50, 100};
  for (const int sleep_ms : kSleepsMs) {
    waited -= absl::Milliseconds(sleep_ms);
    if (waited <= absl::ZeroDuration()) {
      return absl::Milliseconds(sleep_ms);
    }
  }
  return absl::Milliseconds(kSleepsMs.back());
}

}  // namespace

bool Pacer::ApplicationIsQuiet(absl::Time now) const {
  return now - application_wrote_at_ > options_.quiet_after;
}

absl::Duration Pacer::LockTime(absl::Time now) const {
  return ApplicationIsQuiet(now) ? std::max(options_.quiet_lock_time, options_.lock_time)
                                 : options_.lock_time;
}

int64_t Pacer::BatchWeight(absl::Time now) const {
  return std::min(std::clamp(LockTime(now) / unit_cost_, kLightestBatch, ceiling_),
                  options_.max_batch_rows);
}

void Pacer::NoteBatch(int64_t weight, absl::Duration held, absl::Time now) {
  // A remnant's time is mostly the commit, and says little about the cost of a row.
  if (weight > 0 && (weight * 2 >= BatchWeight(now) || held > LockTime(now))) {
    const absl::Duration cost = std::max(held / weight, absl::Nanoseconds(1));
    unit_cost_ = (unit_cost_ + cost) / 2;
    ceiling_ = std::max(weight * 2, kLightestBatch);
  }
  if (now - held >= next_batch_at_) {
    last_gap_ended_at_ = now - held;
  }
  const absl::Duration stretch = now - last_gap_ended_at_;
  next_batch_at_ = now + LongestBusySleep(stretch) + absl::Microseconds(500);
  const absl::Duration slack = ApplicationIsQuiet(now) ? LockTime(now) / 4 : -LockTime(now) / 2;
  next_step_at_ = stretch < LockTime(now) + slack ? now : next_batch_at_;
}

}  // namespace coldshard

#include "storage/root/pacer.h"

#include <gtest/gtest.h>

namespace coldshard {
namespace {

class Pacing : public testing::Test {
 protected:
  // Runs batches whose rows cost `row_cost` each, and returns how long the last held the lock.
  absl::Duration Settle(absl::Duration row_cost, int batches = 20) {
    absl::Duration held;
    for (int i = 0; i < batches; ++i) {
      const int64_t weight = pacer_.BatchWeight(now_);
      held = weight * row_cost;
      now_ += held;
      pacer_.NoteBatch(weight, held, now_);
    }
    return held;
  }

  StorageOptions options_;
  Pacer pacer_{options_};
  absl::Time now_ = absl::UnixEpoch();
};

TEST_F(Pacing, BatchesSettleOnTheLockTimeWhateverARowCosts) {
  for (const int cost_us : {10, 500, 20}) {
    EXPECT_NEAR(absl::FDivDuration(Settle(absl::Microseconds(cost_us)), options_.quiet_lock_time),
                1, 0.05);
  }
}

TEST_F(Pacing, TheVeryNextBatchIsShortOnceTheApplicationWrites) {
  Settle(absl::Microseconds(10));
  pacer_.NoteApplicationWrite(now_);
  EXPECT_LE(Settle(absl::Microseconds(10), 1), options_.lock_time);
  now_ += 2 * options_.quiet_after;
  EXPECT_GT(Settle(absl::Microseconds(10)), 2 * options_.lock_time);
}

TEST_F(Pacing, TheGapOutlastsTheSleepOfAWaitingWriter) {
  // SQLite's handler wakes 1, 3, 8, 18, 33, 53, 78, 103, 128 and 178 ms after it began to wait.
  for (const auto& [held_ms, sleep_ms] :
       {std::pair(2, 2), {12, 10}, {20, 15}, {100, 25}, {150, 50}}) {
    now_ += absl::Seconds(1);
    pacer_.NoteBatch(100, absl::Milliseconds(held_ms), now_);
    EXPECT_GT(pacer_.next_batch_at() - now_, absl::Milliseconds(sleep_ms));
  }
}

TEST_F(Pacing, BriefStepsShareATurnUntilTogetherTheyNeedAGap) {
  pacer_.NoteApplicationWrite(now_);
  const absl::Time began = now_;
  while (pacer_.next_step_at() <= now_) {
    ASSERT_LT(now_ - began, options_.lock_time);
    now_ += absl::Milliseconds(1);
    pacer_.NoteBatch(0, absl::Milliseconds(1), now_);
  }
  EXPECT_GT(now_ - began, absl::Milliseconds(3));
  // A writer that has waited through all of them is in a sleep of 5 ms or more.
  EXPECT_GT(pacer_.next_step_at() - now_, absl::Milliseconds(5));
}

}  // namespace
}  // namespace coldshard

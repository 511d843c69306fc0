// A session's next move begins while the work of its last is still running.
#include <thread>

#include "absl/synchronization/notification.h"
#include "server/coordinator/mover.h"
#include "server/coordinator/moves.h"
#include "tests/protocol/upkeep_fixture.h"

namespace coldshard {
namespace {

using Overlap = Upkeep;

TEST_F(Overlap, ARestoreWaitsForAPurgeThatIsRunning) {
  absl::Notification waiting;
  std::thread restorer;
  DoAt("during Purge", [&] {
    EXPECT_GT(RowsInRoot("b"), 0);
    restorer = std::thread([&] {
      // It asks once as it first tries for the lease, and again only as it waits for it.
      int asked = 0;
      Job job({.cancelled = [&] {
        if (++asked == 4) {
          waiting.Notify();
        }
        return false;
      }});
      EXPECT_OK(coldshard::Restore(project(), job, Key("b"), ConflictPolicy::kRefuse));
    });
    waiting.WaitForNotification();
    EXPECT_EQ(Latest().state, MigrationState::kPublished);
  });
  EXPECT_OK(Archive("b"));
  ASSERT_TRUE(reached());
  restorer.join();
  EXPECT_EQ(RowsInRoot("b"), 2 * kMessages);
  ExpectNothingLost();
}

TEST_F(Overlap, APurgeThatARestoreHasOvertakenDeletesNoMore) {
  DoAt("during Purge", [&] {
    EXPECT_GT(RowsInRoot("b"), 0);
    AdvanceClock(2 * moves_.lease);
    EXPECT_OK(Restore("b"));
  });
  Job job;
  const MovePlan plan{.key = Key("b"), .target_shard = "one"};
  absl::Status setback;
  Mover mover(project(), job, [&](const Setback& each) { setback = each.why; });
  ASSERT_OK(mover.Start({&plan, 1}));
  ASSERT_OK(mover.Finish(/*retry=*/false));
  EXPECT_THAT(setback, FailsWith(Reason::kStaleEpoch));
  EXPECT_EQ(RowsInRoot("b"), 2 * kMessages);
  ExpectNothingLost();
}

TEST_F(Overlap, ADropThatArrivesAfterTheNextArchiveTakesOnlyTheOldCopy) {
  const CopyId old_copy{Raw(Latest().id)};
  const Binding as_it_was = project().binding("one").value();
  ASSERT_OK(Restore("a"));
  ASSERT_OK(Archive("a"));
  const auto dropped = estate().shard("one").value()->Drop(as_it_was, {old_copy}, INT64_MAX);
  EXPECT_EQ(dropped.value().copies, 1);
  EXPECT_TRUE(Read("a", "messages").value() == messages_);
  ExpectNothingLost();
}

}  // namespace
}  // namespace coldshard

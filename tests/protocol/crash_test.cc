// A crash at each step of each direction, and again during the recovery.
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

class Crash : public Cluster, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    GivenDefaultRoot();
    messages_ = Read("a", "messages").value();
    parts_ = Read("a", "parts").value();
    ASSERT_EQ(messages_.size(), kMessages);
  }

  void ExpectWhole() {
    EXPECT_TRUE(Read("a", "messages").value() == messages_);
    EXPECT_TRUE(Read("a", "parts").value() == parts_);
    EXPECT_TRUE(Read("a", "parts", 64, /*newest_first=*/true).value() ==
                std::vector(parts_.rbegin(), parts_.rend()));
  }

  void CrashTwiceIn(const std::function<absl::Status()>& move) {
    CrashAt(GetParam());
    EXPECT_FALSE(move().ok());
    ASSERT_TRUE(reached());
    Restart();
    ExpectWhole();
    CrashAt("after Inspect");
    EXPECT_FALSE(Drain().ok());
    ASSERT_TRUE(reached());
    Restart();
    ExpectWhole();
  }

  std::vector<std::string> messages_;
  std::vector<std::string> parts_;
};

TEST_P(Crash, AnArchiveConverges) {
  CrashTwiceIn([&] { return Archive("a"); });
  ASSERT_OK(Archive("a"));
  EXPECT_EQ(Raw(Latest().id), 1) << "the same migration should have been finished";
  EXPECT_EQ(RowsInRoot("a"), 0);
  ExpectWhole();
  ExpectNothingLost();
}

TEST_P(Crash, ARestoreConverges) {
  ASSERT_OK(Archive("a"));
  CrashTwiceIn([&] { return Restore("a"); });
  ASSERT_OK(Restore("a"));
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  ExpectNothingLost();
}

TEST_P(Crash, ARehomeConverges) {
  ASSERT_OK(Archive("a"));
  CrashTwiceIn([&] { return Rehome("a"); });
  ASSERT_OK(Drain());
  EXPECT_EQ(ShardOf("a"), "two");
  ExpectWhole();
  ExpectNothingLost();
}

TEST_P(Crash, ARestoreCanFollowAnInterruptedArchive) {
  CrashAt(GetParam());
  EXPECT_FALSE(Archive("a").ok());
  Restart();
  ASSERT_OK(Restore("a"));
  ExpectTwinsRows();
  ExpectNothingLost();
}

INSTANTIATE_TEST_SUITE_P(At, Crash,
                         testing::Values("before Prepare", "after Prepare", "after a chunk",
                                         "during Copy", "after Copy", "after Hash", "after Seal",
                                         "before Finalize", "after Finalize", "before Activate",
                                         "after Activate", "after Purge"));

using MidWalk = Crash;

TEST_F(MidWalk, APurgeGoesOnWhereItStoppedAndTakesChildrenFirst) {
  CrashAt("during Purge");
  EXPECT_FALSE(Archive("a").ok());
  EXPECT_GT(RowsInRoot("a"), 0);
  EXPECT_LT(RowsInRoot("a"), 2 * kMessages);
  EXPECT_THAT(app_->Rows("PRAGMA foreign_key_check"), testing::IsEmpty());
  Restart();
  ExpectWhole();
  ASSERT_OK(Restore("a"));
  ExpectNothingLost();
}

TEST_F(MidWalk, AReadIsWholeWhileARestoreGivesRowsNewRowids) {
  ASSERT_OK(Archive("a"));
  const std::string squat =
      "INSERT INTO messages(rowid, id, session) VALUES (41, 'squatter', 'live')";
  app_->Run(squat);
  CrashAt("during Copy");
  EXPECT_FALSE(Restore("a").ok());
  Restart();
  ExpectWhole();
  ASSERT_OK(Restore("a"));
  ExpectWhole();
  EXPECT_GT(app_->Int("SELECT rowid FROM messages WHERE id = 'a11'"), 4 * kMessages);
}

}  // namespace
}  // namespace coldshard

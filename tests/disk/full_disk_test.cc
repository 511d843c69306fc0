// One disk is full, as a quota makes it: writes fail, though it shows free space.
#include "server/coordinator/sweeper.h"
#include "tests/disk/shim.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

class FullDisk : protected Shim, public Cluster {
 protected:
  void SetUp() override { GivenDefaultRoot(); }

  // No write to the database's files may end past `bytes`.
  void Limit(const std::string& database, int64_t bytes) {
    Observe([=](const Io& io) {
      const bool fits = io.database() != database || io.offset + std::ssize(io.bytes) <= bytes;
      return io.kind != Io::Kind::kWrite || fits ? SQLITE_OK : SQLITE_FULL;
    });
  }

  void ExpectNothingLostOnceThereIsRoom() {
    StopObserving();
    ExpectNothingLost();
  }
};

TEST_F(FullDisk, AShardThatCannotEvenBeCreatedIsPassedOver) {
  Limit("one.db", 0);
  EXPECT_EQ(Drain()->sessions, 3);
  ExpectNothingLostOnceThereIsRoom();
}

TEST_F(FullDisk, ASessionWhoseCopyDoesNotFitGoesToAnotherShard) {
  hook_ = [&](const std::string& point, const StoreName& store) {
    return point == "before Copy" && store.shard == "one" ? Error(Reason::kDiskFull, "full")
                                                          : absl::OkStatus();
  };
  EXPECT_EQ(Drain()->sessions, 3);
  for (const char* key : {"a", "b", "c"}) {
    EXPECT_EQ(ShardOf(key), "two");
  }
  ExpectNothingLost();
}

TEST_F(FullDisk, AMigrationThatMustWaitForItsShardHoldsUpNoOther) {
  DoAt("after Finalize", [&] { Limit("one.db", 0); });
  EXPECT_THAT(Archive("a"), FailsWith(Reason::kDiskFull));
  Job job;
  EXPECT_OK(Sweeper(project()).Tick(job));
  EXPECT_EQ(job.tally().sessions, 2);
  EXPECT_EQ(job.tally().failed_sessions, 1);
  EXPECT_THAT(Drain(), FailsWith(Reason::kDiskFull));
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  ExpectNothingLostOnceThereIsRoom();
}

TEST_F(FullDisk, ARestoreThatDoesNotFitDoesNotStopTheSweepThatWouldMakeRoom) {
  ASSERT_OK(Archive("a"));
  hook_ = [&](const std::string& point, const StoreName& store) {
    const bool fits = point != "before Copy" || !store.shard.empty() || !ShardOf("b").empty();
    return fits ? absl::OkStatus() : Error(Reason::kDiskFull, "full");
  };
  EXPECT_THAT(Restore("a"), FailsWith(Reason::kDiskFull));
  EXPECT_EQ(Drain()->sessions, 3);
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  ExpectNothingLost();
}

TEST_F(FullDisk, WithEveryShardFullTheSweepWaitsAndCountsNoAttempt) {
  hook_ = [](const std::string& point, const StoreName&) {
    return point == "before Copy" ? Error(Reason::kDiskFull, "full") : absl::OkStatus();
  };
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(Drain(), FailsWith(Reason::kDiskFull));
  }
  Application journal(site().journal);
  EXPECT_EQ(journal.Int("SELECT sum(attempts) FROM migrations"), 0);
  EXPECT_LE(journal.Int("SELECT count(*) FROM migrations WHERE NOT closed"), 3);
  ExpectNothingLost();
}

}  // namespace
}  // namespace coldshard

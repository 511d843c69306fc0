// Abandon never drops the only copy.
#include <fmt/core.h>

#include <barrier>
#include <random>
#include <thread>

#include "absl/time/clock.h"
#include "server/coordinator/attempt.h"
#include "storage/journal/projects.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

using testing::HasSubstr;

class Abandoning : public Cluster {
 protected:
  void SetUp() override { GivenDefaultRoot(); }

  Migration StoppedAt(const char* point, const std::function<absl::Status()>& move) {
    CrashAt(point);
    EXPECT_FALSE(move().ok());
    Restart();
    return Latest();
  }

  // What a coordinator that still believes in its lease would send.
  absl::Status FinalizeAs(const Migration& holder) {
    const Batch batch{.moves = {{holder.lease(), holder.plan.key, holder.generation,
                                 holder.source_copy, holder.stats.hash}}};
    ASSIGN_OR_RETURN(const BatchResult result,
                     project().Call(holder.source_shard, &Store::Finalize, batch,
                                    [](int64_t, int64_t) { return absl::OkStatus(); }));
    return result.outcomes[0].status;
  }

  int64_t CopiesOf(const Migration& migration) {
    return OpenShard(migration.plan.target_shard)
        .Int(fmt::format("SELECT count(*) FROM copies WHERE id = {}", Raw(migration.id)));
  }
};

TEST_F(Abandoning, RacingAFinalizeExactlyOneWins) {
  std::mt19937 random(1);
  int finalized = 0;
  int abandoned = 0;
  // Whoever lost starts earlier next time, so the rounds close in on a dead heat.
  int64_t finalize_lead_us = 0;
  for (int round = 0; round < 40 || finalized == 0 || abandoned == 0; ++round) {
    const Migration holder = StoppedAt("before Finalize", [&] { return Archive("a"); });
    const int64_t lead_us = finalize_lead_us + static_cast<int64_t>(random() % 200);
    std::barrier start(2);
    absl::Status finalize;
    std::thread rival([&] {
      start.arrive_and_wait();
      absl::SleepFor(absl::Microseconds(-lead_us));
      finalize = FinalizeAs(holder);
    });
    start.arrive_and_wait();
    absl::SleepFor(absl::Microseconds(lead_us));
    const absl::Status abandon = Abandon(holder.id).status();
    rival.join();

    ASSERT_NE(finalize.ok(), abandon.ok()) << finalize << "; " << abandon;
    ASSERT_EQ(CopiesOf(holder), finalize.ok() ? 1 : 0);
    ++(finalize.ok() ? finalized : abandoned);
    finalize_lead_us += finalize.ok() ? -1000 : 1000;
    ASSERT_OK(Archive("a"));
    ASSERT_OK(Restore("a"));
  }
  ExpectNothingLost();
}

TEST_F(Abandoning, AFinalizeJustBeforeItsFirstCallKeepsTheCopy) {
  const Migration holder = StoppedAt("before Finalize", [&] { return Archive("a"); });
  DoAt("before Abandon", [&] { EXPECT_OK(FinalizeAs(holder)); });
  const absl::Status refusal = Abandon(holder.id).status();
  EXPECT_THAT(refusal, FailsWith(Reason::kPastPointOfNoReturn));
  EXPECT_THAT(MessageOf(refusal), HasSubstr("next:  coldshard restore a"));
  EXPECT_EQ(CopiesOf(holder), 1);
  EXPECT_EQ(Latest().state, MigrationState::kFinalized);
  EXPECT_EQ(Latest().owner, "");
  ExpectNothingLost();
}

TEST_F(Abandoning, AFinalizeBetweenItsTwoCallsIsRefused) {
  const Migration holder = StoppedAt("before Finalize", [&] { return Archive("a"); });
  DoAt("after Abandon", [&] { EXPECT_THAT(FinalizeAs(holder), FailsWith(Reason::kStaleEpoch)); });
  ASSERT_OK(Abandon(holder.id));
  EXPECT_TRUE(reached());
  ExpectNothingLost();
}

TEST_F(Abandoning, AShardThatHasReleasedItsCopyRefusesToo) {
  ASSERT_OK(Archive("a"));
  const Migration holder = StoppedAt("after Finalize", [&] { return Rehome("a"); });
  EXPECT_THAT(Abandon(holder.id), FailsWith(Reason::kPastPointOfNoReturn));
  EXPECT_EQ(CopiesOf(holder), 1);
  ExpectNothingLost();
}

TEST_F(Abandoning, ClosesTheRowAndTheSessionCanBeSelectedAgain) {
  const Migration holder = StoppedAt("after Seal", [&] { return Archive("a"); });
  const Migration closed = Abandon(holder.id).value();
  EXPECT_EQ(closed.state, MigrationState::kAbandoned);
  EXPECT_EQ(Latest().outcome, kOperatorAbandoned);
  EXPECT_EQ(Latest().error, "a test");
  EXPECT_EQ(Raw(closed.epoch), Raw(holder.epoch) + 1);
  EXPECT_EQ(OpenShard("one").Int("SELECT count(*) FROM chunks"), 0);
  EXPECT_OK(Abandon(holder.id));
  EXPECT_EQ(project()
                .journal()
                .Get([](JournalTxn& db) { return ReadProject(db, "test"); })
                ->poisoned_streak,
            0);
  EXPECT_EQ(Drain()->sessions, 3);
}

TEST_F(Abandoning, AFailureReleasesTheReservationAndItCanBeRunAgain) {
  const Migration holder = StoppedAt("after Seal", [&] { return Archive("a"); });
  At("after Abandon", [] { return absl::UnavailableError("the reply was lost"); });
  EXPECT_FALSE(Abandon(holder.id).ok());
  EXPECT_EQ(Latest().owner, "");
  EXPECT_EQ(CopiesOf(holder), 1);
  EXPECT_OK(Abandon(holder.id));
  EXPECT_EQ(CopiesOf(holder), 0);
}

TEST_F(Abandoning, OneThatWasCutShortIsFinishedByTheSweep) {
  const Migration holder = StoppedAt("after Seal", [&] { return Archive("a"); });
  CrashAt("after Abandon");
  EXPECT_FALSE(Abandon(holder.id).ok());
  ExpectNothingLost();
  EXPECT_EQ(project().context().migrations.Get(holder.id)->state, MigrationState::kAbandoned);
}

TEST_F(Abandoning, ARestoreTakesOutOnlyTheRowsThatItPutIn) {
  ASSERT_OK(Archive("a"));
  const std::string stray = "INSERT INTO messages VALUES ('stray', 'a', 0, NULL, NULL);";
  app_->Run("DROP TRIGGER coldshard_insert_messages;" + stray);
  twin_->Run(stray);
  const Migration holder = StoppedAt("after Seal", [&] { return Restore("a"); });
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages + 1);
  ASSERT_OK(Abandon(holder.id));
  EXPECT_EQ(RowsInRoot("a"), 1);
  EXPECT_EQ(Read("a", "messages")->size(), kMessages + 1);
  ExpectNothingLost();
}

}  // namespace
}  // namespace coldshard

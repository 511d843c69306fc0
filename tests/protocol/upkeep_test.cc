// Garbage collection, erasure and drains, with a crash or the application between their steps.
#include <fmt/core.h>

#include "server/upkeep/scrub.h"
#include "server/upkeep/shards.h"
#include "storage/journal/projects.h"
#include "storage/shard/copies.h"
#include "storage/shard/shard_rescue.h"
#include "tests/protocol/upkeep_fixture.h"

namespace coldshard {
namespace {

class UpkeepAtStep : public Upkeep, public testing::WithParamInterface<const char*> {};

TEST_P(UpkeepAtStep, ACollectionThatCrashesIsFinished) {
  DeleteA();
  PassGrace();
  CrashAt(GetParam());
  EXPECT_FALSE(Gc().ok());
  ASSERT_TRUE(reached());
  EXPECT_EQ(CopiesOn("one"), 1);
  Restart();
  ASSERT_OK(Gc());
  ExpectGone();
}

TEST_P(UpkeepAtStep, AnErasureThatCrashesIsFinished) {
  CrashAt(GetParam());
  EXPECT_FALSE(EraseA().ok());
  ASSERT_TRUE(reached());
  Restart();
  ASSERT_OK(EraseA());
  EXPECT_EQ(app_->Int("SELECT count(*) FROM sessions WHERE id = 'a'"), 0);
  ExpectGone();
}

TEST_P(UpkeepAtStep, AnAnchorThatReturnsKeepsItsRowsUntilTheMarkerHasGone) {
  DeleteA();
  PassGrace();
  bool had_marker = false;
  DoAt(GetParam(), [&] {
    had_marker = app_->Int("SELECT count(*) FROM coldshard_archived") > 0;
    PutBackA();
  });
  ASSERT_OK(Gc());
  ASSERT_TRUE(reached());
  EXPECT_EQ(had_marker,
            GetParam() != std::string("before Purge") && GetParam() != std::string("after Purge"));
  EXPECT_TRUE(Read("a", "messages").value() ==
              (had_marker ? messages_ : std::vector<std::string>()));
  if (had_marker) {
    ExpectNothingLost();
  }
}

TEST_P(UpkeepAtStep, ADrainThatCrashesIsFinished) {
  CrashAt(GetParam());
  Job crashing = NewJob();
  EXPECT_FALSE(DrainShard(project(), crashing, "one").ok());
  ASSERT_TRUE(reached());
  Restart();
  PassGrace();
  ASSERT_OK(Gc());
  EXPECT_TRUE(Read("a", "messages").value() == messages_);
  Job job;
  ASSERT_OK(DrainShard(project(), job, "one"));
  ASSERT_OK(Gc());
  EXPECT_EQ(CopiesOn("one"), 0);
  const Grounds grounds{.shard = [&](const std::string& shard, const std::string& /*node*/) {
    return absl::StatusOr<std::shared_ptr<Rescue>>(
        MakeShardRescue(shard_files_.at(shard), indexes_.at(shard), folder_));
  }};
  ASSERT_OK(RemoveShard(estate(), grounds, "one", /*force=*/false));
  EXPECT_EQ(ShardOf("a"), "two");
  ExpectNothingLost();
}

INSTANTIATE_TEST_SUITE_P(Steps, UpkeepAtStep,
                         testing::Values("after Prepare", "before Seal", "after Seal",
                                         "after Finalize", "before Activate", "before Purge",
                                         "after Purge"));

TEST_F(Upkeep, ADeletedSessionWaitsOneGracePeriodAndItsCopyIsNeverRead) {
  DeleteA();
  AdvanceClock(upkeep_.gc.grace - absl::Minutes(1));
  EXPECT_EQ(Gc().value().deleted_sessions, 0);
  AdvanceClock(absl::Minutes(2));
  DoAt("after a chunk", [] {});
  EXPECT_EQ(Gc().value().deleted_sessions, 1);
  EXPECT_FALSE(reached());
  ExpectGone();
}

TEST_F(Upkeep, AFreezeStopsACollectionThatIsRunning) {
  DeleteA();
  PassGrace();
  DoAt("after Purge", [&] {
    EXPECT_OK(project().journal().Write([](JournalTxn& db) { return Freeze(db, "test", ""); }));
  });
  EXPECT_THAT(Gc().status(), FailsWith(Reason::kFrozen));
  EXPECT_EQ(CopiesOn("one"), 1);
}

TEST_F(Upkeep, AnUnseenDeletionWaitsAGracePeriodFromWhenItIsFound) {
  app_->Run("DROP TRIGGER coldshard_delete_sessions");
  DeleteA();
  EXPECT_EQ(Gc().value().queued_orphans, 0) << "it was archived within the recheck interval";
  EXPECT_EQ(Gc().value().rechecked_sessions, 0) << "one cycle an interval";
  PassGrace();
  EXPECT_EQ(Gc().value().queued_orphans, 1);
  EXPECT_EQ(CopiesOn("one"), 1);
  PassGrace();
  EXPECT_EQ(Gc().value().deleted_sessions, 1);
  ExpectGone();
}

TEST_F(Upkeep, ADeletionThatWasUndoneUnseenIsForgotten) {
  DeleteA();
  app_->Run("DROP TRIGGER coldshard_insert_sessions");
  PutBackA();
  PassGrace();
  EXPECT_EQ(Gc().value().deleted_sessions, 0);
  EXPECT_EQ(project().Describe("").value().anchorless_sessions, 0);
  ExpectNothingLost();
}

TEST_F(Upkeep, ALateCollectionLeavesANewGenerationAlone) {
  ASSERT_OK(Restore("a"));
  ASSERT_OK(Archive("a"));
  EXPECT_EQ(Gc().value().copies.waiting_copies, 1);
  PassGrace();
  EXPECT_EQ(Gc().value().copies.collected_copies, 1);
  ExpectNothingLost();
}

TEST_F(Upkeep, AnExpiryMeantForAnEarlierGenerationIsRefused) {
  const MovePlan plan{.key = Key("a"),
                      .direction = Direction::kRestore,
                      .finished_by_ms = project().journal().NowMs(),
                      .discard = Discard::kExpire};
  AdvanceClock(absl::Seconds(1));
  ASSERT_OK(Restore("a"));
  ASSERT_OK(Archive("a"));
  EXPECT_THAT(project().context().migrations.Begin(spec_.name, {&plan, 1}).value()[0],
              FailsWith(Reason::kLocationChanged));
}

TEST_F(Upkeep, TheShardJudgesEachCopyAgainUnderItsLock) {
  CrashAt("before Seal");
  EXPECT_FALSE(Rehome("a").ok());
  Restart();
  for (const std::string shard : {"one", "two"}) {
    const auto dropped = estate().shard(shard).value()->Drop(project().binding(shard).value(),
                                                             {CopyId{1}, CopyId{2}}, INT64_MAX);
    EXPECT_EQ(dropped.value().copies, 0);
    EXPECT_EQ(CopiesOn(shard), 1) << "a live copy, or one that is being made";
  }
  ExpectNothingLost();
}

TEST_F(Upkeep, AHalfDeletedCopyIsCollectedAndAnUnexplainedOneIsKept) {
  ASSERT_OK(Restore("a"));
  PassGrace();
  OpenShard("one").Run(fmt::format("UPDATE copies SET state = {}", Raw(CopyState::kReleased)));
  EXPECT_EQ(Gc().value().copies.kept_copies, 1);
  EXPECT_EQ(CopiesOn("one"), 1);
  OpenShard("one").Run(fmt::format("UPDATE copies SET state = {}", Raw(CopyState::kCopying)));
  EXPECT_EQ(Gc().value().copies.collected_copies, 1);
  EXPECT_EQ(CopiesOn("one"), 0);
}

TEST_F(Upkeep, ACursorAdvancesOnlyFromWhereItWasRead) {
  ASSERT_OK(project().journal().Write([&](JournalTxn& db) {
    const auto advance = [&](const Cursor& read, int64_t next) {
      return AdvanceCursor(db, spec_.name, Patrol::kRecheck, read, Generation{next}, 7).value();
    };
    const Cursor further = advance(advance({}, 10), 20);
    EXPECT_EQ(advance({}, 10), further);
    const Cursor ended = advance(further, 0);
    EXPECT_EQ(ended, (Cursor{Generation{}, 1, 7}));
    EXPECT_EQ(advance(further, 30), ended);
    EXPECT_OK(db.Sql("DELETE FROM cursors").Run());
    EXPECT_EQ(advance(advance(ended, 10), 10).after, Generation{10});
    return absl::OkStatus();
  }));
}

TEST_F(Upkeep, AScrubGoesOnFromItsCursorAndThenRestsForItsInterval) {
  ASSERT_OK(Archive("b"));
  sweep_.group_sessions = 1;
  Restart();
  int calls = 0;
  Job stopped({.cancelled = [&] { return calls > 1; }});
  hook_ = [&](const std::string& point, const StoreName&) {
    calls += point == "before Verify" ? 1 : 0;
    return absl::OkStatus();
  };
  EXPECT_FALSE(Scrub(project(), stopped, /*only_if_due=*/true).ok());
  for (const int sessions : {1, 0}) {
    Job job;
    ASSERT_OK(Scrub(project(), job, /*only_if_due=*/true));
    EXPECT_EQ(job.tally().sessions, sessions);
  }
}

}  // namespace
}  // namespace coldshard

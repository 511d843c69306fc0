// A journal that is lost or rewound at each step of each kind of work, and stores that are too.
#include "storage/journal/recovery.h"
#include "tests/rescue/rescue_cluster.h"

namespace coldshard {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

enum class Disaster { kLost, kRewound };

// Session "b" is archived throughout, and session "a" is the one at stake.
class JournalLoss : public RescueCluster,
                    public testing::WithParamInterface<std::tuple<const char*, Disaster>> {
 protected:
  void SetUp() override {
    RescueCluster::SetUp();
    ASSERT_OK(Archive("b"));
  }

  void Interrupt(const std::function<absl::Status()>& work) {
    const auto [point, disaster] = GetParam();
    const std::filesystem::path earlier = Save("journal");
    CrashAt(point);
    EXPECT_FALSE(work().ok());
    ASSERT_TRUE(reached());
    const MigrationId interrupted = Latest().id;
    const bool seen = point != std::string_view("before Prepare");
    disaster == Disaster::kLost ? Lose("journal") : PutBack(earlier, "journal");
    ExpectRecovery();
    ASSERT_GE(Raw(project().context().migrations.Newest(spec_.name).value()),
              seen ? Raw(interrupted) : 0);
    ASSERT_OK(Archive("c"));
    EXPECT_GE(Raw(Latest().id), Raw(interrupted) + (seen ? 1 : 0));
  }

  void DeleteFromTwin() {
    twin_->Run(
        "DELETE FROM sessions WHERE id = 'a'; INSERT INTO search(search) VALUES ('rebuild')");
  }
};

TEST_P(JournalLoss, DuringAnArchive) {
  Interrupt([&] { return Archive("a"); });
  ExpectAllComesBack();
}

TEST_P(JournalLoss, DuringARestore) {
  ASSERT_OK(Archive("a"));
  Interrupt([&] { return Restore("a"); });
  ExpectAllComesBack();
}

TEST_P(JournalLoss, DuringARehome) {
  ASSERT_OK(Archive("a"));
  Interrupt([&] { return Rehome("a"); });
  ExpectAllComesBack();
}

INSTANTIATE_TEST_SUITE_P(At, JournalLoss,
                         testing::Combine(testing::Values("before Prepare", "after Prepare",
                                                          "during Copy", "after Copy", "after Seal",
                                                          "after Finalize", "after Activate",
                                                          "after Purge"),
                                          testing::Values(Disaster::kLost, Disaster::kRewound)));

using JournalLossInPurge = JournalLoss;

TEST_P(JournalLossInPurge, LeavesTheRestToTheSweep) {
  Interrupt([&] { return Archive("a"); });
  EXPECT_GT(RowsInRoot("a"), 0);
  EXPECT_EQ(RecoverNow({.dry_run = true}).value().interrupted_sessions, 1);
  ASSERT_OK(Drain());
  EXPECT_EQ(RowsInRoot("a"), 0);
  ExpectAllComesBack();
}

INSTANTIATE_TEST_SUITE_P(At, JournalLossInPurge,
                         testing::Combine(testing::Values("during Purge"),
                                          testing::Values(Disaster::kLost, Disaster::kRewound)));

using JournalLossInDiscard = JournalLoss;

TEST_P(JournalLossInDiscard, ByCollection) {
  ASSERT_OK(Archive("a"));
  app_->Run("DELETE FROM sessions WHERE id = 'a'");
  DeleteFromTwin();
  PassGrace();
  Interrupt([&] { return Gc().status(); });
  ExpectAllComesBack();
}

TEST_P(JournalLossInDiscard, ByErasure) {
  ASSERT_OK(Archive("a"));
  CrashAt(std::get<0>(GetParam()));
  EXPECT_FALSE(EraseNow("a").ok());
  ASSERT_TRUE(reached());
  Lose("journal");
  ASSERT_OK(RecoverNow());
  ASSERT_OK(EraseNow("a"));
  EXPECT_EQ(OpenShard("one").Int("SELECT count(*) FROM copies WHERE generation = 2"), 0);
  EXPECT_EQ(OpenShard("two").Int("SELECT count(*) FROM sqlite_schema") > 0
                ? OpenShard("two").Int("SELECT count(*) FROM copies")
                : 0,
            0);
  DeleteFromTwin();
  ExpectAllComesBack();
}

INSTANTIATE_TEST_SUITE_P(At, JournalLossInDiscard,
                         testing::Combine(testing::Values("after Prepare", "after Finalize",
                                                          "after Activate", "after Purge"),
                                          testing::Values(Disaster::kLost)));

class JournalLossInAbandon : public RescueCluster, public testing::WithParamInterface<int> {
 protected:
  // The parameter is how many of the two stores hear of it.
  void AbandonHalfWay(const std::function<absl::Status()>& move) {
    CrashAt("after Seal");
    EXPECT_FALSE(move().ok());
    Restart();
    int abandoned = 0;
    hook_ = [&](const std::string& point, const StoreName&) {
      abandoned += point == "after Abandon" ? 1 : 0;
      return abandoned < GetParam() ? absl::OkStatus() : absl::CancelledError("crashed");
    };
    EXPECT_FALSE(Abandon(Latest().id).ok());
    Lose("journal");
    ExpectRecovery();
    ExpectAllComesBack();
  }
};

TEST_P(JournalLossInAbandon, OfAnArchive) {
  AbandonHalfWay([&] { return Archive("a"); });
}

TEST_P(JournalLossInAbandon, OfARestore) {
  ASSERT_OK(Archive("a"));
  AbandonHalfWay([&] { return Restore("a"); });
}

TEST_P(JournalLossInAbandon, OfARehome) {
  ASSERT_OK(Archive("a"));
  AbandonHalfWay([&] { return Rehome("a"); });
}

INSTANTIATE_TEST_SUITE_P(After, JournalLossInAbandon, testing::Values(1, 2));

using Recovering = RescueCluster;

TEST_F(Recovering, ARunThatIsKilledAtAnyCallIsFinishedByTheNext) {
  ASSERT_OK(Archive("a"));
  ASSERT_OK(Archive("b"));
  CrashAt("after Finalize");
  EXPECT_FALSE(Rehome("a").ok());
  Restart();
  CrashAt("after Seal");
  EXPECT_FALSE(Archive("c").ok());
  Lose("journal");
  int killed = 0;
  for (bool finished = false; !finished; ++killed) {
    int calls = 0;
    hook_ = [&](const std::string&, const StoreName&) {
      return calls++ < killed ? absl::OkStatus() : absl::CancelledError("killed");
    };
    finished = RecoverNow().ok();
    killed % 5 == 4 && !finished ? Lose("journal") : Restart();
    if (!finished) {
      EXPECT_THAT(Gc().status(), FailsWith(Reason::kStoreMismatch));
      EXPECT_THAT(Drain().status(), FailsWith(Reason::kStoreMismatch));
    }
  }
  EXPECT_GT(killed, 20);
  ExpectRecovery();
  ExpectAllComesBack();
}

TEST_F(Recovering, ADryRunChangesNothing) {
  ASSERT_OK(Archive("a"));
  Lose("journal");
  const auto before = app_->Rows("SELECT * FROM coldshard_store");
  EXPECT_EQ(RecoverNow({.dry_run = true}).value().archived_rows, 2 * kMessages);
  EXPECT_EQ(app_->Rows("SELECT * FROM coldshard_store"), before);
  EXPECT_EQ(ShardOf("a"), "");
}

TEST_F(Recovering, AMoveThatWasUnderWayCanDoNothingAfterwards) {
  DoAt("before Finalize", [&] { EXPECT_EQ(RecoverNow().value().released_sessions, 1); });
  ASSERT_OK(Archive("a"));
  EXPECT_EQ(Raw(project().Locate(Key("a")).value()->generation), 2);
  ExpectAllComesBack();
}

TEST_F(Recovering, ALaterRunShutsOutAnEarlierOne) {
  ASSERT_OK(Archive("a"));
  DoAt("after Adopt", [&] { EXPECT_OK(RecoverNow()); });
  EXPECT_FALSE(RecoverNow().ok());
  ExpectAllComesBack();
}

TEST_F(Recovering, ALaterRunThatHasOnlyBegunShutsItOutToo) {
  ASSERT_OK(Archive("a"));
  DoAt("after Settle", [&] {
    EXPECT_OK(project().journal().Write(
        [&](JournalTxn& db) { return BeginRecovery(db, spec_.name, "later", 0).status(); }));
  });
  EXPECT_THAT(RecoverNow().status(), FailsWith(Reason::kStaleEpoch));
  ASSERT_OK(RecoverNow());
  ExpectAllComesBack();
}

TEST_F(Recovering, ASoundTwinIsPreferredToADamagedHome) {
  ASSERT_OK(Archive("a"));
  ASSERT_OK(Rehome("a"));
  OpenShard("two").Run("UPDATE chunks SET data = zeroblob(length(data))");
  ExpectRecovery();
  EXPECT_EQ(ShardOf("a"), "one");
  ExpectAllComesBack();
}

TEST_F(Recovering, AMissingShardIsRefusedWithOrWithoutAJournal) {
  ASSERT_OK(Archive("a"));
  const std::filesystem::path shard = Save("one");
  Lose("one");
  EXPECT_THAT(RecoverNow().status(), FailsWith(Reason::kStoreMissing));
  Lose("journal");
  EXPECT_THAT(RecoverNow().status(), FailsWith(Reason::kStoreMissing));
  EXPECT_THAT(reported_, ElementsAre("a"));
  PutBack(shard, "one");
  ExpectRecovery();
  ExpectAllComesBack();
}

TEST_F(Recovering, AnOlderRootGetsBackTheCopiesThatItCountsOn) {
  ASSERT_OK(Archive("a"));
  const std::filesystem::path older = Save("root");
  ASSERT_OK(Restore("a"));
  app_->Run("UPDATE messages SET at = 99 WHERE session = 'a'");
  ASSERT_OK(Archive("a"));
  ASSERT_OK(Archive("b"));
  PutBack(older, "root");
  EXPECT_THAT(Drain().status(), FailsWith(Reason::kStoreMismatch));
  EXPECT_EQ(RecoverNow().value().unclaimed_copies, 2);
  EXPECT_THAT(reported_, ElementsAre("a", "b"));
  EXPECT_TRUE(Read("a", "messages").value() == messages_);

  ASSERT_OK(Drain());
  PassGrace();
  EXPECT_EQ(Gc().value().copies.collected_copies, 0);
  EXPECT_EQ(RecoverNow({.discard_unclaimed = true}).value().unclaimed_copies, 2);
  EXPECT_EQ(Gc().value().copies.collected_copies, 2);
  ExpectAllComesBack();
}

TEST_F(Recovering, PuttingBackTheWrongRootCanBeUndone) {
  ASSERT_OK(Archive("b"));
  const std::filesystem::path older = Save("root");
  ASSERT_OK(Archive("a"));
  CrashAt("after Finalize");
  EXPECT_FALSE(Rehome("a").ok());
  const std::filesystem::path newer = Save("root");
  PutBack(older, "root");
  ASSERT_OK(RecoverNow());
  ASSERT_OK(Archive("c"));
  ASSERT_OK(RecoverNow());
  PassGrace();
  ASSERT_OK(Gc());
  PutBack(newer, "root");
  ASSERT_OK(RecoverNow({.discard_unclaimed = true}));
  ExpectAllComesBack();
}

TEST_F(Recovering, ARootOlderThanTheGracePeriodIsRefused) {
  ASSERT_OK(Archive("a"));
  const std::filesystem::path older = Save("root");
  ASSERT_OK(Restore("a"));
  PassGrace();
  ASSERT_OK(Gc());
  PutBack(older, "root");
  EXPECT_THAT(RecoverNow().status(), FailsWith(Reason::kStoreMissing));
  EXPECT_THAT(reported_, ElementsAre("a"));
}

TEST_F(Recovering, ARootThatWasNeverClaimedIsNotTakenAtItsWord) {
  const std::filesystem::path stranger = Save("root");
  ASSERT_OK(Archive("a"));
  PutBack(stranger, "root");
  EXPECT_THAT(RecoverNow().status(), FailsWith(Reason::kStoreMismatch));
  ASSERT_OK(RecoverNow({.discard_unclaimed = true}));
  ExpectAllComesBack();
}

using LostShard = RescueCluster;

TEST_F(LostShard, ASessionThatIsWholeInTheRootIsReleased) {
  CrashAt("after Finalize");
  EXPECT_FALSE(Archive("a").ok());
  Lose("one");
  const std::string write = "INSERT INTO parts VALUES ('a1', 'new')";
  EXPECT_NE(app_->Try(write), "");
  EXPECT_EQ(RecoverNow({.lost_shards = {"one"}}).value().released_sessions, 1);
  EXPECT_THAT(reported_, IsEmpty());
  app_->Run(write);
  twin_->Run(write);
  ExpectAllComesBack();
}

TEST_F(LostShard, RowsAreGivenUpOnlyByNameAndWithConsent) {
  ASSERT_OK(Archive("a"));
  ASSERT_OK(Archive("b"));
  for (const char* key : {"a", "b"}) {
    ASSERT_OK(ShardOf(key) == "one" ? absl::OkStatus() : Rehome(key));
  }
  PassGrace();
  ASSERT_OK(Gc());
  ASSERT_OK(Rehome("b"));
  ASSERT_OK(Rehome("b"));  // Which leaves it a superseded twin.
  EXPECT_THAT(RecoverNow({.lost_shards = {"one"}}).status(), FailsWith(Reason::kBadRequest));
  Lose("one");
  EXPECT_THAT(EraseNow("c").status(), FailsWith(Reason::kStoreMissing));
  EXPECT_THAT(RecoverNow({.lost_shards = {"one"}}).status(), FailsWith(Reason::kStoreMissing));
  EXPECT_THAT(reported_, ElementsAre("a"));
  EXPECT_EQ(RecoverNow({.lost_shards = {"one"}, .accept_loss = true}).value().lost_rows,
            2 * kMessages);
  EXPECT_FALSE(project().shards().contains("one"));
  EXPECT_OK(EraseNow("c"));
  twin_->Run(R"(DELETE FROM sessions WHERE id = 'c'; DELETE FROM messages WHERE session = 'a';
                INSERT INTO search(search) VALUES ('rebuild'))");
  app_->Run("INSERT INTO search(search) VALUES ('rebuild')");
  ExpectAllComesBack();
}

}  // namespace
}  // namespace coldshard

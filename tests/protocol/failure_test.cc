// Retry, poison, the breaker, and the faults that are none of those.
#include "server/coordinator/report.h"
#include "server/coordinator/sweeper.h"
#include "storage/journal/projects.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

class Failure : public Cluster {
 protected:
  void SetUp() override { GivenDefaultRoot(); }

  // `point` fails with `status` the next `times` times.
  void Fail(const std::string& point, const absl::Status& status, int times = 1'000'000) {
    failures_ = 0;
    hook_ = [=, this](const std::string& now, const StoreName&) {
      return now == point && failures_ < times && ++failures_ > 0 ? status : absl::OkStatus();
    };
  }

  absl::Status Tick() {
    Job job;
    return Sweeper(project()).Tick(job);
  }

  const absl::Status down_ = absl::UnavailableError("down");
  std::atomic<int> failures_ = 0;
};

TEST_F(Failure, ATransientOneIsRetried) {
  Fail("before Copy", down_, 2);
  EXPECT_OK(Archive("a"));
  EXPECT_EQ(Raw(Latest().id), 1);
  EXPECT_EQ(Raw(Latest().epoch), 3);
  EXPECT_EQ(Latest().error, "");
}

TEST_F(Failure, ALostReplyToFinalizeIsFoundOutFromTheSource) {
  Fail("after Finalize", down_, 1);
  EXPECT_OK(Archive("a"));
  EXPECT_EQ(RowsInRoot("a"), 0);
  ExpectNothingLost();
}

TEST_F(Failure, ThreeWithNoProgressPoisonThatSessionAloneAndItStaysUsable) {
  Fail("before Copy", down_, 3);
  EXPECT_FALSE(Archive("a").ok());
  const Migration poisoned = Latest();
  EXPECT_EQ(poisoned.state, MigrationState::kPoisoned);
  const std::string write = "INSERT INTO parts VALUES ('a1', 'still writable')";
  app_->Run(write);
  twin_->Run(write);

  const Tally tally = Drain().value();
  EXPECT_EQ(tally.sessions, 2);
  EXPECT_EQ(tally.blocked_sessions, 1);
  EXPECT_EQ(tally.failed_sessions, 0);

  AdvanceClock(moves_.cooldown + absl::Seconds(1));
  EXPECT_EQ(Drain()->sessions, 1);
  EXPECT_EQ(project().context().migrations.Get(poisoned.id)->state, MigrationState::kAbandoned);
  ExpectNothingLost();
}

TEST_F(Failure, OneThatIsPoisonedWhileAnotherCallerLooksIsLeftToCoolDown) {
  Fail("before Copy", down_, 3);
  EXPECT_FALSE(Archive("a").ok());
  Migration as_seen = Latest();
  as_seen.state = MigrationState::kFailed;
  Job job;
  Mover mover(project(), job, [](const Setback& setback) { ADD_FAILURE() << setback.why; });
  EXPECT_OK(mover.Resume({as_seen}));
  EXPECT_OK(mover.Finish(/*retry=*/false));
  EXPECT_EQ(Latest().state, MigrationState::kPoisoned);
  EXPECT_EQ(Latest().attempts, 3);
  EXPECT_EQ(Latest().owner, "");
}

TEST_F(Failure, AttemptsThatCopySomethingDoNotCount) {
  Fail("after a chunk", down_);  // Each attempt gets one of six chunks across.
  for (int tick = 0; ShardOf("a").empty(); ++tick) {
    ASSERT_LT(tick, 20);
    AdvanceClock(absl::Seconds(1));
    ASSERT_OK(Tick());
    ASSERT_FALSE(ReportOn(project())->open_migrations.contains(MigrationState::kPoisoned));
    if (tick == 5) {
      Fail("never", down_);
    }
  }
  ExpectNothingLost();
}

TEST_F(Failure, AFullDiskIsNeverAnAttempt) {
  Fail("before Prepare", Error(Reason::kDiskFull, "the disk is full"));
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(Drain(), FailsWith(Reason::kDiskFull));
  }
  EXPECT_EQ(Latest().attempts, 0);
  EXPECT_EQ(Raw(Latest().id), 1);
  Fail("never", down_);
  EXPECT_EQ(Drain()->sessions, 3);
}

TEST_F(Failure, PastThePointOfNoReturnNothingIsPoisoned) {
  Fail("before Purge", down_);
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(Archive("a").ok());
  }
  EXPECT_EQ(Latest().state, MigrationState::kPublished);
  ExpectNothingLost();
}

TEST_F(Failure, TheBreakerOpensAndProbesByItself) {
  app_->Run("INSERT INTO sessions VALUES ('d', '', 1), ('e', '', 1), ('f', '', 1)");
  Fail("before Copy", down_);
  EXPECT_THAT(Drain(), FailsWith(Reason::kFrozen));
  EXPECT_TRUE(ReportOn(project())->breaker_open);
  app_->Run("INSERT INTO messages(id, session) VALUES ('d1', 'd'), ('e1', 'e'), ('f1', 'f')");
  EXPECT_THAT(Tick(), FailsWith(Reason::kFrozen));
  EXPECT_EQ(Raw(Latest().id), 3);

  AdvanceClock(moves_.breaker_probe);
  EXPECT_OK(Tick());
  EXPECT_EQ(Raw(Latest().id), 4) << "a probe is one session";
  EXPECT_THAT(Tick(), FailsWith(Reason::kFrozen));

  Fail("never", down_);
  AdvanceClock(moves_.breaker_probe);
  EXPECT_OK(Tick());
  EXPECT_FALSE(ReportOn(project())->breaker_open);
  EXPECT_NE(ShardOf("f"), "");
}

TEST_F(Failure, AFreezeStopsNewMovesButNotAPurgeOrARestore) {
  CrashAt("before Activate");
  EXPECT_FALSE(Archive("a").ok());
  Restart();
  ASSERT_OK(project().journal().Write([](JournalTxn& db) { return Freeze(db, "test", "a test"); }));
  EXPECT_THAT(Drain(), FailsWith(Reason::kFrozen));
  EXPECT_EQ(RowsInRoot("a"), 0);
  EXPECT_THAT(Archive("b"), FailsWith(Reason::kFrozen));
  EXPECT_OK(Restore("a"));
}

TEST_F(Failure, ABlockedCandidateIsNotChargedToTheTick) {
  sweep_.session_ceiling = 1;
  Restart();
  DoAt("after Seal", [&] { app_->Run("UPDATE sessions SET ended_at = NULL WHERE id = 'a'"); });
  EXPECT_OK(Tick());
  EXPECT_EQ(ShardOf("a"), "");
  EXPECT_NE(ShardOf("b"), "");
  EXPECT_EQ(ShardOf("c"), "");
}

TEST_F(Failure, ATickThatRunsOutOfTimeLeavesTheRestUntouched) {
  DoAt("after Seal", [&] { AdvanceClock(sweep_.wall_time); });
  EXPECT_OK(Tick());
  EXPECT_EQ(Raw(Latest().id), 1);
  EXPECT_EQ(app_->Int("SELECT count(*) FROM coldshard_sessions"), 1);
  EXPECT_EQ(ReportOn(project())->backlog.sessions, 2);
}

TEST_F(Failure, ARootPutBackFromBeforeAFinalizeIsNotBelieved) {
  const std::string backup = (folder_ / "backup.db").native();
  DoAt("after Seal", [&] { app_->Run("VACUUM INTO '" + backup + "'"); });
  ASSERT_OK(Archive("a"));
  Application source(backup);
  sqlite3_backup* copy = sqlite3_backup_init(app_->handle(), "main", source.handle(), "main");
  ASSERT_EQ(sqlite3_backup_step(copy, -1), SQLITE_DONE);
  sqlite3_backup_finish(copy);
  EXPECT_THAT(Drain(), FailsWith(Reason::kStoreMismatch));
  EXPECT_THAT(Read("a", "messages"), FailsWith(Reason::kStoreMismatch));
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
}

TEST_F(Failure, AStoreOfALaterFormatIsRefusedUntouched) {
  ASSERT_OK(Archive("a"));
  app_->Run("UPDATE coldshard_store SET format = 2; DROP TRIGGER coldshard_insert_parts");
  const int64_t version = app_->Int("PRAGMA schema_version");
  EXPECT_THAT(Drain(), FailsWith(Reason::kNewerFormat));
  EXPECT_EQ(app_->Int("PRAGMA schema_version"), version);
  app_->Run("UPDATE coldshard_store SET format = 1");
  OpenShard("one").Run("UPDATE coldshard_store SET format = 2");
  EXPECT_THAT(Restore("a"), FailsWith(Reason::kNewerFormat));
  Application(folder_ / "journal.db").Run("PRAGMA user_version = 1000");
  EXPECT_THAT(JournalDb::Open(folder_ / "journal.db", absl::Now), FailsWith(Reason::kNewerFormat));
}

}  // namespace
}  // namespace coldshard

// A holder of a stale lease epoch can change nothing, anywhere.
#include <thread>

#include "absl/synchronization/notification.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

struct NamedStep {
  const char* name;
  Store::Step step;
  Side side;
};

const std::vector<NamedStep> kSteps{
    {"Inspect", &Store::Inspect, Side::kSource},   {"Inspect", &Store::Inspect, Side::kTarget},
    {"Prepare", &Store::Prepare, Side::kSource},   {"Copy", &Store::Copy, Side::kTarget},
    {"Hash", &Store::Hash, Side::kSource},         {"Seal", &Store::Seal, Side::kTarget},
    {"Finalize", &Store::Finalize, Side::kSource}, {"Activate", &Store::Activate, Side::kTarget},
    {"Purge", &Store::Purge, Side::kSource},       {"Abandon", &Store::Abandon, Side::kSource},
    {"Abandon", &Store::Abandon, Side::kTarget}};

class Epoch : public Cluster {
 protected:
  void SetUp() override { GivenDefaultRoot(); }

  absl::Status Call(const Migration& migration, const NamedStep& step) {
    const bool source = step.side == Side::kSource;
    const Batch batch{
        .moves = {{migration.lease(), migration.plan.key, migration.generation,
                   migration.source_copy, migration.stats.hash}},
        .side = step.side,
        .peer =
            project().store(source ? migration.plan.target_shard : migration.source_shard).value()};
    ASSIGN_OR_RETURN(
        const BatchResult result,
        project().Call(source ? migration.source_shard : migration.plan.target_shard, step.step,
                       batch, [](int64_t, int64_t) { return absl::OkStatus(); }));
    return result.outcomes[0].status;
  }

  // Everything that a step could change.
  std::vector<std::string> State() {
    std::vector<std::string> state;
    const auto add = [&](const std::vector<std::string>& rows) {
      state.insert(state.end(), rows.begin(), rows.end());
    };
    for (const std::string table : {"messages", "parts", "coldshard_sessions"}) {
      add(app_->Rows("SELECT * FROM " + table));
    }
    for (const std::string shard : {"one", "two"}) {
      if (std::filesystem::exists(folder_ / (shard + ".db"))) {
        add(OpenShard(shard).Rows("SELECT *, (SELECT count(*) FROM chunks) FROM copies"));
      }
    }
    return state;
  }

  void ExpectEveryStepRefused(const Migration& stale, bool also_unwinding = true) {
    const std::vector<std::string> before = State();
    for (const NamedStep& step : kSteps) {
      if (also_unwinding || (step.step != &Store::Inspect && step.step != &Store::Abandon)) {
        EXPECT_THAT(Call(stale, step), FailsWith(Reason::kStaleEpoch)) << step.name;
      }
    }
    EXPECT_TRUE(State() == before);
  }

  // Stops `move` at `point`, lets another holder take it over, and returns the old lease.
  Migration Usurp(const char* point, const std::function<absl::Status()>& move) {
    CrashAt(point);
    EXPECT_FALSE(move().ok());
    Restart();
    Migration stale = Latest();
    const Migration current =
        project().context().migrations.Acquire({&stale, 1}).value()[0].value();
    EXPECT_OK(Call(current, kSteps[0]));
    EXPECT_OK(Call(current, kSteps[1]));
    return stale;
  }
};

class EpochAt : public Epoch, public testing::WithParamInterface<const char*> {};

TEST_P(EpochAt, BothStoresOfAnArchiveRefuseIt) {
  ExpectEveryStepRefused(Usurp(GetParam(), [&] { return Archive("a"); }));
  ExpectNothingLost();
}

TEST_P(EpochAt, BothStoresOfARestoreRefuseIt) {
  ASSERT_OK(Archive("a"));
  ExpectEveryStepRefused(Usurp(GetParam(), [&] { return Restore("a"); }));
  ExpectNothingLost();
}

TEST_P(EpochAt, BothStoresOfARehomeRefuseIt) {
  ASSERT_OK(Archive("a"));
  ExpectEveryStepRefused(Usurp(GetParam(), [&] { return Rehome("a"); }));
  ExpectNothingLost();
}

INSTANTIATE_TEST_SUITE_P(Stale, EpochAt,
                         testing::Values("before Prepare", "after a chunk", "before Finalize",
                                         "before Activate"));

TEST_F(Epoch, TheJournalRefusesIt) {
  Migration stale = Usurp("before Finalize", [&] { return Archive("a"); });
  Migrations& journal = project().context().migrations;
  EXPECT_THAT(journal.Advance({&stale, 1}, MigrationEvent::kSourceFinalized).value()[0],
              FailsWith(Reason::kStaleEpoch));
  ASSERT_OK(journal.Release({&stale, 1}));
  EXPECT_EQ(Latest().state, MigrationState::kSealed);
  EXPECT_NE(Latest().owner, "");
}

TEST_F(Epoch, TheJournalRefusesAStepFromAStateThatHasPassed) {
  Usurp("before Finalize", [&] { return Archive("a"); });
  Migration first = Latest();
  Migration second = first;
  Migrations& journal = project().context().migrations;
  EXPECT_OK(journal.Advance({&first, 1}, MigrationEvent::kSourceFinalized).value()[0]);
  EXPECT_THAT(journal.Advance({&second, 1}, MigrationEvent::kBothSidesAbandoned).value()[0],
              FailsWith(Reason::kStaleEpoch));
}

TEST_F(Epoch, AHolderThatTheJournalHasReplacedLeavesNoTombstone) {
  DoAt("before Finalize", [&] {
    app_->Run("UPDATE parts SET text = text WHERE message = 'a1'");
    // The new holder goes away before either store has heard of it.
    AdvanceClock(2 * moves_.lease);
    Migrations& journal = project().context().migrations;
    const Migration stale = Latest();
    const Migration usurper = journal.Acquire({&stale, 1}).value()[0].value();
    EXPECT_OK(journal.Release({&usurper, 1}));
  });
  ASSERT_OK(Drain());
  EXPECT_TRUE(reached());
  ExpectNothingLost();
}

TEST_F(Epoch, APurgeStopsAtItsNextBatchOnceTakenOver) {
  Usurp("before Purge", [&] { return Archive("a"); });
  const Migration holder = Latest();
  int64_t rows_then = 0;
  DoAt("during Purge", [&] {
    rows_then = RowsInRoot("a");
    Migration usurper = holder;
    usurper.epoch = LeaseEpoch{Raw(holder.epoch) + 1};
    EXPECT_OK(Call(usurper, kSteps[0]));
  });
  EXPECT_THAT(Call(holder, kSteps[8]), FailsWith(Reason::kStaleEpoch));
  EXPECT_GT(rows_then, 0);
  EXPECT_EQ(RowsInRoot("a"), rows_then);
}

TEST_F(Epoch, LateCallsAfterAnAbandonRecreateNothing) {
  CrashAt("after a chunk");
  EXPECT_FALSE(Archive("a").ok());
  Restart();
  const Migration early = Latest();
  const Migration abandoned = Abandon(early.id).value();
  ExpectEveryStepRefused(early);
  ExpectEveryStepRefused(abandoned);
  EXPECT_EQ(OpenShard("one").Int("SELECT count(*) FROM copies"), 0);
  EXPECT_EQ(app_->Int("SELECT count(*) FROM coldshard_sessions"), 0);
}

TEST_F(Epoch, ATombstoneRefusesEvenTheEpochThatLeftIt) {
  Usurp("after a chunk", [&] { return Archive("a"); });
  const Migration current = Latest();
  EXPECT_OK(Call(current, kSteps[9]));
  EXPECT_OK(Call(current, kSteps[10]));
  ExpectEveryStepRefused(current, /*also_unwinding=*/false);
}

TEST_F(Epoch, ALateClaimLeavesAStoreItsIdentity) {
  for (const std::string shard : {"", "one"}) {
    ASSERT_OK(project().Claim(shard));
    ASSERT_OK(project().store(shard).value()->Claim(project().journal().id()));
    EXPECT_OK(project().Describe(shard));
  }
  EXPECT_OK(Archive("a"));
}

TEST_F(Epoch, TheFirstPurgeCannotTouchALaterGeneration) {
  ASSERT_OK(Archive("a"));
  const Migration first = Latest();
  ASSERT_OK(Restore("a"));
  const Migration restore = Latest();
  CrashAt("before Activate");
  EXPECT_FALSE(Archive("a").ok());
  Restart();
  ExpectEveryStepRefused(first);
  ExpectEveryStepRefused(restore);
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  ExpectNothingLost();
}

// While an older migration stays open, the stores cannot tell that later ones have closed.
class EpochBehindAnOpenMove : public Epoch, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Epoch::SetUp();
    CrashAt("after Seal");
    EXPECT_FALSE(Archive("c").ok());
    Restart();
    ASSERT_OK(Archive("a"));
    archive_of_a_ = Latest();
  }

  Migration archive_of_a_;
};

TEST_P(EpochBehindAnOpenMove, ALatePurgeCannotUndoARestore) {
  DoAt(GetParam(), [&] {
    EXPECT_THAT(Call(archive_of_a_, {"Purge", &Store::Purge, Side::kSource}),
                FailsWith(Reason::kStaleEpoch));
    EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  });
  ASSERT_OK(Restore("a"));
  EXPECT_TRUE(reached());
  EXPECT_THAT(Call(archive_of_a_, {"Prepare", &Store::Prepare, Side::kSource}),
              FailsWith(Reason::kStaleEpoch));
  ExpectNothingLost();
}

// Its restore has no batch of rows in which to shut the archive out.
TEST_P(EpochBehindAnOpenMove, ALatePrepareCannotFenceAnEmptySessionAgain) {
  for (Application* database : {app_.get(), twin_.get()}) {
    database->Run("INSERT INTO sessions VALUES ('empty', '', 1)");
  }
  ASSERT_OK(Archive("empty"));
  const Migration archive = Latest();
  ASSERT_OK(Restore("empty"));
  EXPECT_THAT(Call(archive, {"Prepare", &Store::Prepare, Side::kSource}),
              FailsWith(Reason::kStaleEpoch));
}

TEST_P(EpochBehindAnOpenMove, ALateAbandonCannotStrandTheNextRestore) {
  CrashAt("after Copy");
  EXPECT_FALSE(Restore("a").ok());
  Restart();
  ASSERT_OK(Abandon(Latest().id));
  const Migration abandoned = Latest();
  DoAt(GetParam(), [&] {
    EXPECT_OK(Call(abandoned, {"Abandon", &Store::Abandon, Side::kTarget}));
    EXPECT_EQ(RowsInRoot("a"), 0);
  });
  ASSERT_OK(Restore("a"));
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  ExpectNothingLost();
}

INSTANTIATE_TEST_SUITE_P(At, EpochBehindAnOpenMove,
                         testing::Values("after Copy", "before Activate"));

TEST_F(Epoch, ACoordinatorPausedPastItsLeaseChangesNothingWhenItWakes) {
  absl::Notification paused;
  absl::Notification wake;
  DoAt("before Finalize", [&] {
    paused.Notify();
    wake.WaitForNotification();
  });
  std::thread sleeper([&] { Drain().IgnoreError(); });
  paused.WaitForNotification();
  const MigrationId id = Latest().id;
  EXPECT_THAT(Abandon(id), FailsWith(Reason::kLeaseHeld));
  AdvanceClock(2 * moves_.lease);
  EXPECT_OK(Abandon(id));
  wake.Notify();
  sleeper.join();
  EXPECT_EQ(project().context().migrations.Get(id)->state, MigrationState::kAbandoned);
  ExpectNothingLost();
}

}  // namespace
}  // namespace coldshard

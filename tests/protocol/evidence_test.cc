// What collection, expiry and erasure must see before they delete, and what they must leave alone.
#include <fmt/core.h>

#include <fstream>
#include <iterator>

#include "server/coordinator/mover.h"
#include "storage/shard/copies.h"
#include "tests/protocol/upkeep_fixture.h"

namespace coldshard {
namespace {

using Evidence = Upkeep;

TEST_F(Evidence, ASpareIsKeptWhileTheRootCountsOnIt) {
  OpenShard("one").Run(fmt::format("UPDATE copies SET state = {}", Raw(CopyState::kSuperseded)));
  ASSERT_OK(project().journal().Write(
      [](JournalTxn& db) { return db.Sql("DELETE FROM locations").Run(); }));
  PassGrace();
  EXPECT_EQ(Gc().value().copies.kept_copies, 1);
  EXPECT_EQ(CopiesOn("one"), 1);
}

TEST_F(Evidence, ASpareIsKeptWhileItsReplacementIsDamaged) {
  ASSERT_OK(Rehome("a"));
  OpenShard("two").Run("UPDATE chunks SET data = zeroblob(length(data))");
  PassGrace();
  EXPECT_EQ(Gc().value().copies.kept_copies, 1);
  EXPECT_EQ(CopiesOn("one"), 1);
}

TEST_F(Evidence, ASpareWaitsForItsMigrationToClose) {
  CrashAt("after Purge");
  EXPECT_FALSE(Restore("a").ok());
  Restart();
  PassGrace();
  EXPECT_EQ(Gc().value().copies.waiting_copies, 1);
  ExpectNothingLost();
}

TEST_F(Evidence, NoShardIsCollectedWhileAnotherDoesNotMatchTheJournal) {
  ASSERT_OK(Rehome("a"));
  ASSERT_OK(Restore("a"));
  OpenShard("two").Run("UPDATE coldshard_store SET store_id = 'another'");
  PassGrace();
  EXPECT_THAT(Gc().status(), FailsWith(Reason::kStoreMismatch));
  EXPECT_EQ(CopiesOn("one"), 1);
}

TEST_F(Evidence, TheRootRefusesToDiscardWhatWasDeletedAfterTheCutOff) {
  DeleteA();
  const int64_t cut_off_ms = project().journal().NowMs();
  app_->Run(fmt::format("UPDATE coldshard_sessions SET anchor_deleted_at_ms = {}", cut_off_ms + 1));
  const MovePlan plan{.key = Key("a"),
                      .direction = Direction::kRestore,
                      .finished_by_ms = cut_off_ms,
                      .discard = Discard::kIfDeleted};
  Job job;
  absl::Status refusal;
  Mover mover(project(), job, [&](const Setback& setback) { refusal = setback.why; });
  ASSERT_OK(mover.Start({&plan, 1}));
  ASSERT_OK(mover.Finish(/*retry=*/false));
  EXPECT_THAT(refusal, FailsWith(Reason::kSessionChanged));
  PutBackA();
  ExpectNothingLost();
}

TEST_F(Evidence, ManyAnchorsThatVanishUnseenStopTheRun) {
  app_->Run(R"(INSERT INTO sessions SELECT id, '', 1 FROM messages WHERE session = 'live' LIMIT 12;
               UPDATE messages SET session = id WHERE id IN (SELECT id FROM sessions))");
  ASSERT_OK(Drain());
  app_->Run("DROP TRIGGER coldshard_delete_sessions; DELETE FROM sessions WHERE id <> 'live'");
  PassGrace();
  EXPECT_THAT(Gc().status(), FailsWith(Reason::kUnsafeSchema));
}

class Retention : public Upkeep {
 protected:
  Retention() { upkeep_.gc.retention = absl::Hours(1); }
};

TEST_F(Retention, ExpiresOnlyWhatIsOldEnough) {
  AdvanceClock(absl::Minutes(50));
  ASSERT_OK(Archive("b"));
  EXPECT_EQ(Gc().value().expired_sessions, 0);
  AdvanceClock(absl::Minutes(20));
  EXPECT_EQ(Gc().value().expired_sessions, 1);
  EXPECT_EQ(Read("a", "messages").value().size(), 0);
  EXPECT_EQ(Read("b", "messages").value().size(), kMessages);
}

TEST_F(Retention, SparesASessionThatHasBeenWrittenTo) {
  const std::string stray = "INSERT INTO messages VALUES ('stray', 'a', 0, NULL, NULL);";
  app_->Run("DROP TRIGGER coldshard_insert_messages;" + stray);
  twin_->Run(stray);
  AdvanceClock(absl::Hours(2));
  EXPECT_EQ(Gc().value().expired_sessions, 0);
  ExpectNothingLost();
}

using Erasing = Upkeep;

TEST_F(Erasing, LeavesOtherSessionsOnTheShard) {
  ASSERT_OK(Archive("b"));
  ASSERT_OK(ShardOf("b") == "one" ? absl::OkStatus() : Rehome("b"));
  EXPECT_EQ(EraseA().value().copies, 1);
  twin_->Run("DELETE FROM sessions WHERE id = 'a'; INSERT INTO search(search) VALUES ('rebuild')");
  ExpectNothingLost();
}

TEST_F(Erasing, LeavesNoChunkInTheShardsFiles) {
  const std::string chunk = OpenShard("one").Rows("SELECT substr(data, 1, 64) FROM chunks")[0];
  const auto is_on_disk = [&] {
    std::string bytes;
    for (const char* name : {"one.db", "one.db-wal"}) {
      std::ifstream file(folder_ / name, std::ios::binary);
      bytes.append(std::istreambuf_iterator<char>(file), {});
    }
    return bytes.find(chunk.substr(2, 64)) != std::string::npos;
  };
  ASSERT_TRUE(is_on_disk());
  ASSERT_OK(EraseA());
  EXPECT_FALSE(is_on_disk());
}

TEST_F(Erasing, ALateCallLeavesALaterArchiveAlone) {
  const CopyId erased_up_to{Raw(Latest().id)};
  ASSERT_OK(Restore("a"));
  ASSERT_OK(Archive("a"));
  EXPECT_THAT(estate().root->Erase(project().binding().value(), Key("a")).status(),
              FailsWith(Reason::kSessionArchived));
  const std::string home = ShardOf("a");
  ASSERT_OK(
      estate().shard(home).value()->Erase(project().binding(home).value(), Key("a"), erased_up_to));
  ExpectNothingLost();
}

}  // namespace
}  // namespace coldshard

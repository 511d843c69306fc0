// Backups with moves, collection and the application between their files.
#include "server/rescue/backup.h"

#include <fstream>
#include <map>

#include "storage/snapshot.h"
#include "tests/rescue/rescue_cluster.h"

namespace coldshard {
namespace {

class Backups : public RescueCluster {
 protected:
  // Calls `after[name]` once the file `name` has been taken.
  absl::Status Take(const std::map<std::string, std::function<void()>>& after = {}) {
    const auto name_of = [](const std::filesystem::path& path) {
      return path.parent_path() == "roots" ? "root" : path.stem().string();
    };
    const auto append = [&](const std::string& path, std::string_view bytes) {
      const auto file = taken_[name_of(path)] = folder_ / (name_of(path) + ".taken");
      std::ofstream(file, std::ios::app) << bytes;
      return absl::OkStatus();
    };
    const auto end = [&](const std::string& path, const std::string&) {
      if (after.contains(name_of(path))) {
        after.at(name_of(path))();
      }
      return absl::OkStatus();
    };
    return BackUp(project().journal(), {grounds()}, folder_ / "journal.scratch", {append, end});
  }

  void ExpectRestoresWhole() {
    for (const char* shard : {"one", "two"}) {
      Lose(shard);
    }
    for (const auto& [name, file] : taken_) {
      PutBack(file, name);
    }
    EXPECT_THAT(Drain().status(), FailsWith(Reason::kStoreMismatch));
    ASSERT_OK(RecoverNow({.discard_unclaimed = true}));
    EXPECT_TRUE(Read("a", "messages").value() == messages_);
    ExpectAllComesBack();
  }

  std::map<std::string, std::filesystem::path> taken_;
};

class BackupsAtStep : public Backups, public testing::WithParamInterface<const char*> {};

TEST_P(BackupsAtStep, OfAnArchiveThatEndsBetweenTheFiles) {
  CrashAt(GetParam());
  EXPECT_FALSE(Archive("a").ok());
  Restart();
  ASSERT_OK(Take({{"root", [&] { EXPECT_OK(Drain()); }}}));
  ExpectRestoresWhole();
}

TEST_P(BackupsAtStep, OfARestoreThatEndsBetweenTheFiles) {
  ASSERT_OK(Archive("a"));
  CrashAt(GetParam());
  EXPECT_FALSE(Restore("a").ok());
  Restart();
  ASSERT_OK(Take({{"root", [&] { EXPECT_OK(Restore("a")); }}}));
  ExpectRestoresWhole();
}

INSTANTIATE_TEST_SUITE_P(At, BackupsAtStep,
                         testing::Values("during Copy", "after Seal", "after Finalize",
                                         "after Activate"));

class BackupsWithoutGrace : public Backups {
 protected:
  void SetUp() override {
    upkeep_.gc.grace = -absl::Minutes(1);
    Backups::SetUp();
    ASSERT_OK(Archive("a"));
  }

  void ExpectCollectionWaits() {
    const Collection copies = Gc().value().copies;
    EXPECT_EQ(copies.collected_copies, 0);
    EXPECT_GT(copies.waiting_copies, 0);
  }
};

TEST_F(BackupsWithoutGrace, ACopyThatARestoreLeavesIsKeptUntilTheEnd) {
  ASSERT_OK(Take({{"root", [&] {
                     EXPECT_OK(Restore("a"));
                     ExpectCollectionWaits();
                     EXPECT_THAT(EraseNow("a").status(), FailsWith(Reason::kBusy));
                   }}}));
  EXPECT_EQ(Gc().value().copies.collected_copies, 1);
  ExpectRestoresWhole();
}

TEST_F(BackupsWithoutGrace, ARehomeToAShardThatHasBeenTakenLosesNothing) {
  ASSERT_OK(Rehome("a"));
  EXPECT_EQ(Gc().value().copies.collected_copies, 1);
  ASSERT_OK(Take({{"one", [&] {
                     EXPECT_OK(Rehome("a"));
                     ExpectCollectionWaits();
                   }}}));
  ExpectRestoresWhole();
}

TEST_F(Backups, OneWhoseHoldRanOutFails) {
  ASSERT_OK(Archive("a"));
  EXPECT_THAT(Take({{"root", [&] { AdvanceClock(absl::Hours(1)); }}}), FailsWith(Reason::kBusy));
}

class Snapshots : public Backups {
 protected:
  // Of a database that takes several steps, with a write between each two of the first `writes`.
  absl::Status TakeWhileWriting(const std::string& journal_mode, int writes) {
    Application writer(FileOf("large"));
    sqlite3_busy_timeout(writer.handle(), 0);
    writer.Run("PRAGMA journal_mode = " + journal_mode + R"(;
      CREATE TABLE filler AS SELECT zeroblob(5000000); CREATE TABLE log(n))");
    return SendSnapshot(
        FileOf("large"), FileOf("scratch"), [](Database&) { return absl::OkStatus(); },
        [&](std::string_view bytes) {
          if (bytes.empty() && writes-- > 0) {
            writer.Run("INSERT INTO log VALUES (1)");
          }
          std::ofstream(FileOf("copy"), std::ios::app) << bytes;
          return absl::OkStatus();
        });
  }

  void ExpectCopyWith(int64_t writes) {
    Application copy(FileOf("copy"));
    EXPECT_EQ(copy.Int("SELECT count(*) FROM log"), writes);
    EXPECT_EQ(copy.Int("PRAGMA schema_version"), 2);
    EXPECT_THAT(copy.Rows("PRAGMA integrity_check"), testing::ElementsAre("T:ok|"));
    EXPECT_FALSE(std::filesystem::exists(FileOf("scratch")));
  }
};

TEST_F(Snapshots, InWalModeAreOfOneMomentAndLockNobodyOut) {
  ASSERT_OK(TakeWhileWriting("WAL", 1000));
  ExpectCopyWith(0);
}

TEST_F(Snapshots, WithARollbackJournalGiveWayToWrites) {
  ASSERT_OK(TakeWhileWriting("DELETE", 3));
  ExpectCopyWith(3);
}

TEST_F(Snapshots, WithARollbackJournalGiveUpIfWritesNeverPause) {
  EXPECT_THAT(TakeWhileWriting("DELETE", 1000), FailsWith(Reason::kBusy));
}

}  // namespace
}  // namespace coldshard

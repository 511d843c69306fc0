// SQLite's WAL-reset race, made to happen: a write resets the log after a checkpoint has read the
// log's header, and before it has read how much of the log is copied.
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/text.h"
#include "storage/root/log_keeper.h"
#include "storage/sql/database.h"
#include "tests/disk/shim.h"
#include "tests/support/application.h"
#include "tests/support/matchers.h"

namespace coldshard {
namespace {

constexpr const char* kCheckpoint = "PRAGMA wal_checkpoint";

// A bare connection such as the application has, one of ours, or the keeper of a root's log.
class Party {
 public:
  enum Kind { kBare, kOurs, kLogKeeper };

  Party(Kind kind, const std::filesystem::path& file) {
    if (kind == kLogKeeper) {
      keeper_ = std::make_unique<LogKeeper>(file, options_, [](absl::Duration) {});
    } else if (kind == kOurs) {
      ours_ = Database::Open(file, Database::Mode::kExisting, absl::Milliseconds(10)).value();
    } else {
      bare_ = std::make_unique<Application>(file);
      bare_->Run("SELECT * FROM first");
    }
  }

  bool Run(const std::string& sql) {
    return ours_ != nullptr ? ours_->Script(sql).ok() : bare_->Try(sql).empty();
  }

  bool Checkpoint() { return keeper_ != nullptr ? keeper_->Shrink().ok() : Run(kCheckpoint); }

 private:
  const StorageOptions options_;
  std::unique_ptr<LogKeeper> keeper_;
  std::unique_ptr<Database> ours_;
  std::unique_ptr<Application> bare_;
};

constexpr const char* kTables = R"(
PRAGMA journal_mode = WAL;
CREATE TABLE bulk(data);
CREATE TABLE acknowledged(n);
CREATE TABLE first(n);
INSERT INTO bulk VALUES (zeroblob(100000));
)";

// Whether every commit is still there after the race.
bool Survives(Party::Kind checkpointer_kind, Party::Kind writer_kind) {
  const auto folder = std::filesystem::temp_directory_path() / ("coldshard-test-" + RandomId());
  std::filesystem::create_directory(folder);
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(folder); };
  Shim shim;
  Application(folder / "race.db").Run(kTables);
  {
    Party checkpointer(checkpointer_kind, folder / "race.db");
    Party writer(writer_kind, folder / "race.db");
    bool begun = false;
    bool armed = false;
    bool raced = false;
    shim.Observe([&](const Io& io) {
      if (io.kind == Io::Kind::kLockCheckpoints && !std::exchange(begun, true)) {
        // The writer's next commit is set to reset a long log, of which all has been copied.
        EXPECT_TRUE(writer.Run("UPDATE bulk SET data = randomblob(100000)"));
        armed = writer.Checkpoint();
      } else if (io.kind == Io::Kind::kUnmap && armed && !std::exchange(raced, true)) {
        EXPECT_TRUE(writer.Run("INSERT INTO first VALUES (1)"));
      }
      return SQLITE_OK;
    });
    EXPECT_TRUE(checkpointer.Checkpoint());
    shim.StopObserving();
    EXPECT_TRUE(raced);
    EXPECT_TRUE(writer.Run("INSERT INTO acknowledged VALUES (1)"));
  }
  Application after(folder / "race.db");
  return after.Int("SELECT count(*) FROM first, acknowledged") == 1;
}

class WalReset : public testing::Test {
 protected:
  void SetUp() override {
    if (Survives(Party::kBare, Party::kBare)) {
      GTEST_SKIP() << "SQLite " << sqlite3_libversion() << " does not have the race";
    }
  }
};

TEST_F(WalReset, OurCheckpointLosesNothing) { EXPECT_TRUE(Survives(Party::kOurs, Party::kBare)); }

TEST_F(WalReset, OurWriteDoesNotMakeTheApplicationsCheckpointLoseAnything) {
  EXPECT_TRUE(Survives(Party::kBare, Party::kOurs));
}

TEST_F(WalReset, TheLogKeepersCheckpointLosesNothing) {
  EXPECT_TRUE(Survives(Party::kLogKeeper, Party::kBare));
  EXPECT_TRUE(Survives(Party::kLogKeeper, Party::kOurs));
}

TEST_F(WalReset, TwoOfOurConnectionsLoseNothing) {
  EXPECT_TRUE(Survives(Party::kOurs, Party::kOurs));
}

TEST(ResetGuard, StillLetsTheLogBeResetAndTruncated) {
  const auto file = std::filesystem::temp_directory_path() / ("coldshard-test-" + RandomId());
  const absl::Cleanup remove = [&] { std::filesystem::remove(file); };
  const auto db = Database::Open(file, Database::Mode::kCreate).value();
  ASSERT_OK(db->Script(kTables));
  const auto frames_after = [&](const std::string& sql) {
    EXPECT_OK(db->Script(sql));
    return db->Sql(kCheckpoint).First([](const Row& row) { return row.Int(1); }).value();
  };
  EXPECT_GT(frames_after("SELECT 1"), 20);
  EXPECT_EQ(frames_after("INSERT INTO first VALUES (1)"), 1);
  EXPECT_EQ(frames_after("INSERT INTO first VALUES (2); PRAGMA wal_checkpoint(TRUNCATE)"), 0);
}

}  // namespace
}  // namespace coldshard

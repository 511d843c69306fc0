// Giving a root's write-ahead log back to the disk.
#include <algorithm>

#include "storage/sql/write_ahead_log.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

class LargeLog : public Cluster {
 protected:
  LargeLog() {
    GivenDefaultRoot();
    app_->Run(R"(PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
                 PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;
                 CREATE TABLE bulk(data); INSERT INTO bulk VALUES (zeroblob(60000000)))");
  }

  std::filesystem::path log() const { return spec_.root.native() + "-wal"; }
  int64_t LogBytes() const { return static_cast<int64_t>(std::filesystem::file_size(log())); }

  static absl::StatusOr<int64_t> Cut(Database& db, int64_t bytes) {
    absl::StatusOr<int64_t> left;
    RETURN_IF_ERROR(db.Write(Durability::kRedoable, [&] {
      return (left = WriteAheadLog(db).CutUnusedEnd(bytes)).status();
    }));
    return left;
  }

  // The log's size after each time that ShrinkLog held the write lock.
  std::vector<int64_t> Shrink(bool application_writes) {
    std::vector<int64_t> sizes;
    RootFile file(spec_, storage_, [&](absl::Duration) { sizes.push_back(LogBytes()); });
    const auto touch = [](RootConnection& root) { return root.TouchHeader(); };
    EXPECT_OK(file.Write({}, Durability::kRedoable, touch));
    app_->Run(application_writes ? "INSERT INTO bulk VALUES (1)" : "");
    EXPECT_OK(file.Write({}, Durability::kRedoable, touch));
    EXPECT_OK(file.ShrinkLog());
    sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
    return sizes;
  }
};

TEST_F(LargeLog, ACutSparesEveryFrame) {
  const auto db = Database::Open(spec_.root, Database::Mode::kExisting).value();
  const int64_t full = LogBytes();
  EXPECT_EQ(Cut(*db, kMiB).value(), 0);
  EXPECT_EQ(LogBytes(), full);

  app_->Run("PRAGMA wal_checkpoint(RESTART); INSERT INTO bulk VALUES (randomblob(100000))");
  EXPECT_GT(Cut(*db, kMiB).value(), 0);
  EXPECT_EQ(LogBytes(), full - kMiB);
  EXPECT_EQ(Cut(*db, full).value(), 0);
  EXPECT_LT(LogBytes(), kMiB);

  // As after a crash: a new connection has only the files to go by.
  std::filesystem::copy(spec_.root, folder_ / "crashed.db");
  std::filesystem::copy(log(), folder_ / "crashed.db-wal");
  const std::string last = "SELECT data FROM bulk WHERE rowid = 2";
  EXPECT_THAT(app_->Rows(last), testing::SizeIs(1));
  EXPECT_EQ(Application(folder_ / "crashed.db").Rows(last), app_->Rows(last));
}

TEST_F(LargeLog, IsNotCutWithoutTheWriteLock) {
  const auto db = Database::Open(spec_.root, Database::Mode::kExisting).value();
  EXPECT_THAT(WriteAheadLog(*db).CutUnusedEnd(kMiB), FailsWith(Reason::kInternal));
}

TEST_F(LargeLog, GoesInStepsWhileTheApplicationWrites) {
  const std::vector<int64_t> sizes = Shrink(/*application_writes=*/true);
  for (size_t i = 1; i < sizes.size(); ++i) {
    EXPECT_LE(sizes[i - 1] - sizes[i], 17 * kMiB);
  }
  EXPECT_EQ(sizes.back(), 0);
  EXPECT_EQ(app_->Int("SELECT count(*) FROM bulk"), 2);
}

TEST_F(LargeLog, GoesAtOnceWhileTheApplicationIsQuiet) {
  const std::vector<int64_t> sizes = Shrink(/*application_writes=*/false);
  EXPECT_THAT(std::vector(sizes.end() - 2, sizes.end()),
              testing::ElementsAre(testing::Gt(50 * kMiB), 0));
}

TEST_F(LargeLog, GivingItBackIsNotTakenForAWriteOfTheApplications) {
  storage_.lock_time = absl::Microseconds(1);
  RootFile file(spec_, storage_);
  const auto next_batch = [&] {
    EXPECT_OK(file.Write({}, Durability::kRedoable,
                         [](RootConnection& root) { return root.TouchHeader(); }));
    return file.BatchWeight();
  };
  const int64_t while_quiet = next_batch();
  ASSERT_OK(file.ShrinkLog());
  EXPECT_EQ(next_batch(), while_quiet);

  app_->Run("INSERT INTO bulk VALUES (1)");
  ASSERT_OK(file.ShrinkLog());
  EXPECT_LT(next_batch(), while_quiet);
}

}  // namespace
}  // namespace coldshard

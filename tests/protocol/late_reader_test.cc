// A session is erased after a reader has seen its marker, and before it has fetched the copy.
#include <fstream>

#include "storage/feed/local_feed.h"
#include "storage/sessions/export.h"
#include "tests/protocol/upkeep_fixture.h"

namespace coldshard {
namespace {

class LateReader : public Upkeep {
 protected:
  void EraseBeforeTheNextFetch() {
    before_archive_read_ = [this] {
      if (!erased_.exchange(true)) {
        EXPECT_OK(EraseA());
      }
    };
  }

  std::atomic<bool> erased_ = false;
};

TEST_F(LateReader, AReadFindsNoSession) {
  EraseBeforeTheNextFetch();
  EXPECT_THAT(Read("a", "messages"), FailsWith(Reason::kSessionNotFound));
}

TEST_F(LateReader, AnExportIsToldToTryAgain) {
  const auto export_to = [&](const std::filesystem::path& file) {
    std::ofstream(file).close();
    return ExportSessions(*root_file_, *archive_, project().binding().value(), std::nullopt, file,
                          [](int64_t, int64_t) { return absl::OkStatus(); });
  };
  EraseBeforeTheNextFetch();
  EXPECT_THAT(export_to(folder_ / "first.db"), FailsWith(Reason::kLocationChanged));
  EXPECT_OK(export_to(folder_ / "second.db"));
}

TEST_F(LateReader, TheFeedGoesOnWithoutItsRows) {
  ASSERT_OK(Restore("a"));
  app_->Run("DROP TABLE parts");  // It has no key.
  spec_.tables.resize(1);
  spec_.feed.enabled = true;
  Restart();
  ASSERT_OK(Archive("a"));
  LocalFeed feed(*root_file_, *archive_);
  const auto count_rows = [&]() -> absl::StatusOr<int64_t> {
    int64_t rows = 0;
    FeedPage page;
    while (!page.caught_up) {
      ASSIGN_OR_RETURN(page, feed.Read(project().binding().value(), {page.cursor, {"messages"}}));
      for (const Change& change : page.changes) {
        rows += change.row.empty() ? 0 : 1;
      }
    }
    return rows;
  };
  EraseBeforeTheNextFetch();
  const absl::StatusOr<int64_t> rows = count_rows();
  ASSERT_OK(rows);
  EXPECT_TRUE(erased_);
  EXPECT_EQ(*rows, app_->Int("SELECT count(*) FROM messages"));
}

TEST_F(LateReader, ACopyThatIsMissingWhileItsMarkerStaysIsDamage) {
  ASSERT_OK(Rehome("a"));
  for (const char* shard : {"one", "two"}) {
    OpenShard(shard).Run("DELETE FROM chunks; DELETE FROM copies");
  }
  EXPECT_THAT(Read("a", "messages"), FailsWith(Reason::kDamaged));
}

}  // namespace
}  // namespace coldshard

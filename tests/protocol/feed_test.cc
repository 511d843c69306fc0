// What the feed does for every archived session, it does in batches.
#include <fmt/core.h>

#include <set>

#include "storage/feed/copies.h"
#include "storage/feed/local_feed.h"
#include "storage/feed/state.h"
#include "storage/feed/writer.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

class Feeding : public Cluster {
 protected:
  static constexpr int kSessions = 100;  // Each has one message.

  Feeding() {
    spec_.tables.resize(1);
    spec_.feed.enabled = true;
    storage_.max_batch_rows = 16;
    app_->Run(fmt::format(R"(
        PRAGMA journal_mode = WAL;
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE messages(id TEXT PRIMARY KEY, session REFERENCES sessions ON DELETE CASCADE);
        CREATE INDEX messages_by_session ON messages(session);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
        INSERT INTO sessions SELECT 's' || i, 1 FROM n;
        INSERT INTO messages SELECT 'm' || rowid, id FROM sessions)",
                          kSessions));
    Restart();
    EXPECT_OK(Drain());
    EXPECT_EQ(app_->Int("SELECT count(*) FROM messages"), 0);
  }

  // The rows written by the one transaction that brings the feed up to date with the schema.
  int64_t Reconcile() {
    int64_t changes = 0;
    EXPECT_OK(root_file_->Write(binding(), Durability::kRedoable, [&](RootConnection& root) {
      changes = -sqlite3_total_changes64(root.db().handle());
      const absl::Status status = ReconcileFeed(root).status();
      changes += sqlite3_total_changes64(root.db().handle());
      return status;
    }));
    return changes;
  }

  // The messages' changes since the last call, as words. A delete has only its key.
  absl::StatusOr<std::multiset<std::string>> Consume() {
    LocalFeed feed(*root_file_, *archive_);
    std::multiset<std::string> changes;
    for (bool caught_up = false; !caught_up;) {
      ASSIGN_OR_RETURN(const FeedPage page, feed.Read(binding(), {cursor_, {"messages"}}));
      for (const Change& change : page.changes) {
        if (change.kind != nullptr) {
          changes.insert(Tuple(change.row.empty() ? change.key : change.row).ToString());
        }
      }
      cursor_ = page.cursor;
      caught_up = page.caught_up;
    }
    return changes;
  }

  static std::multiset<std::string> Messages(int sessions, std::string_view more = "") {
    std::multiset<std::string> rows;
    for (int i = 1; i <= sessions; ++i) {
      rows.insert(fmt::format("m{0} s{0}{1}", i, more));
    }
    return rows;
  }

  Binding binding() { return project().binding().value(); }

  std::string cursor_;
};

TEST_F(Feeding, ASchemaChangeWritesNoRowForASession) {
  EXPECT_EQ(Consume().value(), Messages(kSessions));
  app_->Run("CREATE TABLE other(x)");
  EXPECT_LT(Reconcile(), 10);
  EXPECT_THAT(Consume().value(), testing::IsEmpty());

  app_->Run("ALTER TABLE messages ADD stars DEFAULT 5");
  EXPECT_LT(Reconcile(), 10);
  // A lesser doubt does not cancel the one before.
  app_->Run("DROP TABLE other");
  EXPECT_LT(Reconcile(), 10);
  EXPECT_EQ(Consume().value(), Messages(kSessions, " 5"));
}

TEST_F(Feeding, ArchivedRowsThatAreReadAheadComeOnce) {
  constexpr int64_t kRows = kBucketRevisions + 100;
  storage_.max_batch_rows = kRows;
  Restart();
  app_->Run(fmt::format(R"(
      INSERT INTO sessions VALUES ('long', 1);
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
      INSERT INTO messages SELECT 'n' || i, 'long' FROM n)",
                        kRows));
  ASSERT_OK(Archive("long"));
  std::multiset<std::string> rows = Messages(kSessions);
  for (int64_t i = 1; i <= kRows; ++i) {
    rows.insert(fmt::format("n{} long", i));
  }
  EXPECT_TRUE(Consume().value() == rows);
}

TEST_F(Feeding, NorDoesANewEpoch) {
  EXPECT_EQ(Consume().value(), Messages(kSessions));
  ASSERT_OK(root_file_->Write(binding(), Durability::kRedoable,
                              [](RootConnection& root) { return EndEpoch(root.db()); }));
  EXPECT_LT(Reconcile(), 30);
  EXPECT_THAT(Consume(), FailsWith(Reason::kResyncRequired));

  cursor_.clear();
  EXPECT_EQ(Consume().value(), Messages(kSessions));
  EXPECT_EQ(app_->Int("SELECT count(*) FROM coldshard_feed_keys"), kSessions);
  EXPECT_EQ(app_->Int("SELECT count(*) FROM coldshard_feed_events"), 0);
  app_->Run("DELETE FROM sessions WHERE id = 's7'");
  EXPECT_THAT(Consume().value(), testing::ElementsAre("m7"));
}

}  // namespace
}  // namespace coldshard

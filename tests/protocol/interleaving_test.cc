// Whatever the application does between two steps of a move is kept, or it got an error.
#include <fmt/core.h>

#include "tests/support/cluster.h"

namespace coldshard {
namespace {

using testing::HasSubstr;

struct Deed {
  const char* name;
  const char* sql;  // Null: an incremental blob write to message a1.
  bool always_allowed = false;
};

// Leaves the rows as they are, but drops the table's fences and renumbers its rows.
constexpr const char* kRebuild = R"(
PRAGMA foreign_keys = OFF; BEGIN;
CREATE TABLE new_parts(message TEXT REFERENCES messages ON DELETE CASCADE, text TEXT);
INSERT INTO new_parts(rowid, message, text) SELECT rowid + 3, * FROM parts;
DROP TABLE parts; ALTER TABLE new_parts RENAME TO parts;
CREATE INDEX parts_by_message ON parts(message);
COMMIT; PRAGMA foreign_keys = ON)";

const std::vector<Deed> kDeeds{
    {"Insert", "INSERT INTO messages VALUES ('new', 'a', 0, NULL, NULL)"},
    {"InsertOrIgnore", "INSERT OR IGNORE INTO messages VALUES ('new', 'a', 0, NULL, NULL)"},
    {"SameLengthUpdate", "UPDATE messages SET data = x'0101' WHERE id = 'a1'"},
    {"Delete", "DELETE FROM messages WHERE id = 'a1'"},
    {"MoveRowIn", "UPDATE messages SET session = 'a' WHERE id = 'live700'"},
    {"MoveRowOut", "UPDATE messages SET session = 'live' WHERE id = 'a1'"},
    {"InsertChild", "INSERT INTO parts VALUES ('a1', 'new')"},
    {"UpdateChild", "UPDATE parts SET text = 'PART of a1' WHERE message = 'a1'"},
    {"DeleteChild", "DELETE FROM parts WHERE message = 'a1'"},
    {"ReplaceFromAnotherSession",
     "PRAGMA foreign_keys = OFF; INSERT OR REPLACE INTO messages VALUES ('a1', 'live', 0, NULL, "
     "NULL)",
     true},
    {"BlobWrite", nullptr, true},
    {"NewTitle", "UPDATE sessions SET title = 'new' WHERE id = 'a'", true},
    {"DeleteAnchor", "DELETE FROM sessions WHERE id = 'a'", true},
    {"Vacuum", "VACUUM", true},
    {"AddColumn", "ALTER TABLE messages ADD COLUMN extra DEFAULT 7", true},
    {"RebuildTable", kRebuild, true},
    {"UpdateWithNoFence",
     "DROP TRIGGER IF EXISTS coldshard_update_messages; UPDATE messages SET at = 9 WHERE id = 'a1'",
     true},
    {"InsertChildWithNoFence",
     "DROP TRIGGER IF EXISTS coldshard_insert_parts; INSERT INTO parts VALUES ('a1', 'new')", true},
};

std::string Do(const Deed& deed, Application& database) {
  if (deed.sql != nullptr) {
    return database.Try(deed.sql);
  }
  sqlite3_blob* blob = nullptr;
  const int64_t rowid = database.Int("SELECT rowid FROM messages WHERE id = 'a1'");
  EXPECT_EQ(sqlite3_blob_open(database.handle(), "main", "messages", "data", rowid, 1, &blob),
            SQLITE_OK);
  EXPECT_EQ(sqlite3_blob_write(blob, "hi", 2, 0), SQLITE_OK);
  EXPECT_EQ(sqlite3_blob_close(blob), SQLITE_OK);
  return "";
}

class Interleaving : public Cluster,
                     public testing::WithParamInterface<std::tuple<Deed, const char*>> {
 protected:
  void SetUp() override { GivenDefaultRoot(); }
};

TEST_P(Interleaving, NothingAcknowledgedIsLost) {
  const Deed& deed = std::get<0>(GetParam());
  const std::string point = std::get<1>(GetParam());
  const bool finalized =
      point == "after Finalize" || point == "before Purge" || point == "during Purge";
  DoAt(point, [&] {
    const std::string error = Do(deed, *app_);
    if (finalized && !deed.always_allowed) {
      EXPECT_THAT(error, HasSubstr("coldshard restore"));
    } else {
      EXPECT_EQ(error, "");
      EXPECT_EQ(Do(deed, *twin_), "");
    }
  });
  const absl::Status archived = Archive("a");
  ASSERT_TRUE(reached());
  if (!archived.ok()) {
    EXPECT_FALSE(finalized) << archived;
    EXPECT_THAT(archived, testing::AnyOf(FailsWith(Reason::kSessionChanged),
                                         FailsWith(Reason::kSessionNotFound)));
  }
  if (twin_->Int("SELECT count(*) FROM sessions WHERE id = 'a'") == 1) {
    EXPECT_EQ(std::ssize(Read("a", "messages").value()),
              twin_->Int("SELECT count(*) FROM messages WHERE session = 'a'"));
    EXPECT_EQ(
        std::ssize(Read("a", "parts").value()),
        twin_->Int("SELECT count(*) FROM parts JOIN messages ON id = message WHERE session = 'a'"));
  }
  ExpectNothingLost();
}

INSTANTIATE_TEST_SUITE_P(Archive, Interleaving,
                         testing::Combine(testing::ValuesIn(kDeeds),
                                          testing::Values("before Prepare", "after Prepare",
                                                          "after a chunk", "after Seal",
                                                          "after Finalize", "during Purge")),
                         [](const auto& each) {
                           std::string name = fmt::format("{}_{}", std::get<0>(each.param).name,
                                                          std::get<1>(each.param));
                           std::ranges::replace(name, ' ', '_');
                           return name;
                         });

class Moving : public Cluster {
 protected:
  void SetUp() override { GivenDefaultRoot(); }
};

TEST_F(Moving, AWriteThatLeavesTheSameRowsStillCallsTheMoveOff) {
  DoAt("after Seal", [&] { app_->Run("UPDATE parts SET text = text WHERE message = 'a1'"); });
  EXPECT_THAT(Archive("a"), FailsWith(Reason::kSessionChanged));
  EXPECT_EQ(Latest().state, MigrationState::kAbandoned);
}

TEST_F(Moving, ABlobWriteIsNoticedBeforeTheSessionIsReleased) {
  DoAt("after Seal", [&] { Do({"", nullptr}, *app_); });
  EXPECT_THAT(Archive("a"), FailsWith(Reason::kSessionChanged));
}

TEST_F(Moving, ASessionThatIsReopenedStays) {
  DoAt("after Seal", [&] { app_->Run("UPDATE sessions SET ended_at = NULL WHERE id = 'a'"); });
  EXPECT_THAT(Archive("a"), FailsWith(Reason::kNotFinished));
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
}

TEST_F(Moving, WritesToOtherSessionsDoNotCallItOff) {
  hook_ = [&](const std::string&, const StoreName&) {
    Application(spec_.root).Run("INSERT INTO parts VALUES ('live1', 'more')");
    return absl::OkStatus();
  };
  EXPECT_OK(Archive("a"));
  EXPECT_EQ(RowsInRoot("a"), 0);
}

TEST_F(Moving, ARowThatComesToBeReferencedIsNotPurged) {
  app_->Run("CREATE TABLE pins(message TEXT REFERENCES messages)");
  DoAt("before Purge", [&] { app_->Run("INSERT INTO pins VALUES ('a5')"); });
  EXPECT_OK(Archive("a"));
  EXPECT_EQ(RowsInRoot("a"), 1);
  EXPECT_THAT(app_->Rows("PRAGMA foreign_key_check"), testing::IsEmpty());
  app_->Run("DROP TABLE pins");
  ExpectNothingLost();
}

TEST_F(Moving, AnAnchorThatComesBackMidPurgeGetsEveryRowBack) {
  DoAt("during Purge", [&] { app_->Run("DELETE FROM sessions WHERE id = 'a'"); });
  EXPECT_OK(Archive("a"));
  EXPECT_THAT(Read("a", "messages"), FailsWith(Reason::kSessionNotFound));
  app_->Run("INSERT INTO sessions VALUES ('a', 'A', 1)");
  EXPECT_OK(Restore("a"));
  ExpectTwinsRows();
}

TEST_F(Moving, ARestoredSessionStaysFencedUntilItIsPublished) {
  ASSERT_OK(Archive("a"));
  DoAt("after Finalize", [&] {
    EXPECT_THAT(app_->Try("DELETE FROM parts WHERE message = 'a1'"),
                HasSubstr("coldshard restore"));
    EXPECT_EQ(app_->Int("SELECT count(*) FROM coldshard_archived WHERE id = 'a'"), 1);
  });
  EXPECT_OK(Restore("a"));
  EXPECT_TRUE(reached());
  EXPECT_EQ(app_->Int("SELECT count(*) FROM coldshard_archived"), 0);
}

TEST_F(Moving, ACopyDamagedBeforeSealIsNeverTrusted) {
  DoAt("before Seal", [&] {
    OpenShard("one").Run("UPDATE chunks SET data = data || x'00' WHERE first_row = 250");
  });
  EXPECT_THAT(Archive("a"), FailsWith(Reason::kDamaged));
  EXPECT_EQ(Latest().state, MigrationState::kPoisoned);
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  ExpectNothingLost();
}

TEST_F(Moving, ACopyThatLacksItsLastChunkIsNotSealed) {
  DoAt("before Seal", [&] {
    OpenShard("one").Run(
        "DELETE FROM chunks WHERE first_row = 1250; UPDATE copies SET row_count = 1250");
  });
  EXPECT_FALSE(Archive("a").ok());
  EXPECT_EQ(ShardOf("a"), "");
  ExpectNothingLost();
}

TEST_F(Moving, ACopyDamagedAfterSealIsNotPurgedAndTheSweepMendsIt) {
  DoAt("after Seal",
       [&] { OpenShard("one").Run("UPDATE chunks SET data = data || x'00' WHERE first_row = 0"); });
  const absl::Status status = Archive("a");
  EXPECT_THAT(status, FailsWith(Reason::kDamaged));
  EXPECT_THAT(MessageOf(status), HasSubstr("copy 1 of session a on shard one"));
  EXPECT_EQ(RowsInRoot("a"), 2 * kMessages);
  EXPECT_EQ(Read("a", "messages")->size(), kMessages);
  ExpectNothingLost();
}

TEST_F(Moving, ACopyDamagedMidPurgeKeepsTheRowsThatItCannotVouchFor) {
  DoAt("before Purge",
       [&] { OpenShard("one").Run("UPDATE chunks SET data = data || x'00' WHERE first_row = 0"); });
  EXPECT_THAT(Archive("a"), FailsWith(Reason::kDamaged));
  EXPECT_GE(RowsInRoot("a"), 250);
  ExpectNothingLost();
}

}  // namespace
}  // namespace coldshard

// What the journal promises on either database, and to coordinators that share it.
#include <fmt/core.h>

#include <numeric>

#include "absl/time/clock.h"
#include "storage/journal/backlog.h"
#include "storage/journal/copy.h"
#include "storage/journal/postgres/dialect.h"
#include "storage/journal/projects.h"
#include "storage/journal/upkeep.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

class Journal : public Cluster {
 protected:
  Journal() { GivenDefaultRoot(); }

  JournalDb& journal() { return project().journal(); }

  ProjectState State() {
    return journal().Get([](JournalTxn& db) { return ReadProject(db, "test"); }).value();
  }

  void Record(const ProjectState& read, const SurveyPage& page) {
    EXPECT_OK(journal().Write(
        [&](JournalTxn& db) { return RecordSurvey(db, "test", read, page, 0, 0).status(); }));
  }

  static std::vector<SessionKey> Backlog(JournalDb& of, int64_t finished_by_ms = INT64_MAX) {
    const auto top = of.Get(
        [&](JournalTxn& db) { return TopCandidates(db, "test", finished_by_ms, INT64_MAX); });
    std::vector<SessionKey> keys;
    for (const Candidate& candidate : top.value()) {
      keys.push_back(candidate.key);
    }
    return keys;
  }

  static std::string EveryByte() {
    std::string bytes(256, 0);
    std::iota(bytes.begin(), bytes.end(), 0);
    return bytes;
  }
};

TEST_F(Journal, TextAndKeysKeepEveryByte) {
  for (const std::string& text :
       {EveryByte(), std::string("\U0010ff41 caf\u00e9 '; $1 ?"), std::string()}) {
    ASSERT_OK(journal().Write([&](JournalTxn& db) { return Freeze(db, "test", text); }));
    EXPECT_EQ(State().frozen_reason, text);
  }
  const SessionKey key{Value::Blob(EveryByte())};
  Record(State(), {.candidates = {{key, INT64_MIN, INT64_MAX}}, .next = key});
  EXPECT_EQ(Backlog(journal()), std::vector{key});
  EXPECT_EQ(State().survey_cursor, key);
}

TEST_F(Journal, AStatementThatFailsUnawaitedUndoesTheWholeWrite) {
  const auto add_twice = [](JournalTxn& db) {
    RETURN_IF_ERROR(Freeze(db, "test", "undone"));
    RETURN_IF_ERROR(AddOrphan(db, "test", Generation{1}, 0));
    RETURN_IF_ERROR(AddOrphan(db, "test", Generation{1}, 0));
    return RecordCollection(db, "test", {});
  };
  EXPECT_FALSE(journal().Write(add_twice).ok());
  EXPECT_EQ(State().frozen_reason, std::nullopt);
  // This one was first sent behind the failure.
  EXPECT_OK(journal().Write([](JournalTxn& db) { return RecordCollection(db, "test", {}); }));
}

TEST_F(Journal, AReadSeesOneSnapshot) {
  ASSERT_OK(journal().Read([&](JournalTxn& db) {
    EXPECT_EQ(ReadProject(db, "test")->frozen_reason, std::nullopt);
    EXPECT_OK(journal().Write([](JournalTxn& other) { return Freeze(other, "test", "later"); }));
    EXPECT_EQ(ReadProject(db, "test")->frozen_reason, std::nullopt);
    return absl::OkStatus();
  }));
  EXPECT_EQ(State().frozen_reason, "later");
}

TEST_F(Journal, ASnapshotIsTheSameJournal) {
  ASSERT_OK(Archive("a"));
  SurveyPage page;
  for (int i = 0; i < 5000; ++i) {  // More than a page of the copy.
    page.candidates.push_back({Key(fmt::format("key {}", i)), i, i % 7});
  }
  Record(State(), page);
  ASSERT_OK(SnapshotJournal(journal(), folder_ / "copy.db"));
  EXPECT_THAT(SnapshotJournal(journal(), folder_ / "copy.db"), FailsWith(Reason::kAlreadyExists));

  const auto copy = JournalDb::Open(folder_ / "copy.db", absl::Now).value();
  EXPECT_EQ(copy->id(), journal().id());
  EXPECT_EQ(Backlog(*copy).size(), 5000);
  EXPECT_EQ(Backlog(*copy), Backlog(journal()));
  EXPECT_EQ(Migrations(*copy, "", {}).Get(Latest().id)->stats.hash, Latest().stats.hash);
}

TEST_F(Journal, AClaimThatComesLateChangesNoIdentity) {
  ASSERT_OK(Archive("a"));
  ASSERT_OK(Restore("a"));
  const std::string bound = project().binding()->store_id;
  const StoreInfo late = project().root().Claim(journal().id()).value();
  EXPECT_EQ(late.store_id, bound);
  EXPECT_OK(journal().Write([&](JournalTxn& db) { return Bind(db, {"test", ""}, late); }));
  EXPECT_OK(Archive("b"));
  ExpectNothingLost();
}

TEST_F(Journal, ASurveyThatComesLateDoesNotMoveTheCursor) {
  Record(State(), {.next = Key("a")});
  const ProjectState stale = State();
  ASSERT_OK(journal().Write([](JournalTxn& db) { return RestartCycles(db, "test"); }));
  Record(stale, {.candidates = {{Key("b"), 2, 1}}, .next = Key("b")});
  EXPECT_TRUE(State().survey_cursor.empty());
  EXPECT_EQ(Backlog(journal()), std::vector{Key("b")});
  EXPECT_THAT(Backlog(journal(), /*finished_by_ms=*/1), testing::IsEmpty());
}

TEST_F(Journal, ASweepThatComesLateDoesNotBringAnErasedKeyBack) {
  ASSERT_OK(project().Claim(""));
  const SurveyPage page{.candidates = {{Key("a"), 1, 1}}, .next = Key("a")};
  Record(State(), {.candidates = page.candidates});
  const ProjectState stale = State();
  ASSERT_OK(
      journal().Write([](JournalTxn& db) { return ForgetSession(db, "test", Key("a")).status(); }));

  Record(stale, page);
  EXPECT_THAT(Backlog(journal()), testing::IsEmpty());
  EXPECT_TRUE(State().survey_cursor.empty());
  const MovePlan plan{.key = Key("a"), .target_shard = "one", .from_backlog = true};
  EXPECT_THAT(project().context().migrations.Begin("test", {&plan, 1}).value()[0],
              FailsWith(Reason::kLocationChanged));
}

TEST_F(Journal, ARestartFreesOnlyItsOwnLeases) {
  ASSERT_OK(project().Claim(""));
  std::vector<Migration> begun;
  for (const char* name : {"a", "b"}) {
    const MovePlan plan{.key = Key(name), .target_shard = "one"};
    Migrations theirs(journal(), fmt::format("{}:1", name), moves_.lease);
    begun.push_back(theirs.Begin("test", {&plan, 1}).value()[0].value());
  }
  Migrations restarted(journal(), "a:2", moves_.lease);
  ASSERT_OK(restarted.ReleaseEveryLease("a:"));
  const auto acquired = restarted.Acquire(begun).value();
  EXPECT_OK(acquired[0]);
  EXPECT_THAT(acquired[1], FailsWith(Reason::kLeaseHeld));
}

TEST(Dialect, NumbersParametersAsSqliteDoesAndLeavesStringsAlone) {
  EXPECT_EQ(postgres::Translate("SELECT ?, ?5, ?, ?2, ? 1, '? TEXT' FROM t INDEXED BY i WHERE ?"),
            "SELECT $1, $5, $6, $2, $7 1, '? TEXT' FROM t  WHERE $8");
}

}  // namespace
}  // namespace coldshard

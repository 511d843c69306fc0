// The audit passes a sound site, and finds each kind of damage that is planted in one.
#include "tests/audit/audit.h"

#include "tests/audit/replica.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

enum class Check { kSafe, kSettled, kRestored };

struct Damage {
  const char* name;
  Check first_seen_by;
  const char* file;
  const char* sql;
  const char* finding;
};

// Session "a" is on shard "one", under migration 1. For kRestored, it has come back.
const std::vector<Damage> kDamages{
    {"LostCopy", Check::kSafe, "one", "DELETE FROM copies", "has no whole copy"},
    {"LostChunk", Check::kSafe, "one", "DELETE FROM chunks WHERE first_row = 0", "no whole copy"},
    {"ShiftedChunk", Check::kSafe, "one", "UPDATE chunks SET first_row = 1 WHERE first_row = 0",
     "no whole copy"},
    {"OtherRows", Check::kSafe, "one", "UPDATE copies SET hash = x'00'", "no whole copy"},
    {"HomeSuperseded", Check::kSafe, "one", "UPDATE copies SET state = 4", "no whole copy"},
    {"WrongLocation", Check::kSafe, "journal", "UPDATE locations SET shard = 'two'",
     "two does not have whole"},
    {"LostLocation", Check::kSafe, "journal", "DELETE FROM locations", "is not its location"},
    {"TwoOwners", Check::kSafe, "root", "DELETE FROM coldshard_sessions", "both the root and one"},
    {"OpenMigration", Check::kSettled, "journal", "UPDATE migrations SET closed = 0", "still open"},
    {"WrongTotals", Check::kSettled, "journal", "UPDATE stores SET sessions = 2", "totals for one"},
    {"UnownedCopy", Check::kSettled, "one",
     "INSERT INTO copies(id, session_key, generation, layout, state) VALUES (9, x'00', 9, 1, 1)",
     "copy 9 on one is unowned"},
    {"UnownedChunk", Check::kSettled, "one",
     "INSERT INTO chunks(copy, first_row, row_count, bytes, checksum, data) "
     "VALUES (9, 0, 1, 1, x'', x'')",
     "a copy that is gone"},
    {"FenceLeft", Check::kSettled, "root",
     "INSERT INTO coldshard_sessions(generation, session_key, state) VALUES (9, x'00', 0)",
     "fence of generation 9"},
    {"ChildFenceLeft", Check::kSettled, "root",
     "INSERT INTO coldshard_parents_parts VALUES ('b1', 9)", "a generation that is gone"},
    {"HalfPurged", Check::kSettled, "root", "UPDATE coldshard_sessions SET rows_in_root = 3",
     "in both tiers"},
    {"CorruptFullText", Check::kSettled, "root", "DELETE FROM search_data WHERE id > 10",
     "search of root.db is corrupt"},
    {"CorruptIndex", Check::kSettled, "root",
     "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = "
     "'CREATE INDEX parts_by_message ON parts(text)' WHERE name = 'parts_by_message'",
     "root.db is corrupt"},
    {"LostRow", Check::kRestored, "root", "DELETE FROM parts WHERE message = 'a1'", "missing: 1"},
    {"RepeatedRow", Check::kRestored, "root",
     "INSERT INTO parts SELECT * FROM parts WHERE message = 'a1'", "missing: none; unexpected: 1"},
    {"ChangedBit", Check::kRestored, "root", "UPDATE messages SET data = x'0001' WHERE id = 'a1'",
     "table messages differs"},
    {"ChangedType", Check::kRestored, "root",
     "UPDATE messages SET data = CAST(data AS TEXT) WHERE id = 'a1'", "table messages differs"},
    {"Reordered", Check::kRestored, "root", "UPDATE parts SET rowid = 0 WHERE message = 'a9'",
     "another order"},
    {"StaleFullText", Check::kRestored, "root",
     "INSERT INTO search(rowid, body) VALUES (0, 'ghost')", "index search does not match"},
    {"LostTable", Check::kRestored, "root", "DROP TABLE parts", "the twin's tables"},
};

class Audit : public Cluster {
 protected:
  void SetUp() override {
    GivenDefaultRoot();
    ASSERT_OK(Archive("a"));
  }
};

class Planted : public Audit, public testing::WithParamInterface<Damage> {
 protected:
  audit::Findings Run(Check check) {
    return check == Check::kSafe      ? audit::CheckSafe(site())
           : check == Check::kSettled ? audit::CheckSettled(site())
                                      : audit::CheckRestored(site(), twin());
  }
};

TEST_P(Planted, IsFound) {
  const Damage& damage = GetParam();
  if (damage.first_seen_by == Check::kRestored) {
    ASSERT_OK(Restore("a"));
  }
  ASSERT_THAT(Run(damage.first_seen_by), IsEmpty());
  Application(folder_ / (std::string(damage.file) + ".db")).Run(damage.sql);
  EXPECT_THAT(Run(damage.first_seen_by), Contains(HasSubstr(damage.finding)));
}

INSTANTIATE_TEST_SUITE_P(Damage, Planted, testing::ValuesIn(kDamages),
                         [](const auto& each) { return each.param.name; });

TEST_F(Audit, FindsASessionThatWasNotRestored) {
  EXPECT_THAT(audit::CheckRestored(site(), twin()), Contains(HasSubstr("still archived")));
}

TEST_F(Audit, FindsAShardThatIsGone) {
  std::filesystem::remove(folder_ / "one.db");
  EXPECT_THAT(audit::CheckSafe(site()), Contains(HasSubstr("no whole copy")));
}

TEST_F(Audit, FindsAFeedThatReplaysToAnotherState) {
  twin_->Run("CREATE TABLE t(id PRIMARY KEY, x); INSERT INTO t VALUES (1, 1.0)");
  const audit::Twin expected{twin().file, {{"t", "id"}}};
  const audit::Cell one = audit::Cell::Integer(1);
  audit::Replica replica;
  EXPECT_THAT(replica.Check(expected), Contains(HasSubstr("missing: 1")));
  replica.Apply({1, "upsert", "t", {one}, {{"id", one}, {"x", one}}});
  EXPECT_THAT(replica.Check(expected), Contains(HasSubstr("unexpected: 1")));
  replica.Apply({2, "upsert", "t", {one}, {{"id", one}, {"x", audit::Cell::Real(1)}}});
  EXPECT_THAT(replica.Check(expected), IsEmpty());
  twin_->Run("DELETE FROM t");
  EXPECT_THAT(replica.Check(expected), Contains(HasSubstr("unexpected: 1")));
  replica.Apply({2, "delete", "t", {one}});
  EXPECT_THAT(replica.Check(expected), testing::ElementsAre(HasSubstr("revision 2 after 2")));
}

}  // namespace
}  // namespace coldshard

// Whatever the schema and the values, sessions leave whole, read the same, and come back exactly.
//
// COLDSHARD_TEST_SCHEMAS says how many seeds to run.
#include <fmt/core.h>

#include <cstdlib>

#include "server/coordinator/moves.h"
#include "storage/sessions/session_reader.h"
#include "tests/audit/file.h"
#include "tests/property/random_root.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

using testing::IsEmpty;

class AnySchema : public Cluster, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    root_.Describe(spec_);
    spec_.feed.enabled = dice_.OneIn(2) && root_.HasKeys();
    storage_.page_rows = dice_.Pick({1, 3, 100});
    storage_.chunk_rows = dice_.Pick({1, 5, 100});
    storage_.chunk_bytes = dice_.Pick({kKiB, kMiB});
    storage_.max_batch_rows = dice_.Pick({4, 17, 1000});
    sweep_.grace = absl::ZeroDuration();
    sweep_.group_sessions = dice_.Pick({1, 8});
    Apply(root_.Create());
    Restart();
  }

  void Apply(const std::string& sql) {
    app_->Run(sql);
    twin_->Run(sql);
  }

  static int64_t Count(Application& database, const TableSpec& table, const std::string& owners) {
    return database.Int(
        fmt::format("SELECT count(*) FROM {} WHERE owner {}", audit::Quoted(table.name), owners));
  }

  SessionKey KeyOf(int64_t owner) {
    std::string columns;
    for (const std::string& column : spec_.sessions.key) {
      columns += (columns.empty() ? "" : ", ") + audit::Quoted(column);
    }
    const auto twin = Database::Open(Cluster::twin().file, Database::Mode::kExisting).value();
    const std::string select = fmt::format("SELECT {} FROM {} WHERE owner = ?", columns,
                                           audit::Quoted(spec_.sessions.table));
    return twin->Sql(select, owner).All(WholeRow).value().at(0);
  }

  absl::StatusOr<std::vector<std::string>> ReadAll(ReadRequest request) {
    std::vector<std::string> rows;
    do {
      ASSIGN_OR_RETURN(const Binding binding, project().binding());
      ASSIGN_OR_RETURN(const ReadResult page,
                       ReadSession(*root_file_, *archive_, binding, request));
      rows.insert(rows.end(), page.rows.begin(), page.rows.end());
      request.page_token = page.next_page_token;
    } while (!request.page_token.empty());
    return rows;
  }

  // Each table of each finished session, through the read path, in pages of some size.
  std::vector<std::vector<std::string>> ReadFinished() {
    std::vector<std::vector<std::string>> reads;
    for (int64_t owner = RandomRoot::kLive + 1; owner < RandomRoot::kSessions; ++owner) {
      const SessionKey key = KeyOf(owner);
      for (const TableSpec& table : spec_.tables) {
        const auto rows =
            ReadAll({key, table.name, /*newest_first=*/false, dice_.Pick({1, 4, 100})});
        EXPECT_OK(rows);
        reads.push_back(rows.value_or(std::vector<std::string>()));
        EXPECT_EQ(std::ssize(reads.back()), Count(*twin_, table, fmt::format("= {}", owner)));
      }
    }
    return reads;
  }

  void DrainAndExpectOnlyTheFinishedGone() {
    const absl::StatusOr<Tally> tally = Drain();
    ASSERT_OK(tally);
    EXPECT_EQ(tally->failed_sessions + tally->blocked_sessions, 0);
    for (const TableSpec& table : spec_.tables) {
      EXPECT_EQ(Count(*app_, table, "> 0"), 0) << table.name;
      EXPECT_EQ(Count(*app_, table, "<= 0"), Count(*twin_, table, "<= 0")) << table.name;
    }
    EXPECT_THAT(audit::CheckSettled(site()), IsEmpty());
  }

  // Restores or rehomes a session, and perhaps crashes half way.
  void MoveAny() {
    const SessionKey key = KeyOf(1 + dice_.Below(RandomRoot::kSessions - 1));
    CrashAt(dice_.Pick({"never", "never", "during Copy", "after Seal", "after Finalize"}));
    Job job = NewJob();
    const std::optional<Location> home = project().Locate(key).value();
    const bool parked = home && !project().context().migrations.FindOpen(spec_.name, key).value();
    const absl::Status status =
        parked && dice_.OneIn(2)
            ? coldshard::Rehome(project(), job, key, home->shard == "one" ? "two" : "one")
            : coldshard::Restore(project(), job, key, ConflictPolicy::kRefuse);
    EXPECT_TRUE(status.ok() || reached()) << status;
    EXPECT_THAT(audit::CheckSafe(site()), IsEmpty());
    Restart();
  }

  audit::Twin twin() const {
    audit::Twin twin{Cluster::twin().file, {{spec_.sessions.table, "owner"}}};
    for (const TableSpec& table : spec_.tables) {
      twin.session_of[table.name] = "owner";
    }
    return twin;
  }

  Dice dice_{static_cast<uint64_t>(GetParam())};
  RandomRoot root_{dice_};
};

TEST_P(AnySchema, LeavesWholeReadsTheSameAndComesBackExactly) {
  SCOPED_TRACE(
      audit::File(twin().file).Column("SELECT group_concat(sql, ';') FROM sqlite_schema")[0]);
  const auto in_root = ReadFinished();
  ASSERT_NO_FATAL_FAILURE(DrainAndExpectOnlyTheFinishedGone());
  EXPECT_TRUE(ReadFinished() == in_root);

  for (int round = 0; round < 3; ++round) {
    Apply(root_.Grow());
    Apply(dice_.OneIn(2) ? root_.Migrate() : "");
    MoveAny();
  }
  const auto mid_move = ReadFinished();
  ASSERT_OK(Drain());  // A restore that it finishes starts a new grace period.
  AdvanceClock(absl::Minutes(1));
  ASSERT_NO_FATAL_FAILURE(DrainAndExpectOnlyTheFinishedGone());
  EXPECT_TRUE(ReadFinished() == mid_move);

  Job job;
  ASSERT_OK(RestoreAll(project(), job, ConflictPolicy::kRefuse));
  EXPECT_THAT(audit::CheckRestored(site(), twin()), IsEmpty());
  EXPECT_TRUE(ReadFinished() == mid_move);
}

int Seeds() {
  const char* const wanted = std::getenv("COLDSHARD_TEST_SCHEMAS");
  return wanted == nullptr ? 30 : std::stoi(wanted);
}

INSTANTIATE_TEST_SUITE_P(Seed, AnySchema, testing::Range(0, Seeds()));

}  // namespace
}  // namespace coldshard

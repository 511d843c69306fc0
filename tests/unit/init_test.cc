#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/config/config.h"
#include "server/init/draft.h"
#include "server/init/render.h"
#include "storage/sql/quote.h"

namespace coldshard::init {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr int64_t kMs = 1'700'000'000'000;  // 2023-11-14 22:13:20 UTC
constexpr const char* kMessages =
    "CREATE TABLE messages(id INTEGER PRIMARY KEY, session_id REFERENCES sessions, content TEXT);";

// Judges what `init` writes, as the config reader and SQLite then understand it.
class Init : public testing::Test {
 protected:
  void Given(const std::string& sql) {
    db_ = Database::Open(":memory:", Database::Mode::kCreate).value();
    ASSERT_EQ(db_->Script(sql), absl::OkStatus());
  }

  absl::StatusOr<Config> Drafted(std::string_view anchor = "") {
    ASSIGN_OR_RETURN(draft_, DraftProject(*db_, anchor));
    return ParseConfig(RenderConfig(draft_, "app", "app.db"), "/app", "draft");
  }

  ProjectSpec Spec(std::string_view anchor = "") {
    return Drafted(anchor).value().projects.at(0).spec;
  }

  std::string Question() { return MessageOf(Drafted().status()); }

  std::vector<std::string> Moved() {
    std::vector<std::string> names;
    for (const TableSpec& table : Spec().tables) {
      names.push_back(table.name);
    }
    return names;
  }

  // Of each session in turn; -1 for NULL.
  std::vector<int64_t> FinishTimes(const SessionsSpec& sessions) {
    const std::string sql =
        sessions.query.empty()
            ? fmt::format("SELECT ifnull({}, -1) FROM {} ORDER BY rowid", sessions.finished_at_ms,
                          Quote(sessions.table))
            : fmt::format("SELECT ifnull(finished_at_ms, -1) FROM ({})", sessions.query);
    return db_->Sql(sql).All([](const Row& row) { return row.Int(0); }).value();
  }

  std::unique_ptr<Database> db_;
  Draft draft_;
};

TEST_F(Init, SessionsWithMessagesAndParts) {
  Given(R"(
    CREATE TABLE project(id TEXT PRIMARY KEY);
    CREATE TABLE session(id TEXT PRIMARY KEY, project_id REFERENCES project, time_updated INTEGER);
    CREATE TABLE part(id TEXT PRIMARY KEY, message_id REFERENCES message, session_id, text TEXT);
    CREATE TABLE message(id TEXT PRIMARY KEY, session_id REFERENCES session ON DELETE CASCADE);
    CREATE VIRTUAL TABLE part_search USING fts5(text, content = 'part');
    INSERT INTO session VALUES ('a', NULL, 1700000000000))");
  const ProjectSpec spec = Spec();
  EXPECT_EQ(spec.sessions.table, "session");
  EXPECT_THAT(FinishTimes(spec.sessions), ElementsAre(kMs));
  ASSERT_THAT(Moved(), ElementsAre("message", "part"));
  EXPECT_THAT(spec.tables[0].session_key, ElementsAre("session_id"));
  EXPECT_THAT(spec.tables[1].parent_key, ElementsAre(Pair("message_id", "id")));
  EXPECT_THAT(spec.tables[1].search, ElementsAre("text"));
  EXPECT_THAT(DescribeDraft(draft_), testing::Contains(HasSubstr("Left out  project")));
}

TEST_F(Init, ACompositeKeyWithOrWithoutItsForeignKey) {
  for (const char* constraint : {"",
                                 ", FOREIGN KEY(session_id, user_id, app_name) REFERENCES "
                                 "sessions(id, user_id, app_name)"}) {
    Given(fmt::format(R"(
      CREATE TABLE user_states(app_name, user_id, state, PRIMARY KEY(app_name, user_id));
      CREATE TABLE sessions(app_name, user_id, id, update_time, PRIMARY KEY(app_name, user_id, id));
      CREATE TABLE events(id, session_id, user_id, app_name{});
      INSERT INTO sessions VALUES ('app', 'u', 's', 1700000000.5);
      INSERT INTO events VALUES (1, 's', 'u', 'app'))",
                      constraint));
    const ProjectSpec spec = Spec();
    EXPECT_THAT(spec.sessions.key, ElementsAre("app_name", "user_id", "id"));
    ASSERT_THAT(Moved(), ElementsAre("events"));
    EXPECT_THAT(spec.tables[0].session_key, ElementsAre("app_name", "user_id", "session_id"));
    EXPECT_THAT(FinishTimes(spec.sessions), ElementsAre(kMs + 500));
  }
}

TEST_F(Init, CheckpointsWithNoAnchorAndOnlyAnIdForATime) {
  // The id is the version 6 example of RFC 9562: 2022-02-22 19:22:22 UTC.
  Given(R"(
    CREATE TABLE checkpoints(thread_id, checkpoint_ns, checkpoint_id, checkpoint BLOB,
                             PRIMARY KEY(thread_id, checkpoint_ns, checkpoint_id));
    CREATE TABLE writes(thread_id, checkpoint_ns, checkpoint_id, idx, value BLOB);
    INSERT INTO checkpoints VALUES ('t', '', '1ec9414c-232a-6b00-b3c8-9f6bdeced846', x''),
                                   ('t', '', '1ec00000-232a-6b00-b3c8-9f6bdeced846', x''))");
  const ProjectSpec spec = Spec();
  EXPECT_THAT(spec.sessions.table, IsEmpty());
  EXPECT_THAT(spec.sessions.key, ElementsAre("thread_id"));
  EXPECT_THAT(Moved(), ElementsAre("checkpoints", "writes"));
  EXPECT_NEAR(FinishTimes(spec.sessions).at(0), 1'645'557'742'000, 1);

  ASSERT_EQ(db_->Script("UPDATE checkpoints SET checkpoint_id = rowid"), absl::OkStatus());
  EXPECT_THAT(Question(), HasSubstr("is missing"));
}

TEST_F(Init, ReadsEachTimeFormatAndNoPlaceholder) {
  for (const char* time :
       {"'2023-11-14 22:13:20'", "'2023-11-14T23:13:20.000+01:00'", "1700000000", "'1700000000'",
        "1700000000000", "1700000000000000", "1700000000000000000"}) {
    Given(fmt::format(R"({}
      CREATE TABLE sessions(id PRIMARY KEY, updated_at DEFAULT 1600000000, ended_at);
      INSERT INTO sessions(ended_at) VALUES ({}), (NULL), (0), (-1), (''), ('0001-01-01 00:00:00'))",
                      kMessages, time));
    EXPECT_THAT(FinishTimes(Spec().sessions), ElementsAre(kMs, -1, -1, -1, -1, -1)) << time;
  }
}

TEST_F(Init, AnEndTimeWithNoValuesYetTakesAnyCommonFormat) {
  Given(fmt::format("{} CREATE TABLE sessions(id PRIMARY KEY, endedAt)", kMessages));
  const ProjectSpec spec = Spec();
  ASSERT_EQ(
      db_->Script("INSERT INTO sessions(endedAt) VALUES ('2023-11-14 22:13:20'), (1700000000),"
                  "(1700000000000)"),
      absl::OkStatus());
  EXPECT_THAT(FinishTimes(spec.sessions), ElementsAre(kMs, kMs, kMs));
}

TEST_F(Init, AsksWhenItCannotTellTheFinish) {
  // A start is no finish, a flag is no time, and an unreadable end is not replaced by an update.
  for (const char* columns : {"created_at DEFAULT 1700000000", "finished DEFAULT 1",
                              "ended_at DEFAULT '14/11/23', updated_at DEFAULT 1700000000"}) {
    Given(fmt::format(
        "{} CREATE TABLE sessions(id PRIMARY KEY, {}); INSERT INTO sessions(id) VALUES (1)",
        kMessages, columns));
    EXPECT_THAT(Question(), HasSubstr("`projects.sessions.finished_at_ms` is missing")) << columns;
  }
}

TEST_F(Init, AsksForAnAnchorThatIsNotNamedLikeOne) {
  Given(R"(
    CREATE TABLE Customer(CustomerId INTEGER PRIMARY KEY);
    CREATE TABLE "Order"(OrderId INTEGER PRIMARY KEY, CustomerId, OrderDate DATETIME);
    CREATE TABLE OrderLine(OrderId REFERENCES "Order");
    INSERT INTO Customer VALUES (1), (2);
    INSERT INTO "Order" VALUES (1, 1, '2020-01-01'), (2, 1, '2023-11-14 22:13:20'))");
  EXPECT_THAT(Question(), HasSubstr("--anchor and one of: Customer, Order"));
  EXPECT_THAT(FinishTimes(Spec("customer").sessions), ElementsAre(kMs, -1));
  EXPECT_THAT(MessageOf(Drafted("Nobody").status()), HasSubstr("`Nobody`"));
}

TEST_F(Init, LeavesOutTablesThatMayNotBelongToOneSession) {
  Given(fmt::format(R"({}
    CREATE TABLE sessions(id PRIMARY KEY, user_id REFERENCES users, ended_at);
    CREATE TABLE users(id PRIMARY KEY, last_session_id REFERENCES sessions);
    CREATE TABLE invoices(session_id REFERENCES sessions ON DELETE SET NULL);
    CREATE TABLE forks(source REFERENCES sessions, target REFERENCES sessions);
    CREATE TABLE logins(session_id);
    INSERT INTO logins VALUES ('a cookie'))",
                    kMessages));
  EXPECT_THAT(Moved(), ElementsAre("messages"));
  EXPECT_EQ(draft_.left_out.size(), 4);
}

TEST_F(Init, AChildsNameMeansTheAnchorsColumnOfThatName) {
  Given(R"(CREATE TABLE agent_sessions(id INTEGER PRIMARY KEY, session_id UNIQUE, updated_at);
           CREATE TABLE agent_messages(session_id))");
  EXPECT_THAT(Spec().sessions.key, ElementsAre("session_id"));
}

TEST_F(Init, OddNamesStayNames) {
  Given(R"(CREATE TABLE "my ""sessions"""("the\id" PRIMARY KEY, "end" DEFAULT 1700000000);
           CREATE TABLE "a
[sweep]"("x'{}" REFERENCES "my ""sessions""");
           INSERT INTO "my ""sessions"""("the\id") VALUES (1))");
  const ProjectSpec spec = Spec();
  EXPECT_EQ(spec.tables.at(0).name, "a\n[sweep]");
  EXPECT_THAT(spec.sessions.key, ElementsAre(R"(the\id)"));
  EXPECT_THAT(FinishTimes(spec.sessions), ElementsAre(kMs));
  EXPECT_EQ(ProjectNameFrom("my app.v2"), "my_app_v2");
}

}  // namespace
}  // namespace coldshard::init

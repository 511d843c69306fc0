// Sessions are read a page at a time, and the pages add up to exactly the session.
#include <fmt/core.h>
#include <openssl/sha.h>

#include <map>
#include <mutex>

#include "storage/root/index_scan.h"
#include "storage/sessions/session_reader.h"
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

using testing::HasSubstr;
using testing::Not;

// Watches every statement on every connection that is opened while it exists.
class StatementWatch {
 public:
  StatementWatch() {
    current = this;
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(Attach));
  }
  StatementWatch(const StatementWatch&) = delete;
  StatementWatch& operator=(const StatementWatch&) = delete;
  ~StatementWatch() {
    sqlite3_reset_auto_extension();
    current = nullptr;
  }

  // The most rows that one statement on the table `t` returned, and the most steps that one took.
  std::pair<int64_t, int64_t> TakePeaks() {
    const std::lock_guard lock(mutex_);
    return {std::exchange(most_rows_, 0), std::exchange(most_steps_, 0)};
  }

 private:
  static int Attach(sqlite3* db, char** /*error*/, const void* /*api*/) {
    return sqlite3_trace_v2(db, SQLITE_TRACE_ROW | SQLITE_TRACE_PROFILE, Trace, nullptr);
  }

  static int Trace(unsigned event, void* /*context*/, void* pointer, void* /*detail*/) {
    auto* statement = static_cast<sqlite3_stmt*>(pointer);
    const char* sql = sqlite3_sql(statement);
    if (current == nullptr || sql == nullptr ||
        std::string_view(sql).find("main.\"t\"") == std::string_view::npos) {
      return 0;
    }
    const std::lock_guard lock(current->mutex_);
    if (event == SQLITE_TRACE_ROW) {
      current->most_rows_ = std::max(current->most_rows_, ++current->rows_[statement]);
    } else {
      current->rows_.erase(statement);
      current->most_steps_ = std::max<int64_t>(
          current->most_steps_, sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1));
    }
    return 0;
  }

  static inline StatementWatch* current = nullptr;
  std::mutex mutex_;
  std::map<sqlite3_stmt*, int64_t> rows_;
  int64_t most_rows_ = 0;
  int64_t most_steps_ = 0;
};

struct Shape {
  const char* name;
  const char* table;  // Has the columns s, a, b and n.
  const char* order;  // Its row order.
};

const std::vector<Shape> kShapes{
    {"NoIndex", "CREATE TABLE t(s, a, b, n)", "rowid"},
    {"SessionOnly", "CREATE TABLE t(s, a, b, n); CREATE INDEX i ON t(s)", "rowid"},
    {"NullsAndTies", "CREATE TABLE t(s, a, b, n); CREATE INDEX i ON t(s, a, b)", "rowid"},
    {"Descending", "CREATE TABLE t(s, a, b, n); CREATE INDEX i ON t(s, a DESC, b)", "rowid"},
    {"NoCase", "CREATE TABLE t(s, a, b COLLATE NOCASE, n); CREATE INDEX i ON t(s, b, a DESC)",
     "rowid"},
    {"NoCaseIndex",
     "CREATE TABLE t(s, a, b, n); CREATE INDEX i ON t(s COLLATE NOCASE, b COLLATE NOCASE)",
     "rowid"},
    {"UniqueWithNulls", "CREATE TABLE t(s, a, b, n, UNIQUE (s, a, n))", "rowid"},
    {"WithoutRowid", "CREATE TABLE t(s, a, b, n, PRIMARY KEY (s, n DESC)) WITHOUT ROWID", "n"},
    {"WithoutRowidByIndex",
     "CREATE TABLE t(s, a, b, n, PRIMARY KEY (n DESC)) WITHOUT ROWID; CREATE INDEX i ON t(s, a)",
     "n"},
};

class Paging : public Cluster, public testing::WithParamInterface<Shape> {
 protected:
  // Session "a" gets two rows in three; "A" gets the rest.
  void Given(int rows) {
    spec_.tables = {{.name = "t", .session_key = {"s"}}};
    app_->Run(fmt::format(R"(
        PRAGMA journal_mode = WAL;
        CREATE TABLE sessions(id PRIMARY KEY, ended_at);
        INSERT INTO sessions VALUES ('a', 1), ('A', NULL);
        {};
        WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < {})
        INSERT INTO t SELECT iif(i % 3 = 0, 'A', 'a'), nullif(i * 5 % 4, 0),
          CASE i * 3 % 7 WHEN 0 THEN 'x' WHEN 1 THEN 'X' WHEN 2 THEN 'y' WHEN 3 THEN x'78' WHEN 4 THEN -i END,
          i * 7919 % 100003 FROM c)",
                          GetParam().table, rows));
  }

  // As docs/formats.md defines it, over one SELECT and with one call to SHA-256.
  std::string OneShotHash() {
    const auto varint = [](uint64_t number) {
      std::string bytes;
      for (; number >= 128; number /= 128) {
        bytes += static_cast<char>(128 + number % 128);
      }
      return bytes + static_cast<char>(number);
    };
    std::string all = "coldshard rows 1\n\xff\1t\4\1s\1a\1b\1n";
    for (const std::string& row :
         app_->Rows(fmt::format("SELECT * FROM t WHERE s = 'a' ORDER BY {}", GetParam().order))) {
      for (const char* column = row.c_str(); *column != '\0'; column = strchr(column, '|') + 1) {
        const std::string value(column + 2, strchr(column, '|'));
        if (*column == 'i') {
          const int64_t number = std::stoll(value);
          all += '\1' + varint(number < 0 ? -2 * number - 1 : 2 * number);
        } else {
          all += *column == 'n' ? std::string(1, '\0')
                                : (*column == 'T' ? '\3' : '\4') + varint(value.size()) + value;
        }
      }
    }
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    SHA256(reinterpret_cast<const unsigned char*>(all.data()), all.size(),
           reinterpret_cast<unsigned char*>(digest.data()));
    return digest;
  }
};

TEST_P(Paging, TheStreamedHashEqualsTheOneShotHashAtEveryPageSize) {
  Given(36);
  const std::string expected = OneShotHash();
  for (int page_rows = 1; page_rows <= 25; ++page_rows) {
    storage_.page_rows = page_rows;
    storage_.chunk_rows = 1 + page_rows * 7 % 11;
    storage_.compression_level = 1 + page_rows % 5;
    Restart();
    ASSERT_OK(Archive("a"));
    ASSERT_EQ(Latest().stats.rows, 24) << page_rows;
    ASSERT_EQ(Latest().stats.hash, expected) << page_rows;
    ASSERT_EQ(app_->Int("SELECT count(*) FROM t"), 12);
    ASSERT_OK(Restore("a"));
  }
}

TEST_P(Paging, AReadGivesTheSameRowsAtEveryPageSizeInBothTiers) {
  Given(150);
  storage_.chunk_rows = 7;
  Restart();
  const std::vector<std::string> rows = Read("a", "t", 1000).value();
  ASSERT_EQ(rows.size(), 100);
  for (const bool archived : {false, true}) {
    ASSERT_OK(archived ? Archive("a") : absl::OkStatus());
    for (const int page_size : {1, 2, 3, 7, 99, 100, 101}) {
      ASSERT_EQ(Read("a", "t", page_size).value(), rows) << page_size;
      ASSERT_EQ(Read("a", "t", page_size, /*newest_first=*/true).value(),
                std::vector(rows.rbegin(), rows.rend()))
          << page_size;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Paging, testing::ValuesIn(kShapes),
                         [](const auto& each) { return each.param.name; });

using IndexedPaging = Paging;

TEST_P(IndexedPaging, NoStatementHoldsMoreThanAPage) {
  Given(9000);
  storage_.page_rows = 50;
  storage_.chunk_rows = 1000;
  StatementWatch watch;
  Restart();
  std::pair<int64_t, int64_t> peaks;
  hook_ = [&](const std::string& point, const StoreName&) {
    if (point == "before Prepare") {
      watch.TakePeaks();
    } else if (point == "after Seal") {
      app_->Run("UPDATE sessions SET ended_at = 2 WHERE id = 'a'");  // So that Finalize reads it
                                                                     // all again.
    } else if (point == "after Finalize") {
      peaks = watch.TakePeaks();
    }
    return absl::OkStatus();
  };
  ASSERT_OK(Archive("a"));
  EXPECT_EQ(peaks.first, 50);
  // A statement that sorted or skipped the session's 6,000 rows would take far more.
  EXPECT_LT(peaks.second, 50 * 40);
}

TEST_P(IndexedPaging, EveryStatementOfALatePageSeeks) {
  Given(30);
  Restart();
  ASSERT_OK(root_file_->Read({}, [&](RootConnection& root) {
    const IndexScan scan(root.schema().tables[0]);
    Tuple cursor;
    for (int64_t rows = 1; rows == 1;) {
      ASSIGN_OR_RETURN(rows, scan.NextPage(root.db(), Key("a"), cursor, 1,
                                           [](std::string_view) { return absl::OkStatus(); }));
      for (const std::string& sql : scan.StatementsAfter(cursor)) {
        const std::string plan = testing::PrintToString(app_->Rows("EXPLAIN QUERY PLAN " + sql));
        EXPECT_THAT(plan, HasSubstr("(s=? AND ")) << sql;
        EXPECT_THAT(plan, Not(HasSubstr("TEMP B-TREE"))) << sql;
      }
    }
    return absl::OkStatus();
  }));
}

TEST_P(IndexedPaging, ALateReadPageCostsWhatAnEarlyOneDoes) {
  Given(60'000);
  StatementWatch watch;
  Restart();
  ReadRequest request{.key = Key("a"), .table = "t", .page_size = 100};
  int pages = 0;
  do {
    request.page_token = ReadSession(*root_file_, *archive_, {}, request).value().next_page_token;
    // Sorting the session's 40,000 keys would take several steps for each.
    const int64_t steps = watch.TakePeaks().second;
    // The first has to find where in the table the session starts.
    ASSERT_TRUE(pages == 0 || steps < 20'000) << steps << " steps on page " << pages;
    ++pages;
  } while (!request.page_token.empty());
  EXPECT_EQ(pages, 400);
}

INSTANTIATE_TEST_SUITE_P(Of, IndexedPaging, testing::ValuesIn(kShapes.begin() + 1, kShapes.end()),
                         [](const auto& each) { return each.param.name; });

using ChildPaging = Cluster;

TEST_F(ChildPaging, ARepairOfTheFencesMakesNoPageCostlierAndHidesNoStray) {
  spec_.tables = {{.name = "p", .session_key = {"s"}},
                  {.name = "t", .parent = "p", .parent_key = {{"p", "id"}}}};
  app_->Run(R"(
      PRAGMA journal_mode = WAL;
      CREATE TABLE sessions(id PRIMARY KEY, ended_at);
      CREATE TABLE p(id TEXT PRIMARY KEY, s); CREATE INDEX p_by_session ON p(s);
      CREATE TABLE t(p TEXT); CREATE INDEX t_by_parent ON t(p);
      INSERT INTO sessions VALUES ('a', 1);
      WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 3000)
      INSERT INTO p SELECT 'p' || i, 'a' FROM c;
      INSERT INTO t SELECT id FROM p)");
  StatementWatch watch;
  Restart();
  ASSERT_OK(Archive("a"));
  const auto repair = [&] { return project().root().Tidy(project().binding().value()); };
  app_->Run("DROP TRIGGER coldshard_insert_t");
  ASSERT_OK(repair());
  ASSERT_EQ(Read("a", "t", 100).value().size(), 3000);
  watch.TakePeaks();
  ASSERT_EQ(Read("a", "t", 100).value().size(), 3000);
  // Looking under each archived parent would take several steps for each.
  EXPECT_LT(watch.TakePeaks().second, 3000);

  app_->Run("DROP TRIGGER coldshard_insert_t; INSERT INTO t(rowid, p) VALUES (5000, 'p7')");
  EXPECT_EQ(Read("a", "t", 1000).value().size(), 3001);
  ASSERT_OK(repair());
  EXPECT_EQ(Read("a", "t", 1000).value().size(), 3001);
}

using Tokens = Cluster;

TEST_F(Tokens, OneSurvivesARestoreThatRenumbersItsRow) {
  GivenDefaultRoot();
  for (const std::string table : {"messages", "parts"}) {
    for (const bool newest_first : {false, true}) {
      const std::vector<std::string> expected = Read("a", table, 1000, newest_first).value();
      ASSERT_OK(Archive("a"));
      ReadRequest request{
          .key = Key("a"), .table = table, .newest_first = newest_first, .page_size = 400};
      const ReadResult first =
          ReadSession(*root_file_, *archive_, project().binding().value(), request).value();
      // Takes every rowid that the session had.
      app_->Run(fmt::format(
          R"(WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 20000)
                               INSERT OR IGNORE INTO {}(rowid) SELECT i FROM c)",
          table));
      ASSERT_OK(Restore("a"));
      request.page_token = first.next_page_token;
      std::vector<std::string> rows = first.rows;
      const ReadResult second =
          ReadSession(*root_file_, *archive_, project().binding().value(), request).value();
      rows.insert(rows.end(), second.rows.begin(), second.rows.end());
      EXPECT_TRUE(rows == expected) << table << newest_first;
    }
  }
}

}  // namespace
}  // namespace coldshard

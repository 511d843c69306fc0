// Searches at every moment of a move, and moves at every moment of a search.
#include <fmt/core.h>

#include <set>

#include "absl/synchronization/notification.h"
#include "storage/search/query_text.h"
#include "tests/support/searching.h"

namespace coldshard {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

TEST_F(Searching, FindsEachRowOnceInTheRoot) {
  const std::vector<std::string> hits = Hits();
  EXPECT_THAT(std::set(hits.begin(), hits.end()), SizeIs(4 * 112));
  EXPECT_THAT(hits, SizeIs(4 * 112));
  EXPECT_THAT(Hits("b7"), ElementsAre("b parts  part of [b7] 500998"));
}

TEST_F(Searching, HitsAreTheSameAtEveryStepOfEveryMove) {
  const std::vector<std::string> expected = Hits();
  std::set<std::string> points;
  hook_ = [&](const std::string& point, const StoreName&) {
    // Within a step, another thread may be at a point too.
    static absl::Mutex mutex;
    const absl::MutexLock lock(&mutex);
    points.insert(point);
    EXPECT_EQ(Hits(), expected) << point;
    return absl::OkStatus();
  };
  ASSERT_OK(Archive("a"));
  ASSERT_OK(Rehome("a"));
  ASSERT_OK(Restore("a"));
  ASSERT_OK(Archive("a"));
  EXPECT_THAT(points, testing::IsSupersetOf({"after Seal", "during Purge", "during Copy"}));
  EXPECT_EQ(Hits(kQuery, 7), expected);
}

TEST_F(Searching, AWholeMoveInsideASearchChangesNothing) {
  const std::vector<std::string> expected = Hits();
  const std::vector<std::function<absl::Status()>> moves{
      [&] { return Archive("b"); }, [&] { return Rehome("b"); }, [&] { return Restore("b"); }};
  // In turn, a search asks twice: before its snapshot of the root, and after.
  for (const int moment : {1, 2}) {
    for (const std::function<absl::Status()>& move : moves) {
      int asked = 0;
      memory_.reset();
      asking_["two"].after = [&] {
        if (++asked == moment) {
          EXPECT_OK(move());
        }
      };
      EXPECT_EQ(Hits(), expected) << moment;
      EXPECT_GE(asked, moment);
    }
  }
}

TEST_F(Searching, AWholeMoveBesideTheSnapshotChangesNothing) {
  Park("a");
  const std::vector<std::string> expected = Hits();
  const std::vector<std::function<absl::Status()>> moves{
      [&] { return Archive("b"); }, [&] { return Rehome("b"); }, [&] { return Restore("b"); }};
  for (const char* shard : {"one", "two"}) {
    for (const std::function<absl::Status()>& move : moves) {
      int asked = 0;
      asking_[shard].before = [&] {
        if (++asked == 1) {
          EXPECT_OK(move());
        }
      };
      EXPECT_EQ(Hits(), expected) << shard;
      asking_.clear();
    }
  }
}

TEST_F(Searching, ARestoreAndARebuildBesideTheSnapshotLoseNothing) {
  Park("a");
  const std::vector<std::string> expected = Hits();
  int asked = 0;
  asking_["one"].before = [&] {
    if (++asked == 1) {
      EXPECT_OK(Restore("a"));
      EXPECT_OK(Rebuild(one()));
    }
  };
  EXPECT_EQ(Hits(), expected);
}

TEST_F(Searching, TheRootIsSearchedWhileShardsAre) {
  Park("a");
  const std::vector<std::string> expected = Hits();
  absl::Notification scanning;
  int reports = 0;
  on_progress_ = [&] {
    if (++reports == 2) {
      scanning.Notify();
    }
  };
  int asked = 0;
  asking_["one"].before = [&] {
    ++asked;
    EXPECT_TRUE(scanning.WaitForNotificationWithTimeout(absl::Minutes(1)));
  };
  EXPECT_EQ(Hits(), expected);
  EXPECT_EQ(asked, 1);
}

TEST_F(Searching, TheSnapshotDoesNotWaitForASlowShard) {
  Park("a");
  const std::vector<std::string> expected = Hits();
  snapshot_patience_ = absl::Milliseconds(1);
  asking_["one"].before = [&] {
    // This waits for every snapshot that is older than the write.
    app_->Run("UPDATE parts SET text = text || ' ' WHERE message = 'live1'");
    EXPECT_EQ(sqlite3_wal_checkpoint_v2(app_->handle(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                        nullptr),
              SQLITE_OK);
  };
  EXPECT_EQ(Hits(), expected);
}

TEST_F(Searching, AShardThatHangsIsReported) {
  Park("a");
  const auto released = std::make_shared<absl::Notification>();
  asking_["one"].after = [released] { released->WaitForNotification(); };
  shard_patience_ = absl::Milliseconds(100);
  const auto page = Page({.query = "a7 OR b7"});
  released->Notify();
  ASSERT_OK(page);
  EXPECT_TRUE(absl::IsDeadlineExceeded(page->shards[0].status)) << page->shards[0].status;
  EXPECT_THAT(page->hits, ElementsAre(testing::Field(&Hit::session, Key("b"))));
}

TEST_F(Searching, PagesStayExactWhileSessionsMoveBetweenThem) {
  const std::vector<std::string> expected = Hits();
  std::vector<std::string> paged;
  SearchRequest request{.query = kQuery, .page_size = 50, .marks = {"[", "]"}};
  bool archived = false;
  do {
    const auto page = Page(request);
    ASSERT_OK(page);
    Append(*page, paged);
    request.page_token = page->next_page_token;
    for (const char* key : {"a", "b"}) {
      ASSERT_OK(archived ? Restore(key) : Archive(key));
    }
    archived = !archived;
  } while (!request.page_token.empty());
  EXPECT_EQ(paged, expected);
}

TEST_F(Searching, ADeletedSessionDoesNotCrowdOutThePage) {
  Park("a");
  Park("b");
  app_->Run("PRAGMA foreign_keys = ON; DELETE FROM sessions WHERE id = 'a'");
  const auto page = Page({.query = "word1*", .page_size = 2});
  ASSERT_OK(page);
  ASSERT_THAT(page->hits, SizeIs(2));
  EXPECT_EQ(page->hits[0].session, Key("b"));
  EXPECT_EQ(page->hits[0].shard, "one");
  EXPECT_THAT(Hits("a7"), IsEmpty());
}

TEST_F(Searching, AnOlderGenerationIsNotServed) {
  Park("a");
  ASSERT_OK(Restore("a"));
  app_->Run("UPDATE parts SET text = 'changed' WHERE message = 'a7'");
  Park("a");
  EXPECT_THAT(Hits("a7"), IsEmpty());
  EXPECT_THAT(Hits("changed"), SizeIs(1));
}

TEST_F(Searching, ARowChangedBehindTheFenceCountsAsTheRootHasIt) {
  DoAt("before Purge", [&] {
    sqlite3_db_config(app_->handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    app_->Run("UPDATE parts SET text = 'stray' WHERE message = 'a7'");
  });
  ASSERT_OK(Archive("a"));
  EXPECT_THAT(Hits("a7"), IsEmpty());
  EXPECT_THAT(Hits("stray"), ElementsAre(StartsWith("a parts")));
}

TEST_F(Searching, ARehomeInsideASearchDoesNotBringBackAVoidRow) {
  Park("b");
  ASSERT_OK(Rehome("b"));  // A shard that gets its first index would make the search start again.
  DoAt("before Purge", [&] {
    app_->Run(R"(DROP TRIGGER coldshard_update_parts;
                 UPDATE parts SET text = 'changed' WHERE message = 'a7')");
  });
  Park("a");
  const std::vector<std::string> hits = Hits("a7 OR a8");
  ASSERT_EQ(hits.size(), 1);
  memory_.reset();
  int asked = 0;
  asking_["two"].before = [&] { EXPECT_OK(++asked == 2 ? Rehome("a") : absl::OkStatus()); };
  EXPECT_EQ(Hits("a7 OR a8"), hits);
  EXPECT_EQ(ShardOf("a"), "two");
}

TEST_F(Searching, ACopyThatGoesInsideASearchIsNoDamage) {
  const std::vector<std::string> hits = Hits();
  Park("a");
  memory_.reset();
  int asked = 0;
  asking_["one"].after = [&] {
    if (++asked == 2) {
      EXPECT_OK(Restore("a"));
      OpenShard("one").Run("DELETE FROM chunks");
    }
  };
  EXPECT_EQ(Hits(), hits);
}

TEST_F(Searching, FiltersBySessionInEitherTier) {
  Park("a");
  Park("b");
  for (const char* key : {"b", "c"}) {
    const auto page = Page({.query = kQuery, .session = Key(key), .page_size = 1000});
    ASSERT_OK(page);
    EXPECT_THAT(page->hits, testing::AllOf(SizeIs(112),
                                           testing::Each(testing::Field(&Hit::session, Key(key)))));
  }
  EXPECT_THAT(Page({.query = kQuery, .session = Key("none")}), FailsWith(Reason::kSessionNotFound));
}

TEST_F(Searching, RowsThatTheApplicationNeverIndexedAreFound) {
  EXPECT_THAT(Hits("late"), IsEmpty());
  app_->Run("INSERT INTO messages(id, session, body) VALUES ('new', 'live', 'late word5')");
  EXPECT_THAT(Hits("late"), SizeIs(1));
  EXPECT_THAT(Hits("word5"), SizeIs(5));
}

TEST_F(Searching, AColumnFilterWorksInEitherTier) {
  Park("a");
  EXPECT_THAT(Hits("body: word5"), SizeIs(4));
  EXPECT_THAT(Hits("text: word5"), IsEmpty());
  EXPECT_THAT(Hits("text: (a7 OR b7) OR word5"), SizeIs(6));
}

TEST_F(Searching, RenamesApplyWithAndWithoutARebuild) {
  Park("a");
  app_->Run("ALTER TABLE parts RENAME text TO prose");
  spec_.tables[1].search = {"prose"};
  spec_.tables[1].renamed_columns = {{"text", "prose"}};
  Restart();
  Park("b");
  const std::vector<std::string> hits = Hits("a7 OR b7 OR c7");
  EXPECT_THAT(hits, ElementsAre(HasSubstr("[a7]"), HasSubstr("[b7]"), HasSubstr("[c7]")));
  ASSERT_OK(Rebuild(one()));
  EXPECT_EQ(Hits("a7 OR b7 OR c7"), hits);
}

TEST_F(Searching, ARenamedTableKeepsItsHits) {
  Park("a");
  app_->Run("ALTER TABLE parts RENAME TO pieces");
  spec_.tables[1].name = "pieces";
  spec_.tables[1].renamed_from = {"parts"};
  Restart();
  Park("b");
  const std::vector<std::string> hits = Hits("a7 OR b7 OR c7");
  EXPECT_THAT(hits,
              ElementsAre(StartsWith("a pieces"), StartsWith("b pieces"), StartsWith("c pieces")));
  ASSERT_OK(Rebuild(one()));
  EXPECT_EQ(Hits("a7 OR b7 OR c7"), hits);
}

TEST_F(Searching, AHitNamesItsSessionsNewShard) {
  Park("a");
  ASSERT_OK(Rehome("a"));
  EXPECT_THAT(Page({.query = "a7"}).value().hits, ElementsAre(testing::Field(&Hit::shard, "two")));
}

// No shard has more of them than it is asked for, but together they raise the floor.
TEST_F(Searching, BetterMatchesThatDoNotCountHideNothing) {
  app_->Run(R"(UPDATE parts SET text = 'needle needle' WHERE message GLOB '[ac][1-4]';
               UPDATE parts SET text = 'one needle' WHERE message = 'b1')");
  Park("a");
  Park("c");
  ASSERT_OK(Rehome("c"));
  app_->Run("DELETE FROM sessions WHERE id IN ('a', 'c')");
  EXPECT_THAT(Hits("needle", 1), ElementsAre("b parts  one [needle] 500999"));
}

TEST_F(Searching, ATokenOpensOnlyForItsQuery) {
  const auto page = Page({.query = kQuery, .page_size = 1});
  ASSERT_OK(page);
  EXPECT_THAT(Page({.query = "other", .page_token = page->next_page_token}),
              FailsWith(Reason::kBadPageToken));
}

std::string SnippetOf(const std::string& query, const std::string& text,
                      const std::string& tokenizer = "unicode61") {
  ScratchIndex scratch = ScratchIndex::Make({tokenizer, {{"t", {"a", "b"}}}}).value();
  EXPECT_OK(scratch.Add(0, {Value(), Value::Text(text)}));
  std::string snippet;
  EXPECT_OK(scratch.Snippets(query, {"[", "]"},
                             [&](int64_t, std::string found) { snippet = std::move(found); }));
  return snippet;
}

std::string Repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) {
    all += text;
  }
  return all;
}

TEST(Snippets, MarkWordsPhrasesAndTrigrams) {
  EXPECT_EQ(SnippetOf("one two", "(One, two) three."), "([One], [two]) three.");
  EXPECT_EQ(SnippetOf(R"("one two" "two three")", "one, two three four"), "[one, two three] four");
  EXPECT_EQ(SnippetOf("lphab", "the alphabet song", "trigram"), "the a[lphab]et song");
}

TEST(Snippets, ShowWhereMostPhrasesAre) {
  const std::string filler = Repeated("filler ", 100);
  EXPECT_EQ(SnippetOf("one two", "one " + filler + "one two " + filler),
            "..." + Repeated("filler ", 5) + "[one] [two]" + Repeated(" filler", 14) + "...");
}

TEST(Snippets, CopeWithAMillionMatches) {
  EXPECT_EQ(SnippetOf("log", Repeated("log ", 1'000'000)), Repeated("[log] ", 34) + "[log]...");
}

TEST(ANarrowedScratchIndex, FindsAndMarksWhatAWholeOneDoes) {
  const std::vector<std::string> texts{"running runs, and Ran", "a runner ran far away from runs",
                                       "Crème brûlée, creme fraiche", "far", ""};
  const auto answers = [&](ScratchIndex& scratch, const std::string& query) {
    std::vector<std::string> found;
    for (size_t i = 0; i < texts.size(); ++i) {
      EXPECT_OK(scratch.Add(i, {Value::Text(texts[i]), Value::Text(texts[(i + 1) % 3])}));
    }
    EXPECT_OK(scratch.Match(query, [&](int64_t doc, int64_t score) {
      found.push_back(fmt::format("{} {}", doc, score));
      return absl::OkStatus();
    }));
    EXPECT_OK(scratch.Snippets(
        query, {"[", "]"}, [&](int64_t, std::string text) { found.push_back(std::move(text)); }));
    EXPECT_OK(scratch.Clear());
    return found;
  };
  for (const char* tokenizer : {"unicode61", "ascii", "porter", "porter ascii", "trigram",
                                "unicode61 remove_diacritics 0 tokenchars '_'"}) {
    const IndexDefinition definition{tokenizer, {{"t", {"a", "b"}}}};
    ScratchIndex whole = ScratchIndex::Make(definition).value();
    ScratchIndex narrowed = ScratchIndex::Make(definition).value();
    for (const char* query :
         {"ran", "RUN*", "runs NOT runner", "\"ran far\"", "ran + fa* OR far", "^far",
          "NEAR(runner away, 20)", "b: creme", "\"brûlée,\" OR running"}) {
      ASSERT_OK(narrowed.NarrowTo(query));
      const std::vector<std::string> expected = answers(whole, query);
      EXPECT_THAT(expected, testing::Not(IsEmpty())) << tokenizer << ": " << query;
      EXPECT_EQ(answers(narrowed, query), expected) << tokenizer << ": " << query;
    }
    EXPECT_THAT(answers(narrowed, "away"), IsEmpty());
  }
}

TEST(ASnippetMadeAtOnce, IsTheOneThatTheTableGives) {
  const Marks marks{"[", "]"};
  const std::vector<std::string> texts{
      "running runs, and Ran", "a runner ranran far", std::string("crème\0 ran", 11), "",
      Repeated("so far, so good: ", 300) + Repeated("he ran, ", 50) + "a runner"};
  int made_at_once = 0;
  for (const char* tokenizer : {"unicode61", "ascii", "porter", "trigram"}) {
    ScratchIndex scratch = ScratchIndex::Make({tokenizer, {{"t", {"a", "b"}}}}).value();
    for (const char* query :
         {"ran", "RUN*", "runner", "^ran", "b: ran", "ran far", "1234", "123"}) {
      ASSERT_OK(scratch.NarrowTo(query));
      for (const std::string& text : texts) {
        for (const Value& first : {Value::Text(text), Value::Integer(123), Value()}) {
          const std::vector<Value> row{first, Value::Text("then 123 ran")};
          const std::optional<std::string> at_once = scratch.SnippetAtOnce(row, marks);
          std::optional<std::string> by_table;
          ASSERT_OK(scratch.Add(0, row));
          ASSERT_OK(scratch.Snippets(
              query, marks, [&](int64_t, std::string made) { by_table = std::move(made); }));
          ASSERT_OK(scratch.Clear());
          EXPECT_EQ(at_once ? at_once : by_table, by_table) << tokenizer << ": " << query;
          made_at_once += at_once ? 1 : 0;
        }
      }
    }
  }
  EXPECT_GT(made_at_once, 80);
}

class TypedText : public testing::Test {
 protected:
  absl::StatusOr<bool> Matches(const std::string& typed, std::string_view text) {
    ASSIGN_OR_RETURN(auto scratch, ScratchIndex::Make({"unicode61", {{"t", {"body"}}}}));
    ASSIGN_OR_RETURN(const std::string query, PrepareQuery(scratch, typed));
    RETURN_IF_ERROR(scratch.Add(0, {Value::Text(text)}));
    bool found = false;
    RETURN_IF_ERROR(
        scratch.Snippets(query, {}, [&](int64_t, const std::string&) { found = true; }));
    return found;
  }
};

TEST_F(TypedText, SearchesAsWords) {
  for (const char* typed :
       {"foo-bar", "what's", "/usr/lib/x.so", "c++ code", "print(\"hi\")", "a.b() -> c", "5\" nail",
        "http://host:80/a?b=c", "me@example.com", "--flag", "*args", "a - b", "{x: 1}", "f(x) y"}) {
    EXPECT_EQ(Matches(typed, fmt::format("see {} here", typed)), absl::StatusOr<bool>(true))
        << typed;
    EXPECT_EQ(Matches(typed, "bar foo"), absl::StatusOr<bool>(false)) << typed;
  }
}

TEST_F(TypedText, KeepsItsOperators) {
  for (const char* typed :
       {"foo-bar OR nope", "(nope OR foo-bar) baz", "foo-ba*", "body:baz foo-bar",
        "\"foo bar\" NOT a-b", "NEAR(foo baz, 2)", "(\"bar baz\" OR a-b)"}) {
    EXPECT_EQ(Matches(typed, "foo bar baz"), absl::StatusOr<bool>(true)) << typed;
  }
  EXPECT_EQ(Matches("baz NOT foo-bar", "foo bar baz"), absl::StatusOr<bool>(false));
}

TEST_F(TypedText, IsRefusedIfMalformed) {
  for (const char* typed : {"\"open", "foo AND", "OR foo", "(foo", "foo )", "", "---", "*"}) {
    EXPECT_THAT(Matches(typed, "foo"), FailsWith(Reason::kBadRequest)) << typed;
  }
  EXPECT_THAT(Matches(std::string(100, '(') + "a", "a"), FailsWith(Reason::kLimitExceeded));
}

}  // namespace
}  // namespace coldshard

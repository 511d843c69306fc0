// Rebuilding a shard's index: under kills, rivals, moves and damage.
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "base/text.h"
#include "storage/search/index_report.h"
#include "storage/shard/copies.h"
#include "tests/support/searching.h"

namespace coldshard {
namespace {

class Rebuilding : public Searching {
 protected:
  static constexpr int64_t kRowsInSession = int64_t{2} * kMessages;
  static constexpr RebuildOptions kSmallBatches{.limits = {.rows = 300}};

  Rebuilding() {
    Park("a");
    Park("b");
  }

  // Every token of the active index, with its session, row and position.
  static std::vector<std::string> Entries(const std::filesystem::path& file) {
    Application shard(file);
    const int64_t id = shard.Int("SELECT id FROM search_indexes WHERE state = 1");
    shard.Run(fmt::format(
        "CREATE VIRTUAL TABLE temp.v USING fts5vocab(main, search_text_{}, instance)", id));
    return shard.Rows(fmt::format(
        R"(SELECT term, doc, col, offset, copy, first_row + doc - first_doc FROM v, search_spans
           WHERE index_id = {} AND doc - first_doc BETWEEN 0 AND row_count - 1 ORDER BY 1, 2, 3, 4)",
        id));
  }

  IndexReport Report() {
    return ReportOnIndex(one(), "one", project().binding("one").value()).value();
  }

  // Runs `action` after the first batch.
  absl::StatusOr<RebuildProgress> RebuildWith(const std::function<void()>& action) {
    bool done = false;
    return RebuildIndex(one(), kSmallBatches, [&](const RebuildProgress& progress) {
      if (progress.rows > 0 && !std::exchange(done, true)) {
        action();
      }
      return absl::OkStatus();
    });
  }

  CopyId FirstCopy() { return CopyId{OpenShard("one").Int("SELECT min(id) FROM copies")}; }

  void DamageLastChunkOf(CopyId copy) {
    OpenShard("one").Run(fmt::format(
        "UPDATE chunks SET data = x'00' WHERE id = (SELECT max(id) FROM chunks WHERE copy = {})",
        Raw(copy)));
  }

  void Drop(CopyId copy) {
    for (bool gone = false; !gone;) {
      ASSERT_OK(one().file().Write(Durability::kRedoable, [&](Database& db) {
        ASSIGN_OR_RETURN(gone, Copies(db).DropSome(copy));
        return absl::OkStatus();
      }));
    }
  }

  // Whether any page in use has `bytes`, once every index has been rewritten.
  bool RewrittenShardHas(const std::string& bytes) {
    EXPECT_OK(one().Rewrite([](int64_t, int64_t) { return absl::OkStatus(); }));
    const std::filesystem::path packed = folder_ / RandomId();
    OpenShard("one").Run(fmt::format("VACUUM INTO '{}'", packed.native()));
    std::ifstream in(packed, std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(in), {}).find(bytes) != std::string::npos;
  }
};

TEST_F(Rebuilding, KilledAfterEachBatchItDoesTheRestAndEqualsACleanOne) {
  const std::vector<std::string> hits = Hits();
  // What a kill would leave: the committed state, with the lease held.
  std::vector<std::pair<std::filesystem::path, int64_t>> kills;
  ASSERT_OK(RebuildIndex(one(), kSmallBatches, [&](const RebuildProgress& progress) {
    kills.emplace_back(folder_ / RandomId(), progress.rows);
    OpenShard("one").Run(fmt::format("VACUUM INTO '{}'", kills.back().first.native()));
    EXPECT_EQ(Hits(), hits);
    return absl::OkStatus();
  }));
  EXPECT_EQ(Hits(), hits);
  const std::vector<std::string> clean = Entries(one().file().path());
  ASSERT_EQ(std::ssize(clean), 2 * 4 * kMessages);
  ASSERT_GT(kills.size(), 9);
  for (const auto& [file, rows_done] : kills) {
    ShardIndex restarted(std::make_shared<ShardFile>(file), spec_);
    const auto resumed = Rebuild(restarted);
    ASSERT_OK(resumed);
    EXPECT_TRUE(resumed->promoted);
    EXPECT_EQ(resumed->rows, 2 * kRowsInSession - rows_done);
    EXPECT_EQ(Entries(file), clean) << rows_done;
  }
}

TEST_F(Rebuilding, HonoursADeadlineInsideAChunk) {
  const auto stopped = Rebuild(one(), {.limits = {.deadline = absl::InfinitePast()}});
  ASSERT_OK(stopped);
  EXPECT_EQ(stopped->rows, 1);
  EXPECT_FALSE(stopped->promoted);
  EXPECT_EQ(Report().rebuild.value().liveness, Liveness::kStopped);
  EXPECT_THAT(Report().recovery, testing::HasSubstr("coldshard rebuild-index --shard one"));
  EXPECT_EQ(Rebuild(one()).value().rows, 2 * kRowsInSession - 1);
  EXPECT_FALSE(Report().rebuild.has_value());
}

TEST_F(Rebuilding, ASecondRunIsRefusedAndNamesTheHolder) {
  EXPECT_OK(RebuildWith([&] {
    const auto rival = Rebuild(one());
    EXPECT_THAT(rival, FailsWith(Reason::kLeaseHeld));
    EXPECT_THAT(MessageOf(rival.status()), testing::HasSubstr(fmt::format("pid {}", getpid())));
    EXPECT_THAT(Rebuild(one(), {.take_over = LeaseEpoch{7}}), FailsWith(Reason::kLeaseHeld));
    EXPECT_EQ(Report().rebuild.value().liveness, Liveness::kRunning);
  }));
}

TEST_F(Rebuilding, AHolderThatWasTakenOverChangesNothing) {
  const auto first = RebuildWith([&] {
    EXPECT_OK(Rebuild(one(), {.take_over = Report().rebuild.value().lease.epoch,
                              .limits = {.deadline = absl::InfinitePast()}}));
  });
  EXPECT_THAT(first, FailsWith(Reason::kStaleEpoch));
  EXPECT_EQ(Rebuild(one()).value().rows, 2 * kRowsInSession - 300 - 1);
}

TEST_F(Rebuilding, TakesInArrivalsAndPassesOverSupersededCopies) {
  const std::vector<std::string> hits = Hits();
  const auto result = RebuildWith([&] {
    Park("c");
    EXPECT_OK(Restore("b"));
    EXPECT_EQ(Report().rebuild.value().arrived_copies, 1);
    EXPECT_EQ(Report().rebuild.value().pending_copies, 2);
  });
  EXPECT_EQ(result.value().rows, 2 * kRowsInSession);
  EXPECT_EQ(Hits(), hits);
}

TEST_F(Rebuilding, KeepsACopyWhoseFateIsPending) {
  const std::vector<std::string> hits = Hits();
  DoAt("after Finalize", [&] {
    EXPECT_EQ(Rebuild(one()).value().rows, 2 * kRowsInSession);
    EXPECT_EQ(Hits(), hits);
  });
  ASSERT_OK(Rehome("a"));
  EXPECT_TRUE(reached());
}

TEST_F(Rebuilding, ANewTokenizerCanBeRolledBackWithNothingMissing) {
  spec_.search_tokenizer = "porter";
  Restart();
  EXPECT_TRUE(Report().drifted);
  ASSERT_OK(Rebuild(one()));
  EXPECT_FALSE(Report().drifted);
  Park("c");
  EXPECT_THAT(Hits("parts AND (a7 OR c7 OR live7)"), testing::SizeIs(3));

  spec_.search_tokenizer = "unicode61";
  Restart();
  EXPECT_EQ(Rebuild(one(), {.roll_back = true}).value().rows, kRowsInSession);
  EXPECT_FALSE(Report().drifted);
  EXPECT_THAT(Hits("part AND (a7 OR c7 OR live7)"), testing::SizeIs(3));
  EXPECT_THAT(Hits("parts"), testing::IsEmpty());
}

TEST_F(Rebuilding, AnIndexThatLostItsEntriesIsNotPromoted) {
  const IndexId active = Report().active;
  const auto result = RebuildWith([&] {
    OpenShard("one").Run(
        fmt::format("INSERT INTO search_text_{0}(search_text_{0}) VALUES ('delete-all')",
                    Raw(Report().rebuild.value().lease.index)));
  });
  EXPECT_THAT(result, FailsWith(Reason::kDamaged));
  EXPECT_EQ(Report().active, active);
  EXPECT_EQ(Report().rebuild.value().liveness, Liveness::kFailed);
  EXPECT_EQ(Rebuild(one()).value().rows, 2 * kRowsInSession);
}

TEST_F(Rebuilding, ADamagedIndexFailsSearchesButNoMove) {
  const std::vector<std::string> hits = Hits();
  OpenShard("one").Run("UPDATE search_text_1_data SET block = x'ffffffffffffffffff'");
  Restart();
  EXPECT_THAT(Page({.query = kQuery}).value().shards[0].status, FailsWith(Reason::kDamaged));
  Park("c");
  EXPECT_NE(Report().damage, "");
  for (int times = 0; times < 2; ++times) {  // The second drops the damaged generation.
    ASSERT_OK(Rebuild(one()));
    EXPECT_EQ(Hits(), hits);
  }
}

TEST_F(Rebuilding, ADamagedCopyStopsItUnlessSkipped) {
  DamageLastChunkOf(FirstCopy());
  EXPECT_THAT(Rebuild(one()), FailsWith(Reason::kDamaged));
  ASSERT_OK(Rebuild(one(), {.skip_damaged = true}));
  EXPECT_THAT(Page({.query = "b7"}).value().shards[0].warning, testing::HasSubstr("damaged"));
  Drop(FirstCopy());
  EXPECT_EQ(Report().skipped_copies, 0);
}

TEST_F(Rebuilding, ADroppedCopyLeavesNoEntryInAnyGeneration) {
  app_->Run("UPDATE parts SET text = 'xylophonist' WHERE message = 'c699'");
  for (const bool damaged : {false, true}) {
    Park("c");
    ASSERT_OK(Rebuild(one()));
    ASSERT_TRUE(RewrittenShardHas("ylophonist"));
    ASSERT_OK(Restore("c"));
    const CopyId copy{OpenShard("one").Int("SELECT max(id) FROM copies")};
    if (damaged) {
      DamageLastChunkOf(copy);
    }
    Drop(copy);
    EXPECT_THAT(Hits("xylophonist"), testing::SizeIs(1));
    EXPECT_FALSE(RewrittenShardHas("ylophonist")) << damaged;
    EXPECT_THAT(Hits("a7 OR b7"), testing::SizeIs(2));
  }
}

}  // namespace
}  // namespace coldshard

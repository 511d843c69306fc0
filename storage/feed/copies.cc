#include "storage/feed/copies.h"

#include <algorithm>

#include "storage/root/markers.h"

namespace coldshard {
namespace {

// Rows closer than this most likely share a chunk, so a span of their own would save no reading.
constexpr int64_t kLongestGapRows = 2048;

constexpr std::string_view kSelectCopies = R"(
SELECT generation, state, stale OR c.round < f.stale_round, base, hidden, buried_rows,
  c.round < f.round
FROM coldshard_feed f CROSS JOIN coldshard_feed_copies c WHERE c.round >= f.first_round AND )";

FeedCopy ReadFeedCopy(const Row& row) {
  const auto state = row.As<FeedCopyState>(1);
  const bool doubted = row.Int(6) != 0 && state != FeedCopyState::kDiscarded;
  return {.generation = row.As<Generation>(0),
          .state = doubted ? FeedCopyState::kInDoubt : state,
          .stale = row.Int(2) != 0,
          .base = row.Int(3),
          .hidden = row.Int(4) != 0,
          .buried_rows = row.Int(5)};
}

}  // namespace

void Spans::Add(int64_t row, int64_t revision, int64_t count) {
  while (count > 0) {
    const int64_t taken = std::min(count, kBucketRevisions - revision % kBucketRevisions);
    std::vector<RevisionSpan>& spans = by_bucket_[revision / kBucketRevisions];
    if (spans.empty() || row - spans.back().end_row > kLongestGapRows) {
      spans.push_back({.first_row = row});
    }
    row += taken;
    revision += taken;
    count -= taken;
    spans.back().end_row = row;
    spans.back().last_revision = std::max(spans.back().last_revision, revision - 1);
  }
}

absl::StatusOr<std::optional<FeedCopy>> FeedCopies::Find(Generation generation) {
  ASSIGN_OR_RETURN(
      const std::optional<FeedCopy> saved,
      db_.Sql(std::string(kSelectCopies) + "generation = ?", generation).First(ReadFeedCopy));
  if (saved) {
    return saved;
  }
  return db_
      .Sql("SELECT 1 FROM coldshard_sessions WHERE generation = ? AND state >= ?", generation,
           MarkerState::kArchived)
      .First([&](const Row&) {
        return FeedCopy{generation, FeedCopyState::kInDoubt, true};
      });
}

absl::StatusOr<std::vector<FeedCopy>> FeedCopies::List(FeedCopyState state, int64_t limit) {
  // The first test lets SQLite use the partial index.
  return db_
      .Sql(std::string(kSelectCopies) + "state > 0 AND state = ? AND c.round = f.round LIMIT ?",
           state, limit)
      .All(ReadFeedCopy);
}

absl::Status FeedCopies::Save(const FeedCopy& copy) {
  return db_
      .Sql("REPLACE INTO coldshard_feed_copies SELECT ?, ?, ?, ?, ?, ?, round FROM coldshard_feed",
           copy.generation, copy.state, copy.stale, copy.base, copy.hidden, copy.buried_rows)
      .Run();
}

absl::Status FeedCopies::SetSpans(Generation generation, const Spans& spans) {
  RETURN_IF_ERROR(
      db_.Sql("DELETE FROM coldshard_feed_spans WHERE generation = ?", generation).Run());
  for (const auto& [bucket, in_bucket] : spans.by_bucket()) {
    for (const RevisionSpan& span : in_bucket) {
      RETURN_IF_ERROR(db_.Sql("INSERT INTO coldshard_feed_spans VALUES (?, ?, ?, ?, ?)", bucket,
                              generation, span.first_row, span.end_row, span.last_revision)
                          .Run());
    }
  }
  return absl::OkStatus();
}

absl::Status FeedCopies::Remove(Generation generation) {
  RETURN_IF_ERROR(SetSpans(generation, {}));
  return db_.Sql("DELETE FROM coldshard_feed_copies WHERE generation = ?", generation).Run();
}

absl::Status FeedCopies::DoubtAll(Doubt doubt) {
  return db_
      .Sql(R"(UPDATE coldshard_feed SET round = round + 1, review_after = 0,
                stale_round = iif(?, round + 1, stale_round),
                first_round = iif(?, round + 1, first_round))",
           doubt >= Doubt::kRows, doubt == Doubt::kEverything)
      .Run();
}

absl::StatusOr<std::vector<Generation>> FeedCopies::TakeNextToReview(int64_t limit) {
  ASSIGN_OR_RETURN(std::vector<Generation> next,
                   db_.Sql(R"(SELECT generation FROM coldshard_sessions
                              WHERE generation > (SELECT review_after FROM coldshard_feed)
                              ORDER BY generation LIMIT ?)",
                           limit)
                       .All([](const Row& row) { return row.As<Generation>(0); }));
  if (limit > 0) {
    RETURN_IF_ERROR(db_.Sql("UPDATE coldshard_feed SET review_after = ?",
                            std::ssize(next) < limit ? std::nullopt : std::optional(next.back()))
                        .Run());
  }
  return next;
}

}  // namespace coldshard

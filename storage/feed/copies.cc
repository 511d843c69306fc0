#include "storage/feed/copies.h"

#include <algorithm>

#include "storage/root/markers.h"

namespace coldshard {
namespace {

// Rows closer than this most likely share a chunk, so a span of their own would save no reading.
constexpr int64_t kLongestGapRows = 2048;

constexpr std::string_view kSelectCopies =
    "SELECT generation, state, stale, base, hidden, buried_rows FROM coldshard_feed_copies WHERE ";

FeedCopy ReadFeedCopy(const Row& row) {
  return {row.As<Generation>(0), row.As<FeedCopyState>(1),
          row.Int(2) != 0,       row.Int(3),
          row.Int(4) != 0,       row.Int(5)};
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
  return db_.Sql(std::string(kSelectCopies) + "generation = ?", generation).First(ReadFeedCopy);
}

absl::StatusOr<std::vector<FeedCopy>> FeedCopies::List(FeedCopyState state, int64_t limit) {
  // The first test lets SQLite use the partial index.
  return db_.Sql(std::string(kSelectCopies) + "state > 0 AND state = ? LIMIT ?", state, limit)
      .All(ReadFeedCopy);
}

absl::Status FeedCopies::Save(const FeedCopy& copy) {
  return db_
      .Sql("REPLACE INTO coldshard_feed_copies VALUES (?, ?, ?, ?, ?, ?)", copy.generation,
           copy.state, copy.stale, copy.base, copy.hidden, copy.buried_rows)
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

absl::Status FeedCopies::AdoptAll() {
  return db_
      .Sql(R"(INSERT INTO coldshard_feed_copies(generation, state, stale)
              SELECT generation, ?, 1 FROM coldshard_sessions WHERE state >= ?)",
           FeedCopyState::kInDoubt, MarkerState::kArchived)
      .Run();
}

absl::Status FeedCopies::DoubtAll(bool stale) {
  return db_
      .Sql("UPDATE coldshard_feed_copies SET state = ?, stale = stale OR ? WHERE state <> ?",
           FeedCopyState::kInDoubt, stale, FeedCopyState::kDiscarded)
      .Run();
}

}  // namespace coldshard

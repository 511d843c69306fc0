// What the feed keeps in the root about each archived session. None of it is for a single row.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "storage/ids.h"
#include "storage/sql/database.h"

namespace coldshard {

// The numbers are part of the stored format.
enum class FeedCopyState {
  kSettled = 0,
  kInDoubt = 1,    // Its session may have been deleted or come back, or it may be stale.
  kDeleted = 2,    // Its rows are getting tombstones, unless its anchor returns.
  kDiscarded = 3,  // Its rows are getting tombstones, and there is no way back.
};

struct FeedCopy {
  Generation generation{};
  FeedCopyState state = FeedCopyState::kSettled;
  // A consumer may have passed a row of it without getting what the copy holds.
  bool stale = false;
  // If not 0, row `n` has revision `base + n`, whatever its side column says.
  int64_t base = 0;
  // Some of its rows have tombstones, so none is served.
  bool hidden = false;
  int64_t buried_rows = 0;  // The first this many have them.
};

// What may no longer hold of a copy. Each includes those before it.
enum class Doubt {
  kDeletion,    // Whether its session is deleted.
  kRows,        // That consumers have its rows as they now read.
  kEverything,  // All that the feed has recorded of it.
};

// Revisions fall into buckets of this many. Archived rows are sorted a bucket at a time.
inline constexpr int64_t kBucketRevisions = 16'384;

// Rows of a copy, among which are some whose revisions lie in one bucket.
struct RevisionSpan {
  int64_t first_row = 0;
  int64_t end_row = 0;
  int64_t last_revision = 0;
};

// Builds a copy's spans from its rows, in their order.
class Spans {
 public:
  // `count` rows from `row` on have the revisions from `revision` on.
  void Add(int64_t row, int64_t revision, int64_t count = 1);

  const std::map<int64_t, std::vector<RevisionSpan>>& by_bucket() const { return by_bucket_; }

 private:
  std::map<int64_t, std::vector<RevisionSpan>> by_bucket_;
};

// A view of `coldshard_feed_copies` and `coldshard_feed_spans`, for use inside one transaction.
class FeedCopies {
 public:
  explicit FeedCopies(Database& db) : db_(db) {}

  // A session that left the root before this epoch began is stale and in doubt until it is saved.
  absl::StatusOr<std::optional<FeedCopy>> Find(Generation generation);
  // Those that have been saved in this round.
  absl::StatusOr<std::vector<FeedCopy>> List(FeedCopyState state, int64_t limit);

  absl::Status Save(const FeedCopy& copy);
  absl::Status SetSpans(Generation generation, const Spans& spans);
  absl::Status Remove(Generation generation);

  // Puts every session that has left the root in doubt, at once and whatever their number: it
  // starts a new *round*, and a copy that was last saved in an earlier one reads as doubted.
  absl::Status DoubtAll(Doubt doubt);
  // The next sessions that the round has yet to look at. Fewer than `limit` ends it.
  absl::StatusOr<std::vector<Generation>> TakeNextToReview(int64_t limit);

 private:
  Database& db_;
};

}  // namespace coldshard

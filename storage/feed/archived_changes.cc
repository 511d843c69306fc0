#include "storage/feed/archived_changes.h"

#include <algorithm>
#include <utility>

#include "base/async.h"
#include "storage/feed/sealed_table.h"

namespace coldshard {
namespace {

constexpr int64_t kMostWindowBytes = 16 * kMiB;
constexpr size_t kMostWindows = 3;

class WindowLoader {
 public:
  WindowLoader(const BucketPlan& plan, int64_t after)
      : plan_(plan),
        tables_(*plan.schema),
        window_{.digest = plan.digest,
                .schema = plan.schema,
                .after = after,
                .through = (plan.bucket + 1) * kBucketRevisions - 1} {}

  absl::StatusOr<Window> Load(ArchiveReader& archive) && {
    for (const BucketPlan::Part& part : plan_.parts) {
      if (part.span.last_revision > window_.after) {
        RETURN_IF_ERROR(
            archive.Stream(part.marker, part.span.first_row, part.span.end_row, "",
                           [&](const ChunkDecoder::Rows& chunk) { return Add(part, chunk); }));
      }
    }
    SortAndTrim();
    return std::move(window_);
  }

 private:
  absl::Status Add(const BucketPlan::Part& part, const ChunkDecoder::Rows& chunk) {
    int64_t run_start = chunk.first_row;
    for (const RowRun& run : chunk.runs) {
      RETURN_IF_ERROR(Add(part, (*chunk.layout)[run.table()], run, run_start));
      run_start += std::ssize(run);
    }
    return absl::OkStatus();
  }

  absl::Status Add(const BucketPlan::Part& part, const TableLayout& sealed, const RowRun& run,
                   int64_t run_start) {
    RETURN_IF_ERROR(FindTodaysTable(*plan_.schema, sealed).status());
    SealedTable& table = *tables_.Find(sealed);
    if (std::ranges::find(plan_.kinds, &table.kind()) == plan_.kinds.end()) {
      return absl::OkStatus();
    }
    const int64_t end_row = std::min(part.span.end_row, run_start + std::ssize(run));
    for (int64_t row = std::max(part.span.first_row, run_start); row < end_row; ++row) {
      const int64_t revision = table.RevisionOf(part.copy, row, run.side(row - run_start));
      if (revision > window_.after && revision <= window_.through &&
          !part.voids[row - part.span.first_row]) {
        Change change{.revision = revision, .kind = &table.kind()};
        ASSIGN_OR_RETURN(change.row, table.Upgrade(run.content(row - run_start)));
        change.key = PickEncoded(change.row, table.kind().key_positions);
        Keep(std::move(change));
      }
    }
    return absl::OkStatus();
  }

  void Keep(Change change) {
    bytes_ += change.bytes();
    window_.changes.push_back(std::move(change));
    if (bytes_ > kMostWindowBytes + kMostWindowBytes / 4) {
      SortAndTrim();
    }
  }

  // If memory runs out, the latest changes make way, and the window ends before them.
  void SortAndTrim() {
    std::vector<Change>& changes = window_.changes;
    std::ranges::sort(changes, {}, &Change::revision);
    for (; bytes_ > kMostWindowBytes && changes.size() > 1; changes.pop_back()) {
      bytes_ -= changes.back().bytes();
      window_.through = changes.back().revision - 1;
    }
  }

  const BucketPlan& plan_;
  SealedTables tables_;
  Window window_;
  int64_t bytes_ = 0;
};

absl::Status AddPart(RootConnection& root, Generation generation, RevisionSpan span,
                     BucketPlan& plan) {
  ASSIGN_OR_RETURN(std::optional<Marker> marker, root.markers().Find(generation));
  ASSIGN_OR_RETURN(const std::optional<FeedCopy> copy, FeedCopies(root.db()).Find(generation));
  if (!marker || !copy || copy->hidden || marker->first_row_to_read() >= span.end_row) {
    return absl::OkStatus();
  }
  span.first_row = std::max(span.first_row, marker->first_row_to_read());
  ASSIGN_OR_RETURN(std::vector<bool> voids,
                   root.markers().Voids(generation, span.first_row, span.end_row - span.first_row));
  for (const int64_t number : {Raw(generation), span.first_row, span.end_row, copy->base}) {
    PutSigned(number, plan.digest);
  }
  PutVarint(std::hash<std::vector<bool>>()(voids), plan.digest);
  plan.digest += marker->hash;
  plan.parts.push_back({*std::move(marker), *copy, span, std::move(voids)});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<int64_t>> FindNextBucket(Database& db, int64_t after) {
  return db
      .Sql(R"(SELECT bucket FROM coldshard_feed_spans WHERE bucket >= ? AND last_revision > ?
              ORDER BY bucket LIMIT 1)",
           (after + 1) / kBucketRevisions, after)
      .First([](const Row& row) { return row.Int(0); });
}

absl::StatusOr<BucketPlan> PlanBucket(RootConnection& root, int64_t bucket,
                                      const std::vector<const FeedKind*>& kinds) {
  BucketPlan plan{.schema = root.shared_schema(), .kinds = kinds, .bucket = bucket};
  PutSigned(root.schema().version, plan.digest);
  PutSigned(bucket, plan.digest);
  PutVarint(kinds.size(), plan.digest);
  for (const FeedKind* kind : kinds) {
    PutVarint(kind->position, plan.digest);
  }
  RETURN_IF_ERROR(
      root.db()
          .Sql(R"(SELECT generation, first_row, end_row, last_revision
                              FROM coldshard_feed_spans WHERE bucket = ?)",
               bucket)
          .Each([&](const Row& row) {
            return AddPart(root, row.As<Generation>(0), {row.Int(1), row.Int(2), row.Int(3)}, plan);
          }));
  return plan;
}

ArchivedChanges::~ArchivedChanges() {
  if (ahead_.valid()) {
    ahead_.wait();
  }
}

absl::StatusOr<std::shared_ptr<const Window>> ArchivedChanges::Read(const BucketPlan& plan,
                                                                    int64_t after) {
  absl::ReleasableMutexLock lock(&mutex_);
  const auto coming = ahead_digest_ == plan.digest ? ahead_ : std::shared_future<void>();
  lock.Release();
  if (coming.valid()) {
    coming.wait();
  }
  return FindOrLoad(plan, after);
}

void ArchivedChanges::ReadAhead(BucketPlan plan) {
  const absl::MutexLock lock(&mutex_);
  if (plan.parts.empty() || !ahead_digest_.empty()) {
    return;
  }
  ahead_digest_ = plan.digest;
  ahead_ = Async([this, plan = std::move(plan)] {
    FindOrLoad(plan, plan.bucket * kBucketRevisions - 1).IgnoreError();
    const absl::MutexLock done(&mutex_);
    ahead_digest_.clear();
  });
}

std::shared_ptr<const Window> ArchivedChanges::Find(const BucketPlan& plan, int64_t after) {
  const absl::MutexLock lock(&mutex_);
  const auto found = std::ranges::find_if(recent_, [&](const auto& window) {
    return window->after <= after && after < window->through && window->digest == plan.digest;
  });
  return found == recent_.end() ? nullptr : *found;
}

absl::StatusOr<std::shared_ptr<const Window>> ArchivedChanges::FindOrLoad(const BucketPlan& plan,
                                                                          int64_t after) {
  if (std::shared_ptr<const Window> window = Find(plan, after)) {
    return window;
  }
  ASSIGN_OR_RETURN(Window loaded, WindowLoader(plan, after).Load(archive_));
  const absl::MutexLock lock(&mutex_);
  recent_.push_front(std::make_shared<const Window>(std::move(loaded)));
  recent_.resize(std::min(recent_.size(), kMostWindows));
  return recent_.front();
}

}  // namespace coldshard

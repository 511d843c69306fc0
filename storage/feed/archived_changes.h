// Reads archived rows in revision order, which is not the order in which any copy stores them.
#pragma once

#include <cstdint>
#include <future>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "storage/feed/change.h"
#include "storage/feed/copies.h"
#include "storage/root/root_connection.h"
#include "storage/sessions/archive_reader.h"

namespace coldshard {

// Which rows of which copies one bucket of revisions has, as of one snapshot of the root.
struct BucketPlan {
  struct Part {
    Marker marker;
    FeedCopy copy;
    RevisionSpan span;  // Without the rows that are served from the root.
    std::vector<bool> voids;
  };

  std::shared_ptr<const RootSchema> schema;
  std::vector<const FeedKind*> kinds;
  int64_t bucket = 0;
  std::vector<Part> parts;
  std::string digest;  // Two plans with the same one give the same rows.
};

// The first bucket that may have an archived row with a revision above `after`.
absl::StatusOr<std::optional<int64_t>> FindNextBucket(Database& db, int64_t after);

absl::StatusOr<BucketPlan> PlanBucket(RootConnection& root, int64_t bucket,
                                      const std::vector<const FeedKind*>& kinds);

// Every row of a plan whose revision is in (after, through].
struct Window {
  std::string digest;
  std::shared_ptr<const RootSchema> schema;  // What the changes point into.
  int64_t after = 0;
  int64_t through = 0;
  std::vector<Change> changes;  // In revision order.
};

// Thread-safe. Keeps the last few windows, since each serves several pages.
class ArchivedChanges {
 public:
  explicit ArchivedChanges(ArchiveReader& archive) : archive_(archive) {}
  ArchivedChanges(const ArchivedChanges&) = delete;
  ArchivedChanges& operator=(const ArchivedChanges&) = delete;
  ~ArchivedChanges();

  // A window that takes in the revision after `after`, and reaches as far as fits in memory.
  absl::StatusOr<std::shared_ptr<const Window>> Read(const BucketPlan& plan, int64_t after);

  // The same, if it is in memory. Otherwise null.
  std::shared_ptr<const Window> Find(const BucketPlan& plan, int64_t after);

  // Starts to load the plan's first window, unless another is on its way. A failure is left for
  // Read to meet.
  void ReadAhead(BucketPlan plan);

 private:
  absl::StatusOr<std::shared_ptr<const Window>> FindOrLoad(const BucketPlan& plan, int64_t after);

  ArchiveReader& archive_;
  absl::Mutex mutex_;
  std::string ahead_digest_ ABSL_GUARDED_BY(mutex_);  // Empty once its window has come.
  std::shared_future<void> ahead_ ABSL_GUARDED_BY(mutex_);
  std::list<std::shared_ptr<const Window>> recent_ ABSL_GUARDED_BY(mutex_);  // Newest first.
};

}  // namespace coldshard

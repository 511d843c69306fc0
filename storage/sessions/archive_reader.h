// How a root reaches the archived rows of its sessions.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "storage/root/markers.h"
#include "storage/root/root_file.h"
#include "storage/store.h"

namespace coldshard {

// Thread-safe. A generation's chunks are the same bytes on every shard that has it, and never
// change. So it does not matter which shard answers, and a cached chunk is never stale.
class ArchiveReader {
 public:
  using ChunkPtr = std::shared_ptr<const ChunkDecoder::Rows>;

  using ListShards = std::function<absl::StatusOr<std::vector<std::shared_ptr<Store>>>()>;

  // `shards` is asked at each fetch, since a shard can be added at any time. With `root`, which
  // must outlive it, a copy that has been dropped since its marker was read is LOCATION_CHANGED,
  // and not DAMAGED.
  ArchiveReader(ListShards shards, RootFile* root) : shards_(std::move(shards)), root_(root) {}

  // The chunk that holds `row`, if it was read lately; or null. Never waits.
  ChunkPtr Cached(const Marker& marker, int64_t row);

  // Fetches that chunk, and caches it.
  absl::StatusOr<ChunkPtr> Load(const Marker& marker, int64_t row, const std::string& likely_shard);

  // Visits, in order, the chunks that hold the rows in [first_row, end_row).
  absl::Status Stream(const Marker& marker, int64_t first_row, int64_t end_row,
                      const std::string& likely_shard,
                      absl::FunctionRef<absl::Status(ChunkDecoder::Rows)> visit);

 private:
  struct Entry {
    Generation generation{};
    std::string hash;  // Generations start again under a new journal.
    int64_t bytes = 0;
    ChunkPtr chunk;
  };

  absl::StatusOr<bool> HasGone(Generation generation);

  const ListShards shards_;
  RootFile* const root_;
  absl::Mutex mutex_;
  std::list<Entry> recent_ ABSL_GUARDED_BY(mutex_);  // Most recent first.
  int64_t cached_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace coldshard

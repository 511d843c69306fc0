// The limits under which roots and shards work: the config's [storage] section.
#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace coldshard {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;

// The stored format's ceilings on the settings below. Readers refuse anything larger.
inline constexpr int64_t kMaxChunkRows = 1'000'000;
inline constexpr int64_t kMaxChunkBytes = 16 * kMiB;
inline constexpr int64_t kMaxRowBytes = 256 * kMiB;

struct StorageOptions {
  // No statement that reads a session returns more rows than this.
  int64_t page_rows = 4096;
  // A chunk ends with the row that reaches either of these.
  int64_t chunk_rows = 8192;
  int64_t chunk_bytes = 512 * kKiB;
  // A session with a larger row stays in the root.
  int64_t max_row_bytes = 128 * kMiB;
  int64_t compression_level = 3;

  // How long a batch aims to hold the root's write lock while the application is writing, and
  // once it has written nothing for `quiet_after`.
  absl::Duration lock_time = absl::Milliseconds(25);
  absl::Duration quiet_lock_time = absl::Milliseconds(100);
  absl::Duration quiet_after = absl::Seconds(60);
  // No batch has more rows than this, which bounds the rows held in memory.
  int64_t max_batch_rows = 32'768;
  // How long to wait for a lock that the application holds, before backing off.
  absl::Duration busy_timeout = absl::Seconds(5);
  // Batches pause while a long reader keeps the root's write-ahead log above this.
  int64_t max_wal_bytes = 512 * kMiB;
  // Disk space set aside beside a root, so that it can be drained once its disk is full.
  int64_t reserve_bytes = 32 * kMiB;
  // The page cache of the root's writing connection.
  int64_t cache_bytes = 40 * kMiB;
  // A larger table needs an index on its session columns.
  int64_t max_unindexed_rows = 20'000;
};

}  // namespace coldshard

// Empties a root's write-ahead log of what batches put there, at no cost to the application.
//
// Left alone, the application's commits would checkpoint a purge's pages every 4 MiB, and wait for
// that. So while heavy batches keep coming, the keeper holds SQLite's checkpoint lock, and runs
// rare checkpoints of its own: a page that many batches dirty is then copied once.
//
//   the log grows to its limit -> its bulk is copied beside further batches
//                              -> the rest is copied between two of them -> the log starts afresh
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "storage/sql/write_ahead_log.h"
#include "storage/storage_options.h"

namespace coldshard {

// SQLite's default for automatic checkpoints.
inline constexpr int64_t kUsualLogBytes = 4 * kMiB;

// One thread at a time may call it, between that thread's own transactions.
class LogKeeper {
 public:
  // `on_lock_held` is told, on the caller's thread, of each use of the root's write lock.
  LogKeeper(std::filesystem::path root, const StorageOptions& options,
            std::function<void(absl::Duration)> on_lock_held);
  LogKeeper(const LogKeeper&) = delete;
  LogKeeper& operator=(const LogKeeper&) = delete;
  ~LogKeeper();

  // Before a batch. BUSY while a long reader keeps the log above storage.max_wal_bytes.
  absl::Status AwaitRoom();

  // A batch of `weight` has left the log at `log_bytes`.
  void NoteBatch(int64_t weight, int64_t log_bytes);

  // True if the next write will start the log afresh.
  absl::StatusOr<bool> Restart();

  // Gives the log's space back to the disk, if no reader is in the way.
  absl::Status Shrink();

 private:
  void KeepUntilStopped();
  bool IsDue();

  absl::StatusOr<bool> Recycle(WriteAheadLog::Mode mode);
  absl::StatusOr<WriteAheadLog::Checkpointed> CopyBulk() ABSL_EXCLUSIVE_LOCKS_REQUIRED(db_mutex_);
  absl::Status Open() ABSL_EXCLUSIVE_LOCKS_REQUIRED(db_mutex_);
  void Close() ABSL_EXCLUSIVE_LOCKS_REQUIRED(db_mutex_);
  void SetHolding(bool holding) ABSL_EXCLUSIVE_LOCKS_REQUIRED(db_mutex_);

  const std::filesystem::path root_;
  const StorageOptions& options_;
  const std::function<void(absl::Duration)> on_lock_held_;

  absl::Mutex db_mutex_;
  std::unique_ptr<Database> db_ ABSL_GUARDED_BY(db_mutex_);  // Open only while there is work.
  bool holding_ ABSL_GUARDED_BY(db_mutex_) = false;

  // Taken last, and only briefly.
  absl::Mutex mutex_;
  int64_t log_bytes_ ABSL_GUARDED_BY(mutex_) = 0;  // 0 from a recycling until the next batch.
  int64_t limit_bytes_ ABSL_GUARDED_BY(mutex_) = kUsualLogBytes;
  absl::Time in_charge_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  bool has_news_ ABSL_GUARDED_BY(mutex_) = false;
  bool bulk_is_copied_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread thread_;  // Started by the first heavy batch.
};

}  // namespace coldshard

#include "storage/root/log_keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/text.h"

namespace coldshard {
namespace {

using Mode = WriteAheadLog::Mode;

// A trickle of lighter batches leaves the application's checkpoints as they are.
constexpr int64_t kHeavyBatch = 64;
// Longer than a slow batch and the pause between two groups' purges.
constexpr absl::Duration kInChargeFor = absl::Seconds(1);

// What may be left for the checkpoint that has the write lock, and how long that waits for readers.
constexpr int64_t kFewFrames = 256;
constexpr absl::Duration kPatienceUnderLock = absl::Milliseconds(10);

}  // namespace

LogKeeper::LogKeeper(std::filesystem::path root, const StorageOptions& options,
                     std::function<void(absl::Duration)> on_lock_held)
    : root_(std::move(root)), options_(options), on_lock_held_(std::move(on_lock_held)) {}

LogKeeper::~LogKeeper() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  if (thread_.joinable()) {
    thread_.join();
  }
  const absl::MutexLock db_lock(&db_mutex_);
  Close();
}

void LogKeeper::NoteBatch(int64_t weight, int64_t log_bytes) {
  std::error_code unknown;
  const auto disk_share =
      static_cast<int64_t>(std::filesystem::space(root_, unknown).available / 4);
  {
    const absl::MutexLock lock(&mutex_);
    const absl::Time now = absl::Now();
    if (weight >= kHeavyBatch && log_bytes >= kUsualLogBytes / 2) {
      in_charge_until_ = now + kInChargeFor;
    }
    has_news_ = now < in_charge_until_;
    log_bytes_ = log_bytes;
    // It may nearly double while its bulk is copied.
    limit_bytes_ =
        std::min({options_.max_wal_bytes / 2, disk_share, has_news_ ? INT64_MAX : kUsualLogBytes});
    if (!has_news_) {
      return;
    }
  }
  // At once, since a writer that was waiting for this batch is about to commit.
  if (db_mutex_.TryLock()) {
    SetHolding(Open().ok());
    db_mutex_.Unlock();
  }
  if (!thread_.joinable()) {
    thread_ = std::thread([this] { KeepUntilStopped(); });
  }
}

// Its failures need no report: Recycle does the same work again, and meets them.
void LogKeeper::KeepUntilStopped() {
  const auto woken = [&] {
    mutex_.AssertReaderHeld();
    return stopping_ || has_news_;
  };
  for (absl::Time deadline = absl::InfiniteFuture();;) {
    mutex_.LockWhenWithDeadline(absl::Condition(&woken), deadline);
    mutex_.Unlock();
    const absl::MutexLock db_lock(&db_mutex_);
    absl::ReleasableMutexLock lock(&mutex_);
    if (stopping_) {
      return;
    }
    has_news_ = false;
    const bool in_charge = log_bytes_ > 0 && absl::Now() < in_charge_until_;
    const bool copy =
        log_bytes_ > 0 && (!in_charge || (log_bytes_ >= limit_bytes_ && !bulk_is_copied_));
    const int64_t bytes_before = log_bytes_;
    deadline = in_charge ? in_charge_until_ : absl::InfiniteFuture();
    lock.Release();

    if (copy) {
      CopyBulk().IgnoreError();
      const absl::MutexLock done(&mutex_);
      // Batches wait for the last pass, so what came during this one may deserve another.
      bulk_is_copied_ = in_charge && log_bytes_ - bytes_before <= limit_bytes_ / 8;
    }
    if (!in_charge) {
      Close();
    } else if (Open().ok()) {
      SetHolding(true);
      WriteAheadLog(*db_).StartWritingOut();
    }
  }
}

bool LogKeeper::IsDue() {
  const absl::MutexLock lock(&mutex_);
  const bool copying_bulk = absl::Now() < in_charge_until_ && !bulk_is_copied_;
  return log_bytes_ > 0 && log_bytes_ >= limit_bytes_ + (copying_bulk ? limit_bytes_ / 8 * 7 : 0);
}

absl::Status LogKeeper::AwaitRoom() {
  const absl::Time deadline = absl::Now() + options_.busy_timeout;
  while (IsDue()) {
    RETURN_IF_ERROR(Restart().status());
    if (const absl::MutexLock lock(&mutex_); log_bytes_ < options_.max_wal_bytes) {
      break;
    }
    if (absl::Now() >= deadline) {
      return Error(Reason::kBusy,
                   fmt::format("a long reader keeps the write-ahead log of {} above "
                               "storage.max_wal_bytes",
                               Printable(root_.native())),
                   "try again once it has ended");
    }
    absl::SleepFor(absl::Milliseconds(20));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> LogKeeper::Restart() { return Recycle(Mode::kRestart); }

absl::Status LogKeeper::Shrink() { return Recycle(Mode::kTruncate).status(); }

absl::StatusOr<bool> LogKeeper::Recycle(Mode mode) {
  const absl::MutexLock db_lock(&db_mutex_);
  // This lets go of the checkpoint lock, which must be free for the log to start afresh.
  const absl::Cleanup close = [&] {
    db_mutex_.AssertHeld();
    Close();
  };
  // A checkpoint of the application's is worth waiting for, and a reader only if it is brief.
  constexpr int kTriesBehindCheckpoint = 500;
  constexpr int kTriesBehindReader = 20;
  for (int tries = 1;; ++tries) {
    ASSIGN_OR_RETURN(const WriteAheadLog::Checkpointed bulk, CopyBulk());
    if (!bulk.busy && bulk.frames_left <= kFewFrames) {
      break;
    }
    if (tries >= (bulk.busy ? kTriesBehindCheckpoint : kTriesBehindReader)) {
      return false;
    }
    absl::SleepFor(absl::Milliseconds(1));
  }
  WriteAheadLog log(*db_);
  if (mode == Mode::kTruncate) {
    log.DropFromCache();
  }
  SetHolding(false);
  const absl::Time locked_at = absl::Now();
  ASSIGN_OR_RETURN(const WriteAheadLog::Checkpointed rest, log.Checkpoint(mode));
  on_lock_held_(absl::Now() - locked_at);
  const absl::MutexLock lock(&mutex_);
  bulk_is_copied_ = false;
  log_bytes_ = rest.busy ? log_bytes_ : 0;
  return !rest.busy;
}

absl::StatusOr<WriteAheadLog::Checkpointed> LogKeeper::CopyBulk() {
  RETURN_IF_ERROR(Open());
  WriteAheadLog log(*db_);
  SetHolding(false);
  ASSIGN_OR_RETURN(const WriteAheadLog::Checkpointed result, log.Checkpoint(Mode::kPassive));
  SetHolding(true);
  RETURN_IF_ERROR(log.SyncDatabase());
  return result;
}

absl::Status LogKeeper::Open() {
  // The log at this path is not a replaced file's to checkpoint.
  if (db_ != nullptr && db_->HasMoved()) {
    Close();
  }
  if (db_ == nullptr) {
    ASSIGN_OR_RETURN(db_, Database::Open(root_, Database::Mode::kExisting, kPatienceUnderLock));
  }
  return absl::OkStatus();
}

void LogKeeper::Close() {
  SetHolding(false);
  db_.reset();
}

void LogKeeper::SetHolding(bool holding) {
  if (holding && !holding_) {
    holding_ = WriteAheadLog(*db_).TryHoldCheckpointLock();
  } else if (!holding && std::exchange(holding_, false)) {
    WriteAheadLog(*db_).ReleaseCheckpointLock();
  }
}

}  // namespace coldshard

#include "storage/sql/write_ahead_log.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "storage/sql/wal_format.h"

namespace coldshard {
namespace {

bool LockCheckpoints(Database& db, int how) {
  sqlite3_file* const file = wal::DatabaseFile(db.handle());
  return file->pMethods->xShmLock(file, wal::kCheckpointLock, 1, SQLITE_SHM_EXCLUSIVE | how) ==
         SQLITE_OK;
}

absl::Status SyncFile(Database& db, sqlite3_file* file) {
  const int code = file->pMethods == nullptr ? SQLITE_IOERR_FSYNC
                                             : file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
  return code == SQLITE_OK ? absl::OkStatus() : db.Failure(code);
}

void Advise(Database& db, absl::FunctionRef<void(int descriptor)> advise) {
  // SQLite holds no lock on this file, so closing our descriptor takes none away.
  const int log =
      open(sqlite3_filename_wal(sqlite3_db_filename(db.handle(), "main")), O_RDONLY | O_CLOEXEC);
  if (log >= 0) {
    advise(log);
    close(log);
  }
}

}  // namespace

absl::StatusOr<WriteAheadLog::Checkpointed> WriteAheadLog::Checkpoint(Mode mode) {
  constexpr std::array kModes{SQLITE_CHECKPOINT_PASSIVE, SQLITE_CHECKPOINT_RESTART,
                              SQLITE_CHECKPOINT_TRUNCATE};
  int frames = 0;
  int copied = 0;
  const int code = sqlite3_wal_checkpoint_v2(db_.handle(), "main",
                                             kModes[static_cast<size_t>(mode)], &frames, &copied);
  if (code != SQLITE_OK && (code & 0xff) != SQLITE_BUSY) {
    return db_.Failure(code);
  }
  return Checkpointed{.busy = code != SQLITE_OK, .frames_left = frames - copied};
}

bool WriteAheadLog::TryHoldCheckpointLock() { return LockCheckpoints(db_, SQLITE_SHM_LOCK); }

void WriteAheadLog::ReleaseCheckpointLock() { LockCheckpoints(db_, SQLITE_SHM_UNLOCK); }

absl::Status WriteAheadLog::Sync() { return SyncFile(db_, wal::LogFile(db_.handle())); }

absl::Status WriteAheadLog::SyncDatabase() {
  return SyncFile(db_, wal::DatabaseFile(db_.handle()));
}

// This is what `journal_size_limit` does, but that acts only in the commit that restarts the log.
absl::StatusOr<int64_t> WriteAheadLog::CutUnusedEnd(int64_t bytes) {
  const std::optional<uint32_t> frames =
      wal::ReadIndex(wal::DatabaseFile(db_.handle()), wal::IndexWord::kLastFrame);
  if (!frames || sqlite3_txn_state(db_.handle(), "main") != SQLITE_TXN_WRITE) {
    return Error(Reason::kInternal, "a log can be cut only under its write lock");
  }
  ASSIGN_OR_RETURN(const int64_t page_bytes, db_.Sql("PRAGMA main.page_size").Int());
  ASSIGN_OR_RETURN(const int64_t size, FileBytes());
  const int64_t used = wal::kHeaderBytes + *frames * (wal::kFrameHeaderBytes + page_bytes);
  if (size <= used) {
    return 0;
  }
  const int64_t kept = std::max(used, size - bytes);
  sqlite3_file* const log = wal::LogFile(db_.handle());
  if (const int code = log->pMethods->xTruncate(log, kept); code != SQLITE_OK) {
    return db_.Failure(code);
  }
  return kept - used;
}

absl::StatusOr<int64_t> WriteAheadLog::FileBytes() {
  sqlite3_file* const log = wal::LogFile(db_.handle());
  sqlite3_int64 size = 0;
  const int code = log->pMethods == nullptr ? SQLITE_OK : log->pMethods->xFileSize(log, &size);
  if (code != SQLITE_OK) {
    return db_.Failure(code);
  }
  return size;
}

void WriteAheadLog::StartWritingOut() {
  Advise(db_, [](int log) { sync_file_range(log, 0, 0, SYNC_FILE_RANGE_WRITE); });
}

void WriteAheadLog::DropFromCache() {
  Advise(db_, [](int log) { posix_fadvise(log, 0, 0, POSIX_FADV_DONTNEED); });
}

}  // namespace coldshard

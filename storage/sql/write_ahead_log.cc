#include "storage/sql/write_ahead_log.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace coldshard {
namespace {

// https://sqlite.org/walformat.html, section 2.1.3.
constexpr int kCheckpointLock = 1;
constexpr int kIndexRegionBytes = 32768;
constexpr int kLastFrameWord = 4;

// https://sqlite.org/fileformat2.html, section 4.1.
constexpr int64_t kLogHeaderBytes = 32;
constexpr int64_t kFrameHeaderBytes = 24;

sqlite3_file* FileOf(sqlite3* connection, int which) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", which, &file);
  return file;
}

bool LockCheckpoints(Database& db, int how) {
  sqlite3_file* const file = FileOf(db.handle(), SQLITE_FCNTL_FILE_POINTER);
  return file->pMethods->xShmLock(file, kCheckpointLock, 1, SQLITE_SHM_EXCLUSIVE | how) ==
         SQLITE_OK;
}

absl::Status SyncFile(Database& db, int which) {
  sqlite3_file* const file = FileOf(db.handle(), which);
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

std::optional<uint32_t> ReadLogIndexWord(sqlite3* connection, int position) {
  // SQLite mapped this region when it opened the log, so the call only looks it up.
  sqlite3_file* const file = FileOf(connection, SQLITE_FCNTL_FILE_POINTER);
  volatile void* region = nullptr;
  file->pMethods->xShmMap(file, 0, kIndexRegionBytes, /*extend=*/0, &region);
  if (region == nullptr) {
    return std::nullopt;
  }
  return __atomic_load_n(static_cast<const volatile uint32_t*>(region) + position,
                         __ATOMIC_ACQUIRE);
}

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

absl::Status WriteAheadLog::Sync() { return SyncFile(db_, SQLITE_FCNTL_JOURNAL_POINTER); }

absl::Status WriteAheadLog::SyncDatabase() { return SyncFile(db_, SQLITE_FCNTL_FILE_POINTER); }

// This is what `journal_size_limit` does, but that acts only in the commit that restarts the log.
absl::StatusOr<int64_t> WriteAheadLog::CutUnusedEnd(int64_t bytes) {
  const std::optional<uint32_t> frames = ReadLogIndexWord(db_.handle(), kLastFrameWord);
  if (!frames || sqlite3_txn_state(db_.handle(), "main") != SQLITE_TXN_WRITE) {
    return Error(Reason::kInternal, "a log can be cut only under its write lock");
  }
  ASSIGN_OR_RETURN(const int64_t page_bytes, db_.Sql("PRAGMA main.page_size").Int());
  ASSIGN_OR_RETURN(const int64_t size, FileBytes());
  const int64_t used = kLogHeaderBytes + *frames * (kFrameHeaderBytes + page_bytes);
  if (size <= used) {
    return 0;
  }
  const int64_t kept = std::max(used, size - bytes);
  sqlite3_file* const log = FileOf(db_.handle(), SQLITE_FCNTL_JOURNAL_POINTER);
  if (const int code = log->pMethods->xTruncate(log, kept); code != SQLITE_OK) {
    return db_.Failure(code);
  }
  return kept - used;
}

absl::StatusOr<int64_t> WriteAheadLog::FileBytes() {
  sqlite3_file* const log = FileOf(db_.handle(), SQLITE_FCNTL_JOURNAL_POINTER);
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

#include "storage/sql/write_ahead_log.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <array>

namespace coldshard {
namespace {

// https://sqlite.org/walformat.html, section 2.1.3.
constexpr int kCheckpointLock = 1;

sqlite3_file* FileOf(Database& db, int which) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(db.handle(), "main", which, &file);
  return file;
}

bool LockCheckpoints(Database& db, int how) {
  sqlite3_file* const file = FileOf(db, SQLITE_FCNTL_FILE_POINTER);
  return file->pMethods->xShmLock(file, kCheckpointLock, 1, SQLITE_SHM_EXCLUSIVE | how) ==
         SQLITE_OK;
}

absl::Status SyncFile(Database& db, int which) {
  sqlite3_file* const file = FileOf(db, which);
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

absl::Status WriteAheadLog::Sync() { return SyncFile(db_, SQLITE_FCNTL_JOURNAL_POINTER); }

absl::Status WriteAheadLog::SyncDatabase() { return SyncFile(db_, SQLITE_FCNTL_FILE_POINTER); }

void WriteAheadLog::StartWritingOut() {
  Advise(db_, [](int log) { sync_file_range(log, 0, 0, SYNC_FILE_RANGE_WRITE); });
}

void WriteAheadLog::DropFromCache() {
  Advise(db_, [](int log) { posix_fadvise(log, 0, 0, POSIX_FADV_DONTNEED); });
}

}  // namespace coldshard

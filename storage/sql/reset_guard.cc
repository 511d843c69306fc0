#include "storage/sql/reset_guard.h"

#include "storage/sql/write_ahead_log.h"

namespace coldshard {
namespace {

constexpr int kWriteLock = 0;
constexpr int kCheckpointLock = 1;
// Shared by readers of the database alone. A checkpoint takes it just before it copies.
constexpr int kDatabaseReadLock = 3;
// Shared by readers of the log. Only a reset takes all four at once.
constexpr int kFirstLogReadLock = 4;
constexpr int kLogReadLocks = 4;

constexpr int kTake = SQLITE_SHM_EXCLUSIVE | SQLITE_SHM_LOCK;
constexpr int kGiveUp = SQLITE_SHM_EXCLUSIVE | SQLITE_SHM_UNLOCK;

constexpr int kFirstSaltWord = 8;

sqlite3_file* DatabaseFile(sqlite3* connection) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  return file;
}

}  // namespace

ResetGuard::ResetGuard(sqlite3* connection)
    : connection_(connection), database_(*this, DatabaseFile(connection)) {
  database_.methods().xShmLock = [](sqlite3_file* file, int first, int count, int flags) {
    return Interposer<ResetGuard>::OwnerOf(file).Lock(first, count, flags);
  };
}

int ResetGuard::Lock(int first, int count, int flags) {
  if ((flags & SQLITE_SHM_EXCLUSIVE) == 0) {
    return RealLock(first, count, flags);
  }
  if (first == kFirstLogReadLock && count == kLogReadLocks && !checkpointing_) {
    return LockToReset(flags);
  }
  if (const int code = RealLock(first, count, flags); code != SQLITE_OK) {
    return code;
  }
  if (first == kCheckpointLock) {
    checkpointing_ = flags == kTake;
  }
  if (!checkpointing_ || flags != kTake) {
    return SQLITE_OK;
  }
  if (first == kCheckpointLock || first == kWriteLock) {
    salt_at_start_ = ReadSalt();  // SQLite reads the header after the later of these two.
  } else if (first == kDatabaseReadLock && ReadSalt() != salt_at_start_) {
    // A reset needs this lock too, so none can come after the comparison.
    RealLock(first, count, kGiveUp);
    return SQLITE_BUSY;
  }
  return SQLITE_OK;
}

// Every checkpoint holds the checkpoint lock from before it reads the header until it ends.
int ResetGuard::LockToReset(int flags) {
  if (flags == kTake) {
    if (const int code = RealLock(kCheckpointLock, 1, kTake); code != SQLITE_OK) {
      return code;
    }
  }
  const int code = RealLock(kFirstLogReadLock, kLogReadLocks, flags);
  if (flags == kGiveUp || code != SQLITE_OK) {
    RealLock(kCheckpointLock, 1, kGiveUp);
  }
  return code;
}

int ResetGuard::RealLock(int first, int count, int flags) {
  return database_.real().xShmLock(database_.file(), first, count, flags);
}

ResetGuard::Salt ResetGuard::ReadSalt() {
  return {ReadLogIndexWord(connection_, kFirstSaltWord).value_or(0),
          ReadLogIndexWord(connection_, kFirstSaltWord + 1).value_or(0)};
}

}  // namespace coldshard

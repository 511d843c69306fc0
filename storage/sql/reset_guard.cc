#include "storage/sql/reset_guard.h"

#include "storage/sql/wal_format.h"

namespace coldshard {
namespace {

constexpr int kTake = SQLITE_SHM_EXCLUSIVE | SQLITE_SHM_LOCK;
constexpr int kGiveUp = SQLITE_SHM_EXCLUSIVE | SQLITE_SHM_UNLOCK;

}  // namespace

ResetGuard::ResetGuard(sqlite3* connection) : database_(*this, wal::DatabaseFile(connection)) {
  database_.methods().xShmLock = [](sqlite3_file* file, int first, int count, int flags) {
    return Interposer<ResetGuard>::OwnerOf(file).Lock(first, count, flags);
  };
}

int ResetGuard::Lock(int first, int count, int flags) {
  if ((flags & SQLITE_SHM_EXCLUSIVE) == 0) {
    return RealLock(first, count, flags);
  }
  if (first == wal::kFirstLogReadLock && count == wal::kLogReadLocks && !checkpointing_) {
    return LockToReset(flags);
  }
  if (const int code = RealLock(first, count, flags); code != SQLITE_OK) {
    return code;
  }
  if (first == wal::kCheckpointLock) {
    checkpointing_ = flags == kTake;
  }
  if (!checkpointing_ || flags != kTake) {
    return SQLITE_OK;
  }
  if (first == wal::kCheckpointLock || first == wal::kWriteLock) {
    salt_at_start_ = ReadSalt();  // SQLite reads the header after the later of these two.
  } else if (first == wal::kDatabaseReadLock && ReadSalt() != salt_at_start_) {
    // A reset needs this lock too, so none can come after the comparison.
    RealLock(first, count, kGiveUp);
    return SQLITE_BUSY;
  }
  return SQLITE_OK;
}

// Every checkpoint holds the checkpoint lock from before it reads the header until it ends.
int ResetGuard::LockToReset(int flags) {
  if (flags == kTake) {
    if (const int code = RealLock(wal::kCheckpointLock, 1, kTake); code != SQLITE_OK) {
      return code;
    }
  }
  const int code = RealLock(wal::kFirstLogReadLock, wal::kLogReadLocks, flags);
  if (flags == kGiveUp || code != SQLITE_OK) {
    RealLock(wal::kCheckpointLock, 1, kGiveUp);
  }
  return code;
}

int ResetGuard::RealLock(int first, int count, int flags) {
  return database_.real().xShmLock(database_.file(), first, count, flags);
}

ResetGuard::Salt ResetGuard::ReadSalt() {
  return {wal::ReadIndex(database_.file(), wal::IndexWord::kFirstSalt).value_or(0),
          wal::ReadIndex(database_.file(), wal::IndexWord::kSecondSalt).value_or(0)};
}

}  // namespace coldshard

// Keeps a connection out of SQLite's WAL-reset race, on either side of it.
//
// Before 3.51.3, a checkpoint that starts just as another connection resets the write-ahead log can
// mark frames of the new log as copied, and those commits are later lost. The other connection may
// be the application's, with a SQLite of its own, so the guard is on whatever our version is.
//
//   We checkpoint:  we copy nothing if the log has been reset since we began, as 3.51.3 does.
//   We write:       we reset the log only while no one is checkpointing, and otherwise append.
//
// Both work by refusing a lock, which SQLite takes to mean that a reader is in the way. The locks
// and the header are in wal_format.h.
#pragma once

#include <sqlite3.h>

#include <array>
#include <cstdint>

#include "storage/sql/interposer.h"

namespace coldshard {

// Must end before its connection closes. The checkpoint that closing makes needs no guard: SQLite
// runs it only with the whole database locked.
class ResetGuard {
 public:
  explicit ResetGuard(sqlite3* connection);

 private:
  // Each reset of the log changes it.
  using Salt = std::array<uint32_t, 2>;

  int Lock(int first, int count, int flags);
  int LockToReset(int flags);
  int RealLock(int first, int count, int flags);
  Salt ReadSalt();

  Interposer<ResetGuard> database_;
  bool checkpointing_ = false;
  Salt salt_at_start_{};
};

}  // namespace coldshard

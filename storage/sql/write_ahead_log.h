// What can be done to a database's write-ahead log.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "storage/sql/database.h"

namespace coldshard {

// A view of `db`, which must be in WAL mode and, unless a call says so, have no transaction open.
class WriteAheadLog {
 public:
  enum class Mode {
    kPassive,   // Copies what it can, and is in nobody's way.
    kRestart,   // Takes the write lock, copies all, and waits for the log's readers to leave.
    kTruncate,  // The same, and gives the log's space back to the disk.
  };

  struct Checkpointed {
    bool busy = false;  // Another checkpoint was running, or it waited in vain.
    int64_t frames_left = 0;
  };

  explicit WriteAheadLog(Database& db) : db_(db) {}

  // Copies the log's pages to the database.
  absl::StatusOr<Checkpointed> Checkpoint(Mode mode);

  // While this is held, every other checkpoint finds one running. False if one really is.
  bool TryHoldCheckpointLock();
  void ReleaseCheckpointLock();

  // OK means that every commit so far, by any connection, survives power loss.
  absl::Status Sync();
  // A checkpoint syncs what it has copied only if no commit came while it ran.
  absl::Status SyncDatabase();

  // Inside a Write that changes nothing: gives back to the disk up to `bytes` of what the log's
  // file has past its last frame. Returns how much of that is left.
  absl::StatusOr<int64_t> CutUnusedEnd(int64_t bytes);
  absl::StatusOr<int64_t> FileBytes();

  // Has the kernel start on the log now, so that the next sync has less to wait for.
  void StartWritingOut();
  // Has the kernel forget the log's clean pages, which is most of the time that a truncation takes.
  void DropFromCache();

 private:
  Database& db_;
};

}  // namespace coldshard

// What garbage collection and erasure ask of a root and of a shard.
#pragma once

#include <cstdint>
#include <vector>

#include "storage/store.h"

namespace coldshard {

// Archived sessions that the application has deleted (Markers::IsDeleted).
struct DeletedPage {
  std::vector<Generation> generations;  // In order.
  int64_t checked = 0;                  // How many sessions were looked at to find them.
  Generation next{};                    // 0 at the end.
};

// Thread-safe. A root that has no anchor table, or no ON DELETE CASCADE, has no deleted sessions.
class RootUpkeep {
 public:
  virtual ~RootUpkeep() = default;

  // Those that our trigger saw go by `deleted_by_ms`. It forgets a deletion whose anchor is back.
  virtual absl::StatusOr<DeletedPage> ListDeleted(const Binding& binding, int64_t deleted_by_ms,
                                                  Generation after, int64_t limit) = 0;

  // Among the next `limit` sessions, those that went unseen. Changes nothing.
  virtual absl::StatusOr<DeletedPage> Recheck(const Binding& binding, Generation after,
                                              int64_t limit) = 0;

  // Those of `generations` for which the root has a marker.
  virtual absl::StatusOr<std::vector<Generation>> FindMarked(
      const Binding& binding, const std::vector<Generation>& generations) = 0;

  // The key as the root stores it, also for a deleted session. If the root has no trace of the
  // session: every key that `key` could spell.
  virtual absl::StatusOr<std::vector<SessionKey>> Identify(const Binding& binding,
                                                           const SessionKey& key) = 0;

  // Those of `others` that name the same session as `key`, by the affinity and collation that the
  // key's columns have today.
  virtual absl::StatusOr<std::vector<SessionKey>> FindEqual(
      const Binding& binding, const SessionKey& key, const std::vector<SessionKey>& others) = 0;

  // Deletes and overwrites the session's rows and anchor, as the application, and returns how many.
  // SESSION_ARCHIVED while it has a marker.
  virtual absl::StatusOr<int64_t> Erase(const Binding& binding, const SessionKey& key) = 0;
};

enum class SpareState {
  kIncomplete = 0,
  kUndecided = 1,  // Sealed, or released, by a migration that has gone no further.
  kSuperseded = 2,
};

// A copy that is not live.
struct Spare {
  CopyId id{};
  SessionKey key;
  Generation generation{};
  SpareState state = SpareState::kUndecided;
  int64_t superseded_at_ms = 0;
  int64_t stored_bytes = 0;
};

struct Dropped {
  int64_t copies = 0;
  int64_t stored_bytes = 0;
};

// Thread-safe. OK means that the change survives power loss. Repeating a call is harmless.
class ShardUpkeep {
 public:
  virtual ~ShardUpkeep() = default;

  // In order of id.
  virtual absl::StatusOr<std::vector<Spare>> ListSpares(const Binding& binding, CopyId after,
                                                        int64_t limit) = 0;

  // Deletes, with its index entries, each copy that is found under the lock to have been superseded
  // by `superseded_by_ms`, or to be the incomplete remnant of a migration that is over. Then gives
  // free pages back to the disk.
  virtual absl::StatusOr<Dropped> Drop(const Binding& binding, const std::vector<CopyId>& copies,
                                       int64_t superseded_by_ms) = 0;

  // Deletes every copy of the session up to `newest`, in whatever state. The caller vouches that
  // none of them is the session's home or part of an open migration.
  virtual absl::StatusOr<Dropped> Erase(const Binding& binding, const SessionKey& key,
                                        CopyId newest) = 0;

  // Leaves no byte of any deleted copy in the shard's files. Unless none has been deleted since the
  // last call, that rewrites the file, while reads go on and writes wait.
  virtual absl::Status Wipe(const Binding& binding) = 0;
};

}  // namespace coldshard

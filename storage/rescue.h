// What recovery and backup ask of a root and of a shard (docs/recovery.md).
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/store.h"

namespace coldshard {

// What a store says of itself, whatever any journal thinks.
struct Credentials {
  std::string store_id;             // Empty if unclaimed.
  MigrationId newest_migration{};   // The latest that has worked on this store.
  MigrationId highest_migration{};  // The latest that it knows to have existed.
};

// The numbers cross the wire.
enum class Standing {
  // In a root.
  kRemnant = 0,   // The marker is gone, and some of its satellite rows are not.
  kLeaving = 1,   // Not finalized: every row is still there.
  kArchived = 2,  // Finalized, and perhaps on its way back.
  kDeleted = 3,   // The same, and the application was seen to delete it.

  // On a shard, as in CopyState.
  kSealed = 4,
  kLive = 5,
  kReleased = 6,
  kSuperseded = 7,
};

// What one store has of one generation: a marker, or a complete copy.
struct Holding {
  Generation generation{};
  Standing standing = Standing::kRemnant;
  SessionKey key;
  CopyStats stats;           // A marker has only the hash and the rows.
  CopyId copy{};             // On a shard.
  int64_t rows_in_root = 0;  // In a root: how many of `stats.rows` it has too.
};

struct Settlement {
  std::vector<CopyId> live;
  std::vector<CopyId> superseded;
  // The root drops these markers, and keeps whatever rows it has of their sessions.
  std::vector<Generation> forgotten;
};

// Takes the next bytes of a file, which may be none. An error stops the work, and is returned.
using ByteSink = std::function<absl::Status(std::string_view bytes)>;

// Thread-safe. OK means that a change survives power loss. No call deletes a row or a copy.
class Rescue {
 public:
  virtual ~Rescue() = default;

  // Changes nothing. STORE_MISSING for a shard that has no file.
  virtual absl::StatusOr<Credentials> Identify() = 0;

  // Gives a claimed store a new id under `binding.journal_id`, and so shuts out every call that
  // carries the old one. From then on, only Settle changes what List sees of a move.
  virtual absl::StatusOr<Credentials> Adopt(const Binding& binding) = 0;

  // Of the first `limit` generations in (after, last], in order. Changes nothing.
  virtual absl::StatusOr<std::vector<Holding>> List(const Binding& binding, Generation after,
                                                    Generation last, int64_t limit) = 0;

  // Shards only. DAMAGED unless the copy hashes as its manifest says.
  virtual absl::Status Verify(const Binding& binding, CopyId copy) = 0;

  // Returns the store's new revision. Even an empty settlement makes the store refuse every
  // migration before `binding.oldest_open`.
  virtual absl::StatusOr<int64_t> Settle(const Binding& binding, const Settlement& settlement) = 0;

  // Sends the store's file as it was at one moment after the call began. No lock or snapshot of
  // the store is held while `sink` is given bytes.
  virtual absl::Status Snapshot(const Binding& binding, const ByteSink& sink) = 0;
};

// A shard's file, found on a disk.
struct FoundShard {
  StoreName name;
  std::string store_id;  // Empty if it is unclaimed or cannot be read.
};

}  // namespace coldshard

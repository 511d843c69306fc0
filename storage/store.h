// The one interface that a root and a shard share, and that the coordinator drives.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/codec/chunk.h"
#include "storage/codec/tuple.h"
#include "storage/ids.h"
#include "storage/space.h"

namespace coldshard {

class Store;

struct StoreName {
  std::string project;
  std::string shard;  // Empty for the root.
};

// What the journal knows of a store. A store that does not match it answers STORE_MISMATCH: it has
// been replaced by another database, or by an older backup.
struct Binding {
  std::string journal_id;
  std::string store_id;      // Empty until the store is claimed.
  int64_t min_revision = 0;  // The highest revision that the store has reported.
  // Every earlier migration is closed, so the store may forget them, and refuses them from now on.
  MigrationId oldest_open{};
};

struct StoreInfo {
  std::string store_id;  // Empty if unclaimed.
  int64_t revision = 0;
  MigrationId newest_migration{};
  Space space;
  int64_t anchorless_sessions = 0;  // In a root: archived sessions whose anchor was deleted.
};

enum class ConflictPolicy { kRefuse = 0, kKeepRoot = 1, kRenumber = 2, kKeepDangling = 3 };

// Makes a restore bring back nothing. The numbers are stored in the journal.
enum class Discard {
  kNo = 0,
  kIfDeleted = 1,  // Only if the application deleted the session by `finished_by_ms`.
  kExpire = 2,     // Only if the session has no rows in the root.
  kErase = 3,
};

struct CopyStats {
  std::string hash;
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t stored_bytes = 0;

  // Adds up the sizes.
  CopyStats& operator+=(const CopyStats& more) {
    rows += more.rows;
    bytes += more.bytes;
    stored_bytes += more.stored_bytes;
    return *this;
  }
};

// One migration, as its stores see it. A target shard keeps its copy under the migration's id.
struct Move {
  Lease lease;
  SessionKey key;
  Generation generation{};
  CopyId source_copy{};  // If the source is a shard.
  std::string hash;      // What the source hashed to. For Seal and Finalize.
  // For an archive: the session must have finished by then. Unset, it need not have finished.
  std::optional<int64_t> finished_by_ms;
  ConflictPolicy on_conflict = ConflictPolicy::kRefuse;
  Discard discard = Discard::kNo;

  CopyId target_copy() const { return CopyId{Raw(lease.migration)}; }
};

enum class Side { kSource, kTarget };

// Moves between the same two stores. They share their commits, and succeed or fail one by one.
struct Batch {
  Binding binding;
  std::vector<Move> moves;
  Side side = Side::kSource;  // Which end of them the store being called is.
  Store* peer = nullptr;      // The other end.
};

struct Outcome {
  absl::Status status;
  bool finalized = false;  // From Inspect.
  CopyStats stats;         // From Hash, Seal and Verify.
};

struct BatchResult {
  std::vector<Outcome> outcomes;  // One for each move, in order.
  int64_t revision = 0;
};

// Told of the rows and bytes done since the last call, which may be none. An error stops the work
// at its last durable point, and is returned.
using Progress = std::function<absl::Status(int64_t rows, int64_t bytes)>;

// Asks for the chunks that hold any of the rows in [first_row, end_row) of one session.
struct Wanted {
  Lease lease;  // A root serves a session only to the migration that is archiving it.
  SessionKey key;
  Generation generation{};
  // On a shard. 0 means any sealed copy of the generation; LOCATION_CHANGED if there is none.
  CopyId copy{};
  int64_t first_row = 0;
  int64_t end_row = INT64_MAX;
  bool backwards = false;  // Only a shard can do this.
};

// Each Wanted gets at least one piece, in order. One with a failure is its last.
struct Piece {
  size_t wanted = 0;  // Its position in the request.
  absl::Status failure;
  std::string layout;  // Encoded.
  Chunk chunk;         // May have no rows.
};

using PieceSink = std::function<absl::Status(Piece piece)>;

// Thread-safe. Every step checks each lease inside the transaction that it guards: an outcome of
// STALE_EPOCH means that someone else has the migration, so stop working on it. Unless a step says
// otherwise, OK means that its effect survives power loss. Repeating a step is harmless.
class Store {
 public:
  using Step = absl::StatusOr<BatchResult> (Store::*)(const Batch&, const Progress&);

  virtual ~Store() = default;

  virtual const StoreName& name() const = 0;

  // Changes nothing.
  virtual absl::StatusOr<StoreInfo> Describe(const Binding& binding) = 0;

  // Ties the store to a journal that has no session in it, creating a shard's file or a root's
  // objects as needed. STORE_MISMATCH if the store holds sessions nonetheless.
  virtual absl::StatusOr<StoreInfo> Claim(const std::string& journal_id) = 0;

  // Either side. Shuts out every earlier epoch, and says whether a source has finalized.
  virtual absl::StatusOr<BatchResult> Inspect(const Batch& batch, const Progress& progress) = 0;

  // Source. Records the intent to move. In a root, a write from now on cancels the move.
  virtual absl::StatusOr<BatchResult> Prepare(const Batch& batch, const Progress& progress) = 0;

  // Target. Pulls from the peer whatever it lacks. Not durable until Seal.
  virtual absl::StatusOr<BatchResult> Copy(const Batch& batch, const Progress& progress) = 0;

  // Source. Changes nothing.
  virtual absl::StatusOr<BatchResult> Hash(const Batch& batch, const Progress& progress) = 0;

  // Target. Proves that what it has stored matches the source's hash.
  virtual absl::StatusOr<BatchResult> Seal(const Batch& batch, const Progress& progress) = 0;

  // Source. The point of no return: gives the session up, if it is still what was hashed.
  virtual absl::StatusOr<BatchResult> Finalize(const Batch& batch, const Progress& progress) = 0;

  // Target, once the location names it. A shard checks its copy again; a root lifts its fence.
  virtual absl::StatusOr<BatchResult> Activate(const Batch& batch, const Progress& progress) = 0;

  // Source. A root deletes each row that equals one in the peer's copy. A shard only marks its copy
  // superseded.
  virtual absl::StatusOr<BatchResult> Purge(const Batch& batch, const Progress& progress) = 0;

  // Either side. Undoes its part and refuses the migration for good.
  // PAST_POINT_OF_NO_RETURN from a source that has finalized.
  virtual absl::StatusOr<BatchResult> Abandon(const Batch& batch, const Progress& progress) = 0;

  // Shards only; needs no lease. Reads and hashes each source copy.
  virtual absl::StatusOr<BatchResult> Verify(const Batch& batch, const Progress& progress) = 0;

  // Serves a peer. No lock or snapshot is held while `sink` runs.
  virtual absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) = 0;
};

}  // namespace coldshard

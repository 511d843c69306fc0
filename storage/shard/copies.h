// A shard's copies: a manifest each, and its chunks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/sql/database.h"
#include "storage/store.h"

namespace coldshard {

// The numbers are part of the stored format.
//
//   copying -> sealed -> live -> released -> superseded
//       \________/                  ^ its migration's point of no return
//    dropped by Abandon
enum class CopyState {
  kCopying = 0,     // Incomplete. Never served.
  kSealed = 1,      // Verified, but its source may not have let go.
  kLive = 2,        // The session's home.
  kReleased = 3,    // A restore or rehome has finalized. Still served until that is published.
  kSuperseded = 4,  // The session lives elsewhere.
};

struct Manifest {
  CopyId id{};
  SessionKey key;
  Generation generation{};
  std::string layout;  // Encoded.
  CopyState state = CopyState::kCopying;
  CopyStats stats;           // While copying: only the rows and stored bytes so far.
  MigrationId leaving_by{};  // The restore or rehome that has prepared it, or 0.
  Tuple table_rows;          // Once sealed: how many rows each table of the layout has.
};

// A view of those tables, for use inside one transaction.
class Copies {
 public:
  explicit Copies(Database& db) : db_(db) {}

  absl::StatusOr<std::optional<Manifest>> Find(CopyId id);

  // The newest sealed copy of `generation`. LOCATION_CHANGED if there is none.
  absl::StatusOr<CopyId> FindGeneration(Generation generation);

  // DAMAGED unless it is here, sealed, and a copy of this generation of this session.
  absl::StatusOr<Manifest> FindSealed(CopyId id, const SessionKey& key, Generation generation);

  // Adds the next chunk of `move`'s target copy, which it starts if need be.
  absl::Status Append(const Move& move, const std::string& layout, const Chunk& chunk);

  // The first few chunks, in the order wanted, that hold any row in [first_row, end_row).
  absl::StatusOr<std::vector<Chunk>> ReadChunks(CopyId id, int64_t first_row, int64_t end_row,
                                                bool backwards);

  absl::Status Seal(CopyId id, const CopyStats& stats, const Tuple& table_rows);
  absl::Status SetState(CopyId id, CopyState state);
  absl::Status SetLeavingBy(CopyId id, MigrationId migration);
  absl::Status Supersede(CopyId id, int64_t now_ms);

  // Deletes a bounded part of a copy: its search entries first, its manifest last. True once
  // nothing is left.
  absl::StatusOr<bool> DropSome(CopyId id);

 private:
  Database& db_;
};

}  // namespace coldshard

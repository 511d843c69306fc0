// What the root records about each session that is leaving it, has left, or is coming back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/codec/tuple.h"
#include "storage/ids.h"
#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// The numbers are part of the stored format. A session with no marker lives in the root.
//
//   leaving --Finalize--> archived --Copy--> returning --Activate--> (no marker)
//      |                      ^------Abandon-----/
//   changed
enum class MarkerState {
  kLeaving = 0,    // A write succeeds, and makes it kChanged.
  kChanged = 1,    // Can only be abandoned.
  kArchived = 2,   // Writes are refused from here on.
  kReturning = 3,  // Still served from its copy.
};

struct Marker {
  Generation generation{};
  SessionKey key;  // As it was when the session left, which is how the journal and shards know it.
  MarkerState state = MarkerState::kLeaving;
  int64_t schema_version = 0;  // When it was prepared.

  // From Finalize on.
  std::string hash;
  int64_t rows = 0;
  // The copy's first this many rows are also in the root. A purge lowers it, deleting from the
  // end and so children first; a restore raises it.
  int64_t rows_in_root = 0;
  Tuple table_rows;  // For each table in the copy: today's name, then its number of rows.
  bool restricts_anchor = false;

  // While returning: the last rowid given in the table being restored, or 0.
  int64_t last_rowid = 0;
  // A cascade from the anchor has taken some of the rows that `rows_in_root` counts. They are
  // wanted again if the anchor comes back.
  bool cascaded = false;
  // Its anchor was deleted, and SQLite has given the id to a new session. No key finds it any more.
  bool disowned = false;
  bool anchor_deleted = false;  // Our trigger saw it go, and has not seen it come back.

  // The rows of `table` in the copy: [first, end).
  std::pair<int64_t, int64_t> RowsOf(std::string_view table) const;

  bool HasTable(std::string_view table) const;

  // From this row on, the copy is the only place that has the session's rows.
  int64_t first_row_to_read() const { return cascaded ? 0 : rows_in_root; }

  bool has_left() const { return state >= MarkerState::kArchived; }
};

// A view of `coldshard_sessions` and its satellites, for use inside one transaction.
class Markers {
 public:
  Markers(Database& db, const RootSchema& schema);

  // Both find nothing in a root that has not been claimed.
  absl::StatusOr<std::optional<Marker>> Find(Generation generation);
  absl::StatusOr<std::optional<Marker>> Find(const SessionKey& key);

  // In order of generation.
  absl::StatusOr<std::vector<Marker>> List(Generation after, int64_t limit);

  absl::Status Insert(const Marker& marker);
  // Writes every field but the key, the schema version and `anchor_deleted`.
  absl::Status Update(const Marker& marker);
  absl::Status Remove(Generation generation);

  // Whether the application has deleted the session, by a cascade from its anchor.
  absl::StatusOr<bool> IsDeleted(const Marker& marker);
  // Whether a fence has been missing at some time since this generation left.
  absl::StatusOr<bool> WasUnfenced(Generation generation);
  // Whether a cascade took rows that `rows_in_root` counts, and then the anchor came back.
  absl::StatusOr<bool> LacksCountedRows(const Marker& marker);
  absl::StatusOr<bool> HasAnchor(const SessionKey& key);
  absl::StatusOr<int64_t> CountAnchorless();

  // A row of a copy is *void* if the purge found it changed or gone: what the root has, or lacks,
  // is then the truth. Reads and restores pass over it. One flag for each row from `first_row` on.
  absl::StatusOr<std::vector<bool>> Voids(Generation generation, int64_t first_row, size_t rows);
  // None of the flagged rows may be void already. Those `left_out` by a restore that is then
  // unwound count again after ForgetLeftOut.
  absl::Status AddVoids(Generation generation, int64_t first_row, const std::vector<bool>& flags,
                        bool left_out = false);
  absl::Status ForgetLeftOut(const Marker& marker);

  // Changes whenever rows may have been given other rowids without the application writing them.
  absl::StatusOr<Tuple> RowidEra();
  absl::Status NoteRenumbering();

  // Deletes up to `room` rows that a removed marker left in the satellites, and takes their number
  // from `room`. If any room is left, so is no row.
  absl::Status ForgetSome(Generation generation, int64_t& room);

  // The next that has a marker, or a row in the satellites. 0 if there is none.
  absl::StatusOr<Generation> NextGeneration(Generation after);

 private:
  Marker Read(const Row& row) const;
  // Each table, with what follows the generation in its key.
  std::vector<std::pair<std::string, std::string>> Satellites() const;

  Database& db_;
  const RootSchema& schema_;
  std::string select_;
  // Every write and every search hit runs these.
  std::string select_by_key_;
  std::string select_anchor_;
};

}  // namespace coldshard

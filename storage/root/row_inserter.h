// Inserts the rows of one table of a copy, and settles clashes with rows that are newer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/root/markers.h"
#include "storage/root/projection.h"
#include "storage/store.h"

namespace coldshard {

// For use inside one transaction.
class RowInserter {
 public:
  enum class Fate {
    kInserted,
    kAlreadyThere,  // The root has the very same row under the same key.
    kLeftOut,       // By ConflictPolicy::kKeepRoot.
    kAltered,       // Inserted, but by that policy with NULL for a foreign key.
  };

  // What `db` is. An export has only the anchor and the moved tables.
  enum class Target { kRoot, kExport };

  RowInserter(Database& db, Target target, const RootSchema& schema, const MovedTable& table,
              const TableLayout& sealed);

  // `content` and `side` are a row of the copy. Reads and advances `marker.last_rowid`.
  // RESTORE_CONFLICT or SCHEMA_MISMATCH if it cannot go in; the transaction must then roll back.
  absl::StatusOr<Fate> Insert(std::string_view content, std::string_view side,
                              ConflictPolicy policy, Marker& marker);

  bool has_renumbered() const { return has_renumbered_; }

  // Of the row just inserted.
  const std::string& row_key() const { return row_key_; }

 private:
  // An outward key, as it applies to this copy's rows.
  struct Outward {
    const OutwardKey* key;
    std::vector<size_t> columns;
    size_t side_column;  // Past the last if the copy has none for it.
    std::string select_named;
  };

  // What becomes of the row at hand, if it is inserted at all.
  absl::StatusOr<Fate> FollowOutwardKeys(std::string_view side, ConflictPolicy policy);
  absl::Status FollowRenumberedParent(const Marker& marker);
  absl::StatusOr<bool> HasOwnParent(const Marker& marker);
  absl::StatusOr<Fate> Place(std::optional<int64_t> rowid, ConflictPolicy policy, Marker& marker);
  absl::StatusOr<bool> TryInsert(std::optional<int64_t> rowid);
  absl::StatusOr<bool> IsStored(const std::string& select, const std::vector<Value>& key);
  absl::Status Renumber(const Marker& marker);
  absl::Status Conflict(std::string_view what, std::string_view remedy) const;

  Database& db_;
  const RootSchema& schema_;
  const MovedTable& table_;
  const TableLayout& sealed_;
  const Projection projection_;
  const bool hidden_rowid_;

  std::vector<size_t> primary_key_;
  std::vector<size_t> owner_columns_;
  std::vector<Outward> outward_;
  std::string insert_;
  std::string by_row_key_;
  std::string by_primary_key_;
  std::string select_own_parent_;

  std::vector<Value> row_;  // The row at hand, under today's columns.
  bool has_renumbered_ = false;
  std::string row_key_;
  std::string clash_;  // What SQLite said of the last insert that it refused.
};

}  // namespace coldshard

#include "storage/root/purge.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/root/full_text_upkeep.h"
#include "storage/root/key_set.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// One table's part of one transaction.
class TablePurge {
 public:
  TablePurge(RootConnection& root, const MovedTable& table)
      : db_(root.db()),
        table_(table),
        layout_(root.schema().layout[table.position]),
        keys_(db_, table) {
    // A row that equals the copy's has the session's key, unless it gets that from a parent.
    std::string may_go = table.parent == nullptr ? "1" : IsOwned(table);
    for (const Reference& reference : root.schema().references) {
      may_go += reference.to == &table ? " AND NOT " + IsReferencedFromOutside(reference) : "";
    }
    for (const MovedTable* child : table.children) {
      may_go += fmt::format(" AND NOT EXISTS (SELECT 1 FROM {} WHERE {})",
                            SeekingTable(child->owner, "c"), NamesRow(child->owner, "c", "t"));
    }
    const auto select = [&](const std::vector<IndexColumn>& key) {
      return fmt::format("SELECT {}, {}, {} FROM {} t WHERE {}",
                         ColumnList("t", table.info->columns), may_go,
                         ColumnList("t", table.row_key), InMain(table.info->name),
                         EqualsParameters("t", key, root.schema().key.size() + 1));
    };
    if (layout_.has_rowid()) {
      by_rowid_ = select(table.row_key);
    }
    if (const std::vector<IndexColumn> key = PrimaryKeyOf(*table.info); !key.empty()) {
      by_primary_key_ = select(key);
      primary_key_ = PositionsOf(*table.info, key);
    }
  }

  absl::Status Start() { return keys_.Clear(); }

  // Whether the copy's rows can be compared with today's. If not, today's may hold more.
  bool Fits(const Slice& slice) const { return slice.layout().columns == layout_.columns; }

  // If the root has this row of the copy and it may go, marks it for deletion.
  absl::StatusOr<bool> Prove(const SessionKey& key, const Slice& slice, size_t row) {
    bool proven = false;
    const auto compare = [&](const Row& found) {
      const auto columns = static_cast<int>(layout_.columns.size());
      ByteReader sealed(slice.content(row));
      for (int i = 0; i < columns; ++i) {
        if (found[i] != ReadValue(sealed)) {
          return absl::OkStatus();
        }
      }
      if (found.Int(columns) == 0) {
        return absl::OkStatus();
      }
      row_key_.clear();
      found.Encode(columns + 1, static_cast<int>(table_.row_key.size()), row_key_);
      // Each row of the copy accounts for one row of the root, even among duplicates.
      ASSIGN_OR_RETURN(proven, keys_.Add(row_key_));
      return absl::OkStatus();
    };
    if (!by_rowid_.empty() && slice.layout().has_rowid()) {
      ByteReader side(slice.side(row));
      RETURN_IF_ERROR(db_.Sql(by_rowid_, Spread(key), ReadValue(side)).Each(compare));
    }
    // Rowids change in a VACUUM or a rebuild, and in a restore that finds them taken.
    if (!proven && !by_primary_key_.empty()) {
      RETURN_IF_ERROR(
          db_.Sql(by_primary_key_, Spread(key), Pick(DecodeTuple(slice.content(row)), primary_key_))
              .Each(compare));
    }
    proven_ += proven ? 1 : 0;
    return proven;
  }

  absl::Status DeleteProven() {
    if (proven_ == 0) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(RemoveFromIndexes(db_, table_, keys_));
    ASSIGN_OR_RETURN(const int64_t deleted,
                     db_.Sql(fmt::format("DELETE FROM {} AS t WHERE {}", InMain(table_.info->name),
                                         keys_.Contains("t")))
                         .Changes());
    if (deleted != proven_) {
      return Error(Reason::kUnsafeSchema,
                   fmt::format("deleting {} rows of {} deleted {}, so it was undone", proven_,
                               Printable(table_.info->name), deleted),
                   "take the trigger that interferes out of `fire_triggers`");
    }
    return absl::OkStatus();
  }

 private:
  Database& db_;
  const MovedTable& table_;
  const TableLayout& layout_;
  KeySet keys_;
  std::string by_rowid_;
  std::string by_primary_key_;
  std::vector<size_t> primary_key_;
  std::string row_key_;
  int64_t proven_ = 0;
};

// `purge` is null if the slice's table no longer moves.
absl::Status ProveSlice(RootConnection& root, const Marker& marker, const Slice& slice,
                        TablePurge* purge) {
  ASSIGN_OR_RETURN(const std::vector<bool> was_void,
                   root.markers().Voids(marker.generation, slice.first_row, slice.size));
  const bool comparable = purge != nullptr && purge->Fits(slice);
  std::vector<bool> now_void(slice.size);
  for (size_t row = 0; row < slice.size; ++row) {
    if (!was_void[row]) {
      ASSIGN_OR_RETURN(const bool proven,
                       comparable ? purge->Prove(marker.key, slice, row) : false);
      now_void[row] = !proven && !marker.cascaded;
    }
  }
  return root.markers().AddVoids(marker.generation, slice.first_row, now_void);
}

absl::Status PurgeSlices(RootConnection& root, std::span<const Slice> slices,
                         std::vector<Marker>& markers) {
  const RootSchema& schema = root.schema();
  const auto prove_all = [&](const MovedTable* table, TablePurge* purge) {
    for (const Slice& slice : slices) {
      if (schema.FindTable(slice.layout().name) == table) {
        RETURN_IF_ERROR(ProveSlice(root, markers[slice.move], slice, purge));
      }
    }
    return absl::OkStatus();
  };
  for (auto table = schema.tables.rbegin(); table != schema.tables.rend(); ++table) {
    TablePurge purge(root, *table);
    RETURN_IF_ERROR(purge.Start());
    RETURN_IF_ERROR(prove_all(&*table, &purge));
    RETURN_IF_ERROR(purge.DeleteProven());
  }
  return prove_all(nullptr, nullptr);
}

}  // namespace

absl::Status PurgeRows(RootFile& file, const Batch& batch, Walk walk, Outcomes& outcomes,
                       const Progress& progress) {
  return WalkCopies(file, batch, walk, outcomes, progress, PurgeSlices);
}

}  // namespace coldshard

#include "storage/root/purge.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "storage/root/full_text_upkeep.h"
#include "storage/root/key_set.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// Starting a statement costs more than finding a row. Parameters left over are NULL, and find none.
constexpr size_t kRowsPerLookup = 32;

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
      const size_t first = root.schema().key.size() + 1;
      const std::string wanted = JoinIndexed(kRowsPerLookup, ",", [&](size_t row) {
        return fmt::format("({},{})", row, Parameters(first + row * key.size(), key.size()));
      });
      const std::string match = JoinIndexed(key.size(), " AND ", [&](size_t i) {
        return fmt::format("{} = +w.column{} COLLATE {}", Qualified("t", key[i].name), i + 2,
                           Quote(key[i].collation));
      });
      return fmt::format("SELECT {}, {}, w.column1, {} FROM (VALUES {}) w CROSS JOIN {} t ON {}",
                         ColumnList("t", table.info->columns), may_go,
                         ColumnList("t", table.row_key), wanted, InMain(table.info->name), match);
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

  // Marks for deletion each of `rows` that the root has and may lose. Leaves the others in `rows`.
  absl::Status Prove(const SessionKey& key, const Slice& slice, std::vector<size_t>& rows) {
    if (slice.layout().columns != layout_.columns) {
      return absl::OkStatus();  // Today's rows may hold more than the copy does.
    }
    if (!by_rowid_.empty() && slice.layout().has_rowid()) {
      RETURN_IF_ERROR(Prove(by_rowid_, key, slice, rows, [&](size_t row, std::string& lookup) {
        ByteReader side(slice.side(row));
        PutValue(ReadValue(side), lookup);
      }));
    }
    // Rowids change in a VACUUM or a rebuild, and in a restore that finds them taken.
    return by_primary_key_.empty()
               ? absl::OkStatus()
               : Prove(by_primary_key_, key, slice, rows, [&](size_t row, std::string& lookup) {
                   lookup += Tuple(Pick(DecodeTuple(slice.content(row)), primary_key_)).bytes();
                 });
  }

  absl::Status EndProof() { return keys_.Flush(); }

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
  absl::Status Prove(const std::string& select, const SessionKey& key, const Slice& slice,
                     std::vector<size_t>& rows,
                     absl::FunctionRef<void(size_t row, std::string& lookup)> add_lookup) {
    constexpr size_t kProven = SIZE_MAX;
    const auto columns = static_cast<int>(layout_.columns.size());
    std::string lookup;
    for (size_t first = 0; first < rows.size(); first += kRowsPerLookup) {
      lookup.clear();
      for (size_t i = first; i < std::min(first + kRowsPerLookup, rows.size()); ++i) {
        add_lookup(rows[i], lookup);
      }
      RETURN_IF_ERROR(db_.Sql(select, Spread(key), Spread(lookup)).Each([&](const Row& found) {
        size_t& row = rows[first + found.Int(columns + 1)];
        if (row == kProven || found.Int(columns) == 0 || !Equals(found, slice.content(row))) {
          return absl::OkStatus();
        }
        row = kProven;
        ++proven_;
        row_key_.clear();
        found.Encode(columns + 2, static_cast<int>(table_.row_key.size()), row_key_);
        return keys_.Add(row_key_);
      }));
    }
    std::erase(rows, kProven);
    return absl::OkStatus();
  }

  static bool Equals(const Row& found, std::string_view sealed) {
    ByteReader in(sealed);
    for (int column = 0; !in.empty(); ++column) {
      if (found[column] != ReadValue(in)) {
        return false;
      }
    }
    return true;
  }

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
  std::vector<size_t> rows;
  for (size_t row = 0; row < slice.size; ++row) {
    if (!was_void[row]) {
      rows.push_back(row);
    }
  }
  if (purge != nullptr && !marker.disowned) {
    RETURN_IF_ERROR(purge->Prove(marker.key, slice, rows));
  }
  std::vector<bool> now_void(slice.size);
  for (const size_t row : rows) {
    now_void[row] = !marker.cascaded;
  }
  return root.markers().AddVoids(marker.generation, slice.first_row, now_void);
}

absl::Status PurgeSlices(RootFile& file, RootConnection& root, std::span<const Slice> slices,
                         std::vector<Marker>& markers) {
  const RootSchema& schema = root.schema();
  std::deque<TablePurge> purges;
  const auto prove = [&](const MovedTable* table) {
    TablePurge* const purge = table == nullptr ? nullptr : &purges[table->position];
    for (const Slice& slice : slices) {
      if (schema.FindTable(slice.layout().name) == table) {
        RETURN_IF_ERROR(ProveSlice(root, markers[slice.move], slice, purge));
      }
    }
    return purge == nullptr ? absl::OkStatus() : purge->EndProof();
  };
  // A parent may go only once its children have. Other proofs need not wait for the lock, unless a
  // trigger of the application's could come to refer to a row between its proof and deletion.
  const auto stands_alone = [&](const MovedTable& table) {
    return table.children.empty() && file.spec().fire_triggers.empty();
  };
  for (const MovedTable& table : schema.tables) {
    RETURN_IF_ERROR(purges.emplace_back(root, table).Start());
    RETURN_IF_ERROR(stands_alone(table) ? prove(&table) : absl::OkStatus());
  }
  file.AwaitTurn();
  for (auto table = schema.tables.rbegin(); table != schema.tables.rend(); ++table) {
    RETURN_IF_ERROR(stands_alone(*table) ? absl::OkStatus() : prove(&*table));
    RETURN_IF_ERROR(purges[table->position].DeleteProven());
  }
  return prove(nullptr);
}

}  // namespace

absl::Status PurgeRows(RootFile& file, const Batch& batch, Walk walk, Outcomes& outcomes,
                       const Progress& progress) {
  return WalkCopies(
      file, batch, walk, outcomes, progress,
      [&](RootConnection& root, std::span<const Slice> slices, std::vector<Marker>& markers) {
        return PurgeSlices(file, root, slices, markers);
      });
}

}  // namespace coldshard

#include "storage/root/restore.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "storage/root/full_text_plan.h"
#include "storage/root/full_text_upkeep.h"
#include "storage/root/row_inserter.h"

namespace coldshard {
namespace {

// One table's part of one transaction.
class TableRestore {
 public:
  TableRestore(RootConnection& root, const MovedTable& table)
      : root_(root),
        table_(table),
        to_index_(table.full_text.size()),
        skipping_(table.full_text.size()) {}

  absl::Status Insert(const Slice& slice, ConflictPolicy policy, Marker& marker) {
    const TableLayout& sealed = slice.layout();
    RowInserter& inserter = inserters_
                                .try_emplace(&sealed, root_.db(), RowInserter::Target::kRoot,
                                             root_.schema(), table_, sealed)
                                .first->second;
    ASSIGN_OR_RETURN(const std::vector<bool> was_void,
                     root_.markers().Voids(marker.generation, slice.first_row, slice.size));
    if (slice.first_row == marker.RowsOf(table_.info->name).first) {
      marker.last_rowid = 0;
    }
    const std::vector<size_t> flags = FindUnindexedFlags(sealed);
    std::vector<bool> now_void(slice.size);
    std::vector<bool> altered(slice.size);
    for (size_t row = 0; row < slice.size; ++row) {
      if (was_void[row]) {
        continue;
      }
      RETURN_IF_ERROR(SkipAsBefore(flags, slice.side(row)));
      ASSIGN_OR_RETURN(const RowInserter::Fate fate,
                       inserter.Insert(slice.content(row), slice.side(row), policy, marker));
      now_void[row] = fate == RowInserter::Fate::kLeftOut;
      altered[row] = fate == RowInserter::Fate::kAltered;
      const bool inserted = fate == RowInserter::Fate::kInserted || altered[row];
      for (size_t i = 0; inserted && i < to_index_.size(); ++i) {
        if (!skipping_[i] && !table_.full_text[i].triggered_on_insert) {
          to_index_[i].push_back(inserter.row_key());
        }
      }
    }
    // The root is the truth for these from now on, even if the restore is unwound.
    RETURN_IF_ERROR(root_.markers().AddVoids(marker.generation, slice.first_row, altered));
    return root_.markers().AddVoids(marker.generation, slice.first_row, now_void,
                                    /*left_out=*/true);
  }

  absl::Status Finish() {
    if (std::ranges::any_of(inserters_,
                            [](const auto& each) { return each.second.has_renumbered(); })) {
      RETURN_IF_ERROR(root_.markers().NoteRenumbering());
    }
    KeySet keys(root_.db(), table_);
    for (size_t i = 0; i < to_index_.size(); ++i) {
      RETURN_IF_ERROR(SetSkipping(i, false));
      RETURN_IF_ERROR(keys.Clear());
      for (const std::string& key : to_index_[i]) {
        RETURN_IF_ERROR(keys.Add(key));
      }
      RETURN_IF_ERROR(keys.Flush());
      RETURN_IF_ERROR(AddToIndex(root_.db(), table_, table_.full_text[i], keys));
    }
    return absl::OkStatus();
  }

 private:
  // For each full-text index: its side column, or past the last if the copy is older than it.
  std::vector<size_t> FindUnindexedFlags(const TableLayout& sealed) const {
    std::vector<size_t> flags;
    for (const FullTextIndex& index : table_.full_text) {
      flags.push_back(
          std::ranges::find(sealed.side_columns, std::string(kUnindexedSidePrefix) + index.name) -
          sealed.side_columns.begin());
    }
    return flags;
  }

  // A row that the application had left out of an index stays out of it.
  absl::Status SkipAsBefore(const std::vector<size_t>& flags, std::string_view side) {
    const std::vector<Value> values = DecodeTuple(flags.empty() ? "" : side);
    for (size_t i = 0; i < flags.size(); ++i) {
      RETURN_IF_ERROR(SetSkipping(i, flags[i] < values.size() && values[flags[i]].integer != 0));
    }
    return absl::OkStatus();
  }

  absl::Status SetSkipping(size_t index, bool skipping) {
    if (skipping_[index] == skipping) {
      return absl::OkStatus();
    }
    skipping_[index] = skipping;
    return root_.db()
        .Sql(skipping ? fmt::format("INSERT INTO {} VALUES (?)", kSkipIndexTable)
                      : fmt::format("DELETE FROM {} WHERE name = ?", kSkipIndexTable),
             table_.full_text[index].name)
        .Run();
  }

  RootConnection& root_;
  const MovedTable& table_;
  std::map<const TableLayout*, RowInserter> inserters_;
  // By full-text index.
  std::vector<std::vector<std::string>> to_index_;
  std::vector<bool> skipping_;
};

}  // namespace

absl::Status RestoreRows(RootFile& file, const Batch& batch, Outcomes& outcomes,
                         const Progress& progress) {
  const auto apply = [&](RootConnection& root, std::span<const Slice> slices,
                         std::vector<Marker>& markers) {
    std::deque<TableRestore> tables;
    for (const MovedTable& table : root.schema().tables) {
      tables.emplace_back(root, table);
    }
    const auto restore = [&](const Slice& slice) {
      // A session that the application has deleted comes back as what it would have been: nothing.
      ASSIGN_OR_RETURN(const bool deleted, root.markers().IsDeleted(markers[slice.move]));
      if (deleted && !markers[slice.move].anchor_deleted && !markers[slice.move].disowned &&
          batch.moves[slice.move].on_conflict != ConflictPolicy::kKeepRoot) {
        return Error(Reason::kRestoreConflict,
                     "its anchor is missing, and coldshard did not see it deleted",
                     "put the anchor back; or, to let its rows go, run `coldshard restore --all "
                     "--on-conflict keep-root`");
      }
      if (deleted) {
        markers[slice.move].cascaded = true;
        return absl::OkStatus();
      }
      ASSIGN_OR_RETURN(const MovedTable* table, FindTodaysTable(root.schema(), slice.layout()));
      return tables[table->position].Insert(slice, batch.moves[slice.move].on_conflict,
                                            markers[slice.move]);
    };
    for (const Slice& slice : slices) {
      if (outcomes.ok(slice.move)) {
        const absl::Status status = restore(slice);
        RETURN_IF_ERROR(root.db().in_transaction() ? outcomes.Record(slice.move, status) : status);
      }
    }
    for (TableRestore& table : tables) {
      RETURN_IF_ERROR(table.Finish());
    }
    return absl::OkStatus();
  };
  return WalkCopies(file, batch, Walk::kRestore, outcomes, progress, apply);
}

}  // namespace coldshard

#include "storage/root/upkeep.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "storage/root/reserve.h"
#include "storage/root/root_objects.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// How long one Tidy goes on giving pages back.
constexpr absl::Duration kVacuumTime = absl::Seconds(20);

// For the forecast. A laptop's disk does better; a network disk may not.
constexpr int64_t kVacuumBytesPerSecond = 100 * kMiB;

struct LowSequence {
  std::string table;
  int64_t highest_id = 0;
};

// A table rebuild resets the table's sequence to the highest id that is still in the root.
absl::StatusOr<std::vector<LowSequence>> FindLowSequences(RootConnection& root) {
  std::vector<LowSequence> low;
  for (const MovedTable& table : root.schema().tables) {
    if (table.info->autoincrement) {
      RETURN_IF_ERROR(
          root.db()
              .Sql(R"(SELECT highest_id FROM coldshard_ids WHERE table_name = ?1 AND highest_id >
                        (SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?1)
                      ORDER BY highest_id DESC LIMIT 1)",
                   table.info->name)
              .Each([&](const Row& row) {
                low.push_back({table.info->name, row.Int(0)});
              }));
    }
  }
  return low;
}

absl::Status RaiseSequences(RootConnection& root) {
  ASSIGN_OR_RETURN(const std::vector<LowSequence> low, FindLowSequences(root));
  for (const auto& [table, highest_id] : low) {
    RETURN_IF_ERROR(root.db().Sql("DELETE FROM sqlite_sequence WHERE name = ?", table).Run());
    RETURN_IF_ERROR(
        root.db().Sql("INSERT INTO sqlite_sequence VALUES (?, ?)", table, highest_id).Run());
  }
  return absl::OkStatus();
}

// 0 unless the root is in incremental auto-vacuum mode, the one that allows it in steps.
absl::StatusOr<int64_t> CountReturnablePages(Database& db) {
  constexpr int64_t kIncremental = 2;
  ASSIGN_OR_RETURN(const int64_t mode, db.Sql("PRAGMA main.auto_vacuum").Int());
  return mode == kIncremental ? db.Sql("PRAGMA main.freelist_count").Int() : 0;
}

// VACUUM may renumber the rows of a table that has no INTEGER PRIMARY KEY, which would part them
// from their entries in a full-text table. It keeps them in a table that has an index.
absl::Status PinRowids(RootConnection& root) {
  for (const TableInfo& table : root.schema().catalog.tables) {
    if (!table.is_virtual && !table.is_shadow && !table.without_rowid && !table.has_integer_key &&
        table.indexes.empty()) {
      RETURN_IF_ERROR(root.db().Script(fmt::format(
          "CREATE INDEX IF NOT EXISTS main.{} ON {}({}) WHERE 0",
          Quote("coldshard_pin_" + table.name), Quote(table.name), Quote(table.columns[0].name))));
    }
  }
  return absl::OkStatus();
}

absl::Status UnpinRowids(Database& db) {
  ASSIGN_OR_RETURN(const std::vector<std::string> pins,
                   db.Sql("SELECT name FROM main.sqlite_schema WHERE name GLOB 'coldshard_pin_*'")
                       .All(FirstString));
  for (const std::string& pin : pins) {
    RETURN_IF_ERROR(db.Script("DROP INDEX main." + Quote(pin)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Space> Measure(RootFile& file, const Binding& binding) {
  return file.Get(binding, [](RootConnection& root) { return root.db().MeasureSpace(); });
}

absl::Status TidyClaimedRoot(RootFile& file, const Binding& binding) {
  // Looks first, so that an idle sweep never takes the write lock.
  bool needs_repair = true;
  int64_t pages = 0;
  RETURN_IF_ERROR(file.Read(binding, [&](RootConnection& root) {
    if (root.objects_intact()) {
      ASSIGN_OR_RETURN(const std::vector<LowSequence> low, FindLowSequences(root));
      needs_repair = !low.empty();
    }
    ASSIGN_OR_RETURN(pages, CountReturnablePages(root.db()));
    return absl::OkStatus();
  }));
  if (needs_repair) {
    RETURN_IF_ERROR(file.Write(binding, Durability::kPowerLoss, RaiseSequences));
  }
  for (const absl::Time end = absl::Now() + kVacuumTime; pages > 0 && absl::Now() < end;) {
    const int64_t step = std::min(pages, file.BatchWeight());
    RETURN_IF_ERROR(file.WriteBatch(binding, step, [&](RootConnection& root) {
      return root.db().Script(fmt::format("PRAGMA main.incremental_vacuum({})", step));
    }));
    pages -= step;
  }
  return file.ShrinkLog();
}

}  // namespace

absl::Status TidyRoot(RootFile& file, const Binding& binding) {
  RETURN_IF_ERROR(binding.store_id.empty() ? absl::OkStatus() : TidyClaimedRoot(file, binding));
  ASSIGN_OR_RETURN(const Space space, Measure(file, binding));
  HoldReserve(file.spec().root, space, file.options().reserve_bytes);
  return absl::OkStatus();
}

absl::StatusOr<Compaction> CompactRoot(RootFile& file, const Binding& binding, bool dry_run) {
  Compaction compaction;
  ASSIGN_OR_RETURN(compaction.before, Measure(file, binding));
  const Space& before = compaction.before;
  // The live pages are written to a temporary file, and from there through the log or journal.
  compaction.spare_disk_needed_bytes = 2 * before.live_bytes;
  compaction.forecast_pause = absl::Seconds(1) * before.live_bytes / kVacuumBytesPerSecond;
  if (dry_run) {
    return compaction;
  }
  if (before.disk_free_bytes < compaction.spare_disk_needed_bytes) {
    return Error(
        Reason::kDiskFull,
        fmt::format("compacting needs {} spare bytes on the disk that holds {}, which has {}",
                    compaction.spare_disk_needed_bytes, Printable(file.spec().root.native()),
                    before.disk_free_bytes),
        "free some space there, or archive more first");
  }
  RETURN_IF_ERROR(file.Exclusively([&](RootConnection& root) {
    Database& db = root.db();
    RETURN_IF_ERROR(db.Write(Durability::kPowerLoss, [&] { return PinRowids(root); }));
    absl::Status status = db.Script("VACUUM main");
    status.Update(db.Write(Durability::kPowerLoss, [&] { return UnpinRowids(db); }));
    return status;
  }));
  RETURN_IF_ERROR(file.ShrinkLog());
  ASSIGN_OR_RETURN(compaction.after, Measure(file, binding));
  return compaction;
}

absl::Status DetachRoot(RootFile& file, const Binding& binding) {
  RETURN_IF_ERROR(file.Write(binding, Durability::kPowerLoss, [](RootConnection& root) {
    ASSIGN_OR_RETURN(const std::vector<Marker> markers, root.markers().List(Generation{}, 1));
    if (!markers.empty()) {
      return Error(Reason::kStillArchived,
                   fmt::format("session {} is archived or moving", markers[0].key.ToString()),
                   "coldshard restore --all");
    }
    return DropObjects(root.db(), root.schema());
  }));
  ReleaseReserve(file.spec().root);
  return absl::OkStatus();
}

}  // namespace coldshard

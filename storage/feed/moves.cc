#include "storage/feed/moves.h"

#include <fmt/core.h>

#include <utility>

#include "storage/feed/compaction.h"
#include "storage/feed/sealed_table.h"
#include "storage/feed/state.h"
#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"

namespace coldshard {
namespace {

// One slice, once the move has been applied to it.
class SliceFollower {
 public:
  SliceFollower(FeedWriter& feed, SealedTable& table, const Slice& slice, const Marker& marker,
                FeedCopy& copy)
      : feed_(feed),
        table_(table),
        kind_(table.kind()),
        slice_(slice),
        marker_(marker),
        copy_(copy) {}

  absl::Status Purged() {
    ASSIGN_OR_RETURN(const std::vector<bool> voids, Voids());
    for (size_t row = 0; row < slice_.size; ++row) {
      RETURN_IF_ERROR(voids[row] ? absl::OkStatus() : Purged(row));
    }
    return absl::OkStatus();
  }

  absl::Status Restored(const std::vector<bool>& was_void) {
    ASSIGN_OR_RETURN(const std::vector<bool> voids, Voids());
    ASSIGN_OR_RETURN(const bool deleted, feed_.root().markers().IsDeleted(marker_));
    ASSIGN_OR_RETURN(
        const bool renumbered,
        feed_.db()
            .Sql("SELECT 1 FROM coldshard_renumbered WHERE generation = ?", marker_.generation)
            .Exists());
    if (deleted && !copy_.hidden) {
      copy_.hidden = true;
      copy_.state = FeedCopyState::kInDoubt;
    }
    for (size_t row = 0; row < slice_.size; ++row) {
      if (!was_void[row] && (!deleted || NumberOf(row) >= copy_.buried_rows)) {
        RETURN_IF_ERROR(Restored(row, /*left_out=*/voids[row], renumbered));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<bool>> Voids() const {
    return feed_.root().markers().Voids(marker_.generation, slice_.first_row, slice_.size);
  }

  int64_t NumberOf(size_t row) const { return slice_.first_row + static_cast<int64_t>(row); }

  int64_t RevisionOf(size_t row) const {
    return table_.RevisionOf(copy_, NumberOf(row), slice_.side(row));
  }

  absl::Status Purged(size_t row) {
    ASSIGN_OR_RETURN(const std::string key, table_.KeyOf(slice_.content(row)));
    // After a cascade, the purge leaves a row that has changed without making it void.
    ASSIGN_OR_RETURN(const bool stayed, marker_.cascaded ? feed_.IsLive(kind_, key) : false);
    if (stayed) {
      return absl::OkStatus();
    }
    if (copy_.hidden) {
      return feed_.Touch(kind_, key);
    }
    ASSIGN_OR_RETURN(const int64_t revision, feed_.Release(kind_, key));
    // A consumer between the two revisions has had neither, unless the copy's is the later.
    if (revision > RevisionOf(row) || (revision == 0 && !marker_.cascaded)) {
      copy_.stale = true;
      copy_.state = FeedCopyState::kInDoubt;
    }
    return absl::OkStatus();
  }

  absl::Status Restored(size_t row, bool left_out, bool renumbered) {
    ASSIGN_OR_RETURN(const std::string key, table_.KeyOf(slice_.content(row)));
    ASSIGN_OR_RETURN(const std::optional<Tuple> new_key,
                     renumbered ? FollowRenumbering(row, key) : std::nullopt);
    if (new_key && new_key->bytes() != key) {
      RETURN_IF_ERROR(feed_.Touch(kind_, new_key->bytes()));
    }
    const int64_t revision = RevisionOf(row);
    return left_out || new_key || revision == 0 || copy_.stale || copy_.hidden
               ? feed_.Touch(kind_, key)
               : feed_.Readmit(kind_, key, table_.RowidOf(slice_.side(row)), revision);
  }

  // The row's key now, if the restore gave it or its parent a new id.
  absl::StatusOr<std::optional<Tuple>> FollowRenumbering(size_t row, std::string_view old_key) {
    const MovedTable& table = *kind_.table;
    std::vector<Value> key = DecodeTuple(old_key);
    bool changed = false;
    const auto follow = [&](const TableInfo& owner, const ColumnInfo& column) {
      const size_t position = table.info->FindColumn(column.name) - table.info->columns.data();
      return feed_.db()
          .Sql(R"(SELECT new_id FROM coldshard_renumbered
                  WHERE generation = ? AND table_name = ? AND old_id = ?)",
               marker_.generation, owner.name, table_.Get(slice_.content(row), position))
          .Each([&](const Row& found) {
            changed = true;
            for (size_t i = 0; i < key.size(); ++i) {
              key[i] = kind_.key_positions[i] == position ? found[0] : key[i];
            }
          });
    };
    if (table.generates_ids()) {
      RETURN_IF_ERROR(follow(*table.info, table.info->columns[kind_.key_positions[0]]));
    }
    const TableInfo* parent = table.parent == nullptr ? nullptr : table.parent->info;
    for (size_t i = 0; parent != nullptr && i < table.owner.key.size(); ++i) {
      if (parent->has_integer_key && SameName(table.owner.key[i].name, parent->primary_key[0])) {
        RETURN_IF_ERROR(follow(*parent, table.owner.columns[i]));
      }
    }
    return changed ? std::optional(Tuple(key)) : std::nullopt;
  }

  FeedWriter& feed_;
  SealedTable& table_;
  const FeedKind& kind_;
  const Slice& slice_;
  const Marker& marker_;
  FeedCopy& copy_;
};

}  // namespace

absl::Status AttachRevisions(RootConnection& root, int64_t first_row, RowRun& run, Spans& spans) {
  const RootSchema& schema = root.schema();
  const FeedKind& kind = *schema.feed->Find(schema.layout[run.table()].name);
  ASSIGN_OR_RETURN(const std::vector<int64_t> kind_ids, ReadKindIds(root));
  RowRun stamped(run.table());
  for (size_t row = 0; row < run.size(); ++row) {
    ASSIGN_OR_RETURN(const int64_t revision,
                     FindRevision(root.db(), kind_ids[kind.position],
                                  PickEncoded(run.content(row), kind.key_positions)));
    std::vector<Value> side = DecodeTuple(run.side(row));
    side.back() = Value::Integer(revision);
    stamped.content_buffer().append(run.content(row));
    stamped.side_buffer().append(Tuple(side).bytes());
    stamped.EndRow();
    spans.Add(first_row + static_cast<int64_t>(row), revision);
  }
  run = std::move(stamped);
  return absl::OkStatus();
}

absl::Status NoteArchived(RootConnection& root, const Move& move, const Spans& spans) {
  return FeedWriter::With(root, [&](FeedWriter& feed) {
    RETURN_IF_ERROR(feed.copies().Save({.generation = move.generation}));
    RETURN_IF_ERROR(feed.copies().SetSpans(move.generation, spans));
    return feed.AddEvent(move.lease.migration, "archive", move.key);
  });
}

absl::Status ApplyWithFeed(RootConnection& root, Walk walk, std::span<const Slice> slices,
                           std::vector<Marker>& markers, ApplySlices apply) {
  if (root.schema().feed == nullptr) {
    return apply(root, slices, markers);
  }
  return FeedWriter::With(root, [&](FeedWriter& feed) {
    RETURN_IF_ERROR(DrainLog(feed));
    std::vector<std::vector<bool>> was_void;
    for (const Slice& slice : slices) {
      ASSIGN_OR_RETURN(was_void.emplace_back(), root.markers().Voids(markers[slice.move].generation,
                                                                     slice.first_row, slice.size));
    }
    RETURN_IF_ERROR(apply(root, slices, markers));
    SealedTables tables(root.schema());
    for (size_t i = 0; i < slices.size(); ++i) {
      const Marker& marker = markers[slices[i].move];
      SealedTable* const table = tables.Find(slices[i].layout());
      ASSIGN_OR_RETURN(std::optional<FeedCopy> copy, feed.copies().Find(marker.generation));
      if (table != nullptr && copy) {
        SliceFollower follower(feed, *table, slices[i], marker, *copy);
        RETURN_IF_ERROR(walk == Walk::kRestore ? follower.Restored(was_void[i])
                                               : follower.Purged());
        RETURN_IF_ERROR(feed.copies().Save(*copy));
      }
    }
    return absl::OkStatus();
  });
}

absl::Status NoteErased(RootConnection& root, const MovedTable& table, const std::string& test) {
  return FeedWriter::With(root, [&](FeedWriter& feed) {
    const FeedKind& kind = *feed.plan().Find(table.info->name);
    return feed.db()
        .Sql(fmt::format("INSERT INTO coldshard_feed_log(kind, {}) SELECT ?, {} FROM {} t WHERE {}",
                         KeyNames(kind.key.size()), ColumnList("t", kind.key), InMain(kind.name()),
                         test),
             kind.name())
        .Run();
  });
}

absl::Status NoteUnwound(RootConnection& root, const Marker& marker) {
  return FeedWriter::With(root, [&](FeedWriter& feed) {
    return feed.db()
        .Sql(R"(UPDATE coldshard_feed_copies SET state = ?2, stale = 1 WHERE generation = ?1
                  AND EXISTS (SELECT 1 FROM coldshard_voids WHERE generation = ?1 AND left_out))",
             marker.generation, FeedCopyState::kInDoubt)
        .Run();
  });
}

absl::Status NoteReturned(RootConnection& root, const Move& move) {
  return FeedWriter::With(root, [&](FeedWriter& feed) {
    ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(move.generation));
    ASSIGN_OR_RETURN(const bool deleted, marker ? root.markers().IsDeleted(*marker) : true);
    RETURN_IF_ERROR(feed.copies().Remove(move.generation));
    return deleted ? absl::OkStatus() : feed.AddEvent(move.lease.migration, "restore", move.key);
  });
}

}  // namespace coldshard

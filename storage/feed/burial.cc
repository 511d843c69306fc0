#include "storage/feed/burial.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "storage/feed/sealed_table.h"
#include "storage/feed/state.h"
#include "storage/feed/writer.h"

namespace coldshard {
namespace {

constexpr int64_t kBurialsAtOnce = 64;

bool IsDoomed(const std::optional<FeedCopy>& copy) {
  return copy && copy->state >= FeedCopyState::kDeleted;
}

// Buries the rows of `chunk` from `copy.buried_rows` up to `end_row`.
absl::Status BuryRows(FeedWriter& feed, const ChunkDecoder::Rows& chunk, int64_t end_row,
                      FeedCopy& copy) {
  const int64_t first_row = copy.buried_rows;
  ASSIGN_OR_RETURN(const std::vector<bool> voids,
                   feed.root().markers().Voids(copy.generation, first_row, end_row - first_row));
  SealedTables tables(feed.root().schema());
  int64_t row = chunk.first_row;
  for (const RowRun& run : chunk.runs) {
    SealedTable* const table = tables.Find((*chunk.layout)[run.table()]);
    for (size_t i = 0; i < run.size(); ++i, ++row) {
      if (table != nullptr && row >= first_row && row < end_row && !voids[row - first_row]) {
        ASSIGN_OR_RETURN(const std::string key, table->KeyOf(run.content(i)));
        RETURN_IF_ERROR(feed.Touch(table->kind(), key));
      }
    }
  }
  copy.buried_rows = end_row;
  return absl::OkStatus();
}

// Returns false if the session has come back, or someone else has got ahead.
absl::StatusOr<bool> BuryChunk(RootFile& file, const Binding& binding, const Marker& marker,
                               const ChunkDecoder::Rows& chunk, int64_t& next_row) {
  bool going_on = true;
  while (going_on && next_row < chunk.end_row) {
    const int64_t end_row = std::min(chunk.end_row, next_row + file.BatchWeight());
    RETURN_IF_ERROR(file.WriteBatch(binding, end_row - next_row, [&](RootConnection& root) {
      return FeedWriter::With(root, [&](FeedWriter& feed) {
        ASSIGN_OR_RETURN(std::optional<FeedCopy> copy, feed.copies().Find(marker.generation));
        going_on = IsDoomed(copy) && copy->buried_rows == next_row;
        if (!copy || !going_on) {
          return absl::OkStatus();
        }
        RETURN_IF_ERROR(BuryRows(feed, chunk, end_row, *copy));
        if (end_row == marker.rows && copy->state == FeedCopyState::kDeleted) {
          copy->state = FeedCopyState::kSettled;
        }
        return feed.copies().Save(*copy);
      });
    }));
    next_row = end_row;
  }
  return going_on;
}

absl::Status Bury(RootFile& file, ArchiveReader& archive, const Binding& binding,
                  const FeedCopy& copy, const Progress& progress, absl::Time deadline) {
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, file.Get(binding, [&](RootConnection& root) {
    return root.markers().Find(copy.generation);
  }));
  bool going_on = true;
  for (int64_t row = copy.buried_rows;
       marker && going_on && row < marker->rows && absl::Now() < deadline;) {
    RETURN_IF_ERROR(archive.Stream(*marker, row, row + 1, "", [&](const ChunkDecoder::Rows& chunk) {
      ASSIGN_OR_RETURN(going_on, BuryChunk(file, binding, *marker, chunk, row));
      return progress(0, 0);
    }));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<FeedCopy>> ListDeleted(RootConnection& root) {
  ASSIGN_OR_RETURN(const std::optional<FeedState> state, ReadFeedState(root));
  return IsCurrent(state, root)
             ? FeedCopies(root.db()).List(FeedCopyState::kDeleted, kBurialsAtOnce)
             : std::vector<FeedCopy>();
}

// Returns the copy if it still has rows to bury.
absl::StatusOr<std::optional<FeedCopy>> Condemn(RootFile& file, const Binding& binding,
                                                const Move& move) {
  std::optional<FeedCopy> copy;
  RETURN_IF_ERROR(file.Write(binding, Durability::kRedoable, [&](RootConnection& root) {
    RETURN_IF_ERROR(root.ledger().Admit(move.lease));
    return FeedWriter::With(root, [&](FeedWriter& feed) {
      ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(move.generation));
      ASSIGN_OR_RETURN(copy, feed.copies().Find(move.generation));
      if (!marker || !copy) {
        copy.reset();
        return absl::OkStatus();
      }
      copy->state = FeedCopyState::kDiscarded;
      copy->hidden = true;
      RETURN_IF_ERROR(feed.copies().Save(*copy));
      if (copy->buried_rows == marker->rows) {
        copy.reset();
      }
      return absl::OkStatus();
    });
  }));
  return copy;
}

}  // namespace

absl::StatusOr<bool> NeedsBurial(RootConnection& root) {
  ASSIGN_OR_RETURN(const std::vector<FeedCopy> deleted, ListDeleted(root));
  return !deleted.empty();
}

absl::Status BuryDeleted(RootFile& file, ArchiveReader& archive, const Binding& binding,
                         const Progress& progress, absl::Time deadline) {
  for (bool more = true; more && absl::Now() < deadline;) {
    ASSIGN_OR_RETURN(const std::vector<FeedCopy> deleted, file.Get(binding, ListDeleted));
    for (const FeedCopy& copy : deleted) {
      RETURN_IF_ERROR(Bury(file, archive, binding, copy, progress, deadline));
    }
    more = std::ssize(deleted) == kBurialsAtOnce;
  }
  return absl::OkStatus();
}

absl::Status BuryDiscarded(RootFile& file, const Batch& batch, const Move& move,
                           const Progress& progress) {
  if (!file.spec().feed.enabled) {
    return absl::OkStatus();
  }
  const std::shared_ptr<Store> unowned(std::shared_ptr<Store>(), batch.peer);
  ArchiveReader archive([&] { return std::vector{unowned}; }, /*root=*/nullptr);
  // Again, if a read of the feed was burying the same rows and got in the way.
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<FeedCopy> copy, Condemn(file, batch.binding, move));
    if (!copy) {
      return absl::OkStatus();
    }
    const absl::Status status =
        Bury(file, archive, batch.binding, *copy, progress, absl::InfiniteFuture());
    if (Is(status, Reason::kDamaged) || Is(status, Reason::kSchemaMismatch)) {
      // Nobody can say which rows go, and an erasure must not wait for that.
      return file.Write(batch.binding, Durability::kRedoable,
                        [](RootConnection& root) { return EndEpoch(root.db()); });
    }
    RETURN_IF_ERROR(status);
  }
}

}  // namespace coldshard

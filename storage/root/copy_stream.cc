#include "storage/root/copy_stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "storage/codec/session_hash.h"
#include "storage/feed/compaction.h"
#include "storage/feed/moves.h"

namespace coldshard {
namespace {

constexpr int64_t kMostBytesHeld = 8 * kMiB;
// A byte that a full-text index has to take in or give up costs as much as this many others.
constexpr int64_t kIndexedByteCost = 16;

struct Load {
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t weighed_bytes = 0;

  int64_t weight() const { return Pacer::Weight(rows, weighed_bytes); }
};

class Walker {
 public:
  Walker(RootFile& file, const Batch& batch, Walk walk, Outcomes& outcomes,
         const Progress& progress, ApplySlices apply)
      : file_(file),
        batch_(batch),
        walk_(walk),
        outcomes_(outcomes),
        progress_(progress),
        apply_(apply) {}

  absl::Status Run() {
    RETURN_IF_ERROR(file_.Read(batch_.binding, [&](RootConnection& root) {
      schema_ = root.shared_schema();
      return outcomes_.ForEach([&](const Move& move, Outcome&) { return Plan(root, move); });
    }));
    if (wanted_.empty()) {
      return absl::OkStatus();
    }
    // So that the first batch does not find a long log to empty.
    RETURN_IF_ERROR(CompactFeed(file_, batch_.binding, progress_));
    RETURN_IF_ERROR(batch_.peer->Fetch(wanted_, [&](const Piece& piece) {
      const size_t move = moves_[piece.wanted];
      RETURN_IF_ERROR(outcomes_.Record(move, piece.failure));
      if (!outcomes_.ok(move) || piece.chunk.row_count == 0) {
        return absl::OkStatus();
      }
      auto rows = Decode(piece);
      RETURN_IF_ERROR(outcomes_.Record(move, rows.status()));
      return rows.ok() ? Take(wanted_[piece.wanted], move, *rows) : absl::OkStatus();
    }));
    return Flush();
  }

 private:
  bool backwards() const { return walk_ != Walk::kRestore; }

  absl::Status Plan(RootConnection& root, const Move& move) {
    if (walk_ != Walk::kUnwind) {
      RETURN_IF_ERROR(root.ledger().CheckLease(move.lease));
    }
    ASSIGN_OR_RETURN(const Marker marker, FindReleased(root, move));
    ASSIGN_OR_RETURN(const bool needed,
                     walk_ == Walk::kRewind ? root.markers().LacksCountedRows(marker) : true);
    const Wanted wanted{.key = move.key,
                        .generation = move.generation,
                        .copy = walk_ == Walk::kPurge ? move.target_copy() : move.source_copy,
                        .first_row = backwards() ? 0 : marker.rows_in_root,
                        .end_row = backwards() ? marker.rows_in_root : marker.rows,
                        .backwards = backwards()};
    if (needed && wanted.first_row < wanted.end_row) {
      wanted_.push_back(wanted);
      moves_.push_back(&move - batch_.moves.data());
      hashes_.push_back(marker.hash);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const ChunkDecoder::Rows>> Decode(const Piece& piece) {
    const Wanted& wanted = wanted_[piece.wanted];
    ASSIGN_OR_RETURN(ChunkDecoder::Rows rows,
                     decoder_.Decode(piece.chunk, piece.layout, wanted.generation));
    // A restore from the start hashes all that it reads before its last rows go in. One that
    // resumes relies on each chunk's checksum, which Seal tied to that hash.
    if (!backwards() && wanted.first_row == 0) {
      if (piece.chunk.first_row == 0) {
        hashed_layout_ = rows.layout;
        hasher_.emplace(*hashed_layout_);
      }
      if (!hasher_ || hashed_layout_ != rows.layout) {
        return Error(Reason::kDamaged, "the copy's first chunk is missing");
      }
      for (const RowRun& run : rows.runs) {
        hasher_->Add(run);
      }
      if (piece.chunk.end_row() >= wanted.end_row &&
          std::exchange(hasher_, std::nullopt)->Finish().hash != hashes_[piece.wanted]) {
        return Error(Reason::kDamaged,
                     fmt::format("copy {} is not what left the root", Raw(wanted.copy)));
      }
    }
    return std::make_shared<const ChunkDecoder::Rows>(std::move(rows));
  }

  absl::Status Take(const Wanted& wanted, size_t move,
                    const std::shared_ptr<const ChunkDecoder::Rows>& chunk) {
    std::vector<Slice> slices;
    int64_t row = chunk->first_row;
    for (const RowRun& run : chunk->runs) {
      const int64_t first = std::max(row, wanted.first_row);
      const int64_t end = std::min(row + std::ssize(run), wanted.end_row);
      if (first < end) {
        slices.push_back({move, chunk, &run, static_cast<size_t>(first - row),
                          static_cast<size_t>(end - first), first});
      }
      row += std::ssize(run);
    }
    if (backwards()) {
      std::ranges::reverse(slices);
    }
    for (Slice& slice : slices) {
      while (slice.size > 0) {
        if (TakeWhatFits(slice)) {
          RETURN_IF_ERROR(Flush());
        }
      }
    }
    return absl::OkStatus();
  }

  // Moves rows from the near end of `rest` to the pending batch. True if that is now full.
  bool TakeWhatFits(Slice& rest) {
    const int64_t limit = file_.BatchWeight();
    const MovedTable* const table = schema_->FindTable(rest.layout().name);
    const int64_t byte_cost = table == nullptr || table->full_text.empty() ? 1 : kIndexedByteCost;
    Slice taken = rest;
    bool full = false;
    for (taken.size = 0; taken.size < rest.size && !full; ++taken.size) {
      const int64_t bytes =
          std::ssize(rest.content(backwards() ? rest.size - 1 - taken.size : taken.size));
      ++load_.rows;
      load_.bytes += bytes;
      load_.weighed_bytes += bytes * byte_cost;
      full = load_.weight() >= limit || load_.bytes >= kMostBytesHeld;
    }
    rest.size -= taken.size;
    Slice& later = backwards() ? taken : rest;
    const size_t earlier_size = backwards() ? rest.size : taken.size;
    later.begin += earlier_size;
    later.first_row += static_cast<int64_t>(earlier_size);
    pending_.push_back(std::move(taken));
    return full;
  }

  absl::Status Flush() {
    const auto failed = [&](const Slice& slice) { return !outcomes_.ok(slice.move); };
    for (std::erase_if(pending_, failed); !pending_.empty(); std::erase_if(pending_, failed)) {
      const auto apply = [&](RootConnection& root) {
        RETURN_IF_ERROR(Apply(root));
        return std::ranges::any_of(pending_, failed) ? absl::AbortedError("roll back")
                                                     : absl::OkStatus();
      };
      const absl::Status status =
          file_.WriteBatch(batch_.binding, load_.weight(), apply,
                           walk_ == Walk::kPurge ? Locking::kAtFirstWrite : Locking::kAtOnce);
      if (std::ranges::none_of(pending_, failed)) {
        RETURN_IF_ERROR(status);
        pending_.clear();
        const Load done = std::exchange(load_, {});
        return progress_(done.rows, done.bytes);
      }
    }
    load_ = {};
    return absl::OkStatus();
  }

  absl::Status Apply(RootConnection& root) {
    std::vector<Marker> markers(batch_.moves.size());
    std::vector<size_t> present;
    for (const Slice& slice : pending_) {
      Marker& marker = markers[slice.move];
      if (present.empty() || present.back() != slice.move) {
        present.push_back(slice.move);
        RETURN_IF_ERROR(
            outcomes_.Record(slice.move, Enter(root, batch_.moves[slice.move], marker)));
      }
      if (!outcomes_.ok(slice.move)) {
        return absl::OkStatus();
      }
      if (marker.rows_in_root != (backwards() ? slice.end_row() : slice.first_row)) {
        return Error(Reason::kBusy, "another call is working on the same session");
      }
      marker.rows_in_root = backwards() ? slice.first_row : slice.end_row();
    }
    RETURN_IF_ERROR(ApplyWithFeed(root, walk_, pending_, markers, apply_));
    for (const size_t move : present) {
      RETURN_IF_ERROR(root.markers().Update(markers[move]));
    }
    return absl::OkStatus();
  }

  absl::Status Enter(RootConnection& root, const Move& move, Marker& marker) const {
    // A purge's epoch is on record from Finalize or Inspect, and it must not write yet.
    RETURN_IF_ERROR(walk_ == Walk::kPurge    ? root.ledger().CheckLease(move.lease)
                    : walk_ == Walk::kUnwind ? root.ledger().AdmitToUnwind(move.lease)
                                             : root.ledger().Admit(move.lease));
    ASSIGN_OR_RETURN(marker, FindReleased(root, move));
    if (walk_ == Walk::kRestore && marker.state != MarkerState::kReturning) {
      RETURN_IF_ERROR(ShutOutArchiver(root, move));
    }
    marker.state = backwards() ? MarkerState::kArchived : MarkerState::kReturning;
    return absl::OkStatus();
  }

  RootFile& file_;
  const Batch& batch_;
  const Walk walk_;
  Outcomes& outcomes_;
  const Progress& progress_;
  const ApplySlices apply_;

  std::shared_ptr<const RootSchema> schema_;  // As the walk began. Only to weigh rows by.
  std::vector<Wanted> wanted_;
  // By position in `wanted_`.
  std::vector<size_t> moves_;
  std::vector<std::string> hashes_;

  ChunkDecoder decoder_;
  std::shared_ptr<const Layout> hashed_layout_;
  std::optional<SessionHasher> hasher_;

  std::vector<Slice> pending_;
  Load load_;  // Of `pending_`.
};

}  // namespace

absl::Status ShutOutArchiver(RootConnection& root, const Move& move) {
  const absl::Status status =
      root.ledger().Admit({MigrationId{Raw(move.generation)}, LeaseEpoch{INT64_MAX}});
  return Is(status, Reason::kStaleEpoch) ? absl::OkStatus() : status;
}

absl::StatusOr<Marker> FindReleased(RootConnection& root, const Move& move) {
  ASSIGN_OR_RETURN(std::optional<Marker> marker, root.markers().Find(move.generation));
  if (!marker || !marker->has_left()) {
    return Error(Reason::kLocationChanged,
                 fmt::format("the root has no record of generation {} of session {} leaving",
                             Raw(move.generation), move.key.ToString()));
  }
  return *std::move(marker);
}

absl::Status WalkCopies(RootFile& file, const Batch& batch, Walk walk, Outcomes& outcomes,
                        const Progress& progress, ApplySlices apply) {
  return Walker(file, batch, walk, outcomes, progress, apply).Run();
}

}  // namespace coldshard

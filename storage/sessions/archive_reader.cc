#include "storage/sessions/archive_reader.h"

#include <algorithm>
#include <utility>

#include "storage/storage_options.h"

namespace coldshard {
namespace {

constexpr int64_t kMostCachedBytes = 16 * kMiB;
constexpr size_t kMostCachedChunks = 256;

}  // namespace

ArchiveReader::ChunkPtr ArchiveReader::Cached(const Marker& marker, int64_t row) {
  const absl::MutexLock lock(&mutex_);
  const auto found = std::ranges::find_if(recent_, [&](const Entry& entry) {
    return entry.generation == marker.generation && entry.chunk->Holds(row) &&
           entry.hash == marker.hash;
  });
  if (found == recent_.end()) {
    return nullptr;
  }
  recent_.splice(recent_.begin(), recent_, found);
  return found->chunk;
}

absl::StatusOr<ArchiveReader::ChunkPtr> ArchiveReader::Load(const Marker& marker, int64_t row,
                                                            const std::string& likely_shard) {
  Entry entry{.generation = marker.generation, .hash = marker.hash};
  RETURN_IF_ERROR(Stream(marker, row, row + 1, likely_shard, [&](ChunkDecoder::Rows rows) {
    entry.chunk = std::make_shared<const ChunkDecoder::Rows>(std::move(rows));
    return absl::OkStatus();
  }));
  for (const RowRun& run : entry.chunk->runs) {
    entry.bytes += std::ssize(run.all_content());
  }
  const absl::MutexLock lock(&mutex_);
  recent_.push_front(entry);
  cached_bytes_ += entry.bytes;
  while (cached_bytes_ > kMostCachedBytes || recent_.size() > kMostCachedChunks) {
    cached_bytes_ -= recent_.back().bytes;
    recent_.pop_back();
  }
  return entry.chunk;
}

absl::Status ArchiveReader::Stream(const Marker& marker, int64_t first_row, int64_t end_row,
                                   const std::string& likely_shard,
                                   absl::FunctionRef<absl::Status(ChunkDecoder::Rows)> visit) {
  ASSIGN_OR_RETURN(std::vector<std::shared_ptr<Store>> shards, shards_());
  std::stable_partition(shards.begin(), shards.end(),
                        [&](const auto& each) { return each->name().shard == likely_shard; });
  ChunkDecoder decoder;
  absl::Status failure;
  // Twice round: a rehome can carry the copy from a shard not yet asked to one already asked.
  for (size_t i = 0; i < 2 * shards.size() && first_row < end_row; ++i) {
    absl::Status visited;
    const Wanted wanted{.key = marker.key,
                        .generation = marker.generation,
                        .first_row = first_row,
                        .end_row = end_row};
    const absl::Status fetched =
        shards[i % shards.size()]->Fetch({wanted}, [&](const Piece& piece) {
          RETURN_IF_ERROR(piece.failure);
          ASSIGN_OR_RETURN(ChunkDecoder::Rows rows,
                           decoder.Decode(piece.chunk, piece.layout, marker.generation));
          if (!rows.Holds(first_row)) {
            return Error(Reason::kDamaged, "a shard sent the wrong chunk");
          }
          first_row = piece.chunk.end_row();
          return visited = visit(std::move(rows));
        });
    RETURN_IF_ERROR(visited);
    // That a shard does not have it says less than that one is down or damaged.
    if (failure.ok() || Is(failure, Reason::kLocationChanged)) {
      failure = fetched;
    }
  }
  if (first_row >= end_row) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool has_gone, HasGone(marker.generation));
  if (has_gone) {
    return Error(Reason::kLocationChanged, "a session left the archive while it was being read",
                 "try again");
  }
  if (failure.ok() || Is(failure, Reason::kLocationChanged)) {
    return Error(Reason::kDamaged, "no shard has a copy of session " + marker.key.ToString(),
                 "check that the config lists every shard, then run `coldshard verify`");
  }
  return failure;
}

absl::StatusOr<bool> ArchiveReader::HasGone(Generation generation) {
  if (root_ == nullptr) {
    return false;
  }
  RootFile::Reader reader(*root_);
  ASSIGN_OR_RETURN(RootConnection* const root, reader.Snapshot());
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root->markers().Find(generation));
  return !marker;
}

}  // namespace coldshard

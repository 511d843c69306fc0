#include "storage/shard/copy_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "storage/codec/session_hash.h"

namespace coldshard {

absl::Status ForEachChunk(ShardFile& file, const Manifest& copy, int64_t first_row, int64_t end_row,
                          bool backwards, absl::FunctionRef<absl::Status(Chunk&)> visit) {
  end_row = std::min(end_row, copy.stats.rows);
  const auto missing = [&] {
    return Error(Reason::kDamaged, fmt::format("the chunk that holds row {} is missing",
                                               backwards ? end_row - 1 : first_row));
  };
  while (first_row < end_row) {
    std::vector<Chunk> chunks;
    RETURN_IF_ERROR(file.Read([&](Database& db) {
      ASSIGN_OR_RETURN(chunks, Copies(db).ReadChunks(copy.id, first_row, end_row, backwards));
      return chunks.empty() ? missing() : absl::OkStatus();
    }));
    for (Chunk& chunk : chunks) {
      const int64_t next_row = backwards ? end_row - 1 : first_row;
      if (next_row < chunk.first_row || next_row - chunk.first_row >= chunk.row_count ||
          chunk.row_count > copy.stats.rows) {
        return missing();
      }
      if (backwards) {
        end_row = chunk.first_row;
      } else {
        first_row = chunk.end_row();
      }
      RETURN_IF_ERROR(visit(chunk));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<CopyStats> HashCopy(ShardFile& file, const Manifest& copy, ChunkDecoder& decoder,
                                   const Progress& progress,
                                   absl::FunctionRef<void(const RowRun&)> on_rows) {
  ASSIGN_OR_RETURN(const Layout layout, DecodeLayout(copy.layout));
  SessionHasher hasher(layout);
  RETURN_IF_ERROR(ForEachChunk(file, copy, 0, INT64_MAX, /*backwards=*/false, [&](Chunk& chunk) {
    ASSIGN_OR_RETURN(const ChunkDecoder::Rows rows,
                     decoder.Decode(chunk, copy.layout, copy.generation));
    for (const RowRun& run : rows.runs) {
      hasher.Add(run);
      on_rows(run);
    }
    return progress(chunk.row_count, chunk.bytes);
  }));
  const SessionDigest digest = hasher.Finish();
  return CopyStats{digest.hash, digest.rows, digest.bytes, copy.stats.stored_bytes};
}

}  // namespace coldshard

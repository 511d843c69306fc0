#include "storage/search/replay.h"

#include <fmt/core.h>

#include <vector>

namespace coldshard {

CopiedRow RowIn(const ChunkDecoder::Rows& chunk, int64_t row) {
  auto run = chunk.runs.begin();
  auto in_run = static_cast<size_t>(row - chunk.first_row);
  for (; in_run >= run->size(); ++run) {
    in_run -= run->size();
  }
  return {run->table(), run->content(in_run), run->side(in_run)};
}

absl::StatusOr<const ChunkDecoder::Rows*> Replay::ChunkAt(const Manifest& copy, int64_t row) {
  if (copy_ == copy.id && chunk_.Holds(row)) {
    return &chunk_;
  }
  chunk_ = {};
  copy_ = copy.id;
  ASSIGN_OR_RETURN(const std::vector<Chunk> chunks,
                   Copies(db_).ReadChunks(copy.id, row, row + 1, /*backwards=*/false));
  if (!chunks.empty()) {
    ASSIGN_OR_RETURN(chunk_, decoder_.Decode(chunks[0], copy.layout, copy.generation));
  }
  if (!chunk_.Holds(row)) {
    return Error(Reason::kDamaged, fmt::format("the chunk that holds row {} is missing", row));
  }
  return &chunk_;
}

}  // namespace coldshard

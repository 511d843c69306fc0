// Reading single rows of copies, inside a shard's transaction.
#pragma once

#include <cstdint>
#include <string_view>

#include "storage/codec/chunk.h"
#include "storage/shard/copies.h"

namespace coldshard {

struct CopiedRow {
  size_t table = 0;  // A position in the chunk's layout.
  std::string_view content;
  std::string_view side;
};

// `chunk` must hold `row`.
CopiedRow RowIn(const ChunkDecoder::Rows& chunk, int64_t row);

// Keeps the last chunk that it decoded.
class Replay {
 public:
  explicit Replay(Database& db) : db_(db) {}

  // The chunk that holds `row`, valid until the next call. DAMAGED if it is missing or wrong.
  absl::StatusOr<const ChunkDecoder::Rows*> ChunkAt(const Manifest& copy, int64_t row);

 private:
  Database& db_;
  ChunkDecoder decoder_;
  CopyId copy_{};
  ChunkDecoder::Rows chunk_;
};

}  // namespace coldshard

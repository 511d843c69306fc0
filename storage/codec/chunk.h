// Chunks: bounded, compressed, self-checking runs of a session's rows (docs/formats.md).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/codec/column.h"
#include "storage/codec/layout.h"
#include "storage/codec/row_run.h"
#include "storage/ids.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace coldshard {

// A session's rows are numbered from 0, table after table, in row order.
struct Chunk {
  int64_t first_row = 0;
  int64_t row_count = 0;
  int64_t bytes = 0;  // Of the rows' content, before compression.
  std::string data;
  // Covers the fields above, the layout and the generation: a chunk is valid in one place only.
  std::string checksum;

  int64_t end_row() const { return first_row + row_count; }
};

// DAMAGED unless `chunk` is, bit for bit, what was made for this layout and generation.
absl::Status VerifyChunk(const Chunk& chunk, std::string_view encoded_layout,
                         Generation generation);

// Keeps its buffers between calls. Not thread-safe.
class ChunkEncoder {
 public:
  explicit ChunkEncoder(int compression_level);

  absl::StatusOr<Chunk> Encode(std::span<const RowRun> runs, const Layout& layout,
                               Generation generation, int64_t first_row);

 private:
  void PutRun(const RowRun& run, const TableLayout& table);
  absl::Status Compress(std::string& out);

  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> zstd_;
  std::vector<ColumnWriter> columns_;
  std::string plain_;
  std::string packed_;              // With room for the worst case, which a chunk need not carry.
  std::vector<size_t> block_ends_;  // In `plain_`.
};

// Keeps its buffers, and the last layout, between calls. Not thread-safe.
class ChunkDecoder {
 public:
  struct Rows {
    std::shared_ptr<const Layout> layout;
    int64_t first_row = 0;
    int64_t end_row = 0;
    std::vector<RowRun> runs;

    bool Holds(int64_t row) const { return row >= first_row && row < end_row; }
  };

  ChunkDecoder();

  // Verifies first. DAMAGED also if it is malformed or would inflate past the format's limits.
  absl::StatusOr<Rows> Decode(const Chunk& chunk, std::string_view encoded_layout,
                              Generation generation);

 private:
  absl::Status Inflate(std::string_view data);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
  std::string plain_;
  std::string encoded_layout_;
  std::shared_ptr<const Layout> layout_;
};

}  // namespace coldshard

#include "storage/codec/chunk.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "storage/codec/sha256.h"
#include "storage/storage_options.h"

namespace coldshard {
namespace {

constexpr char kChunkVersion = 1;

// A full chunk, one more row of the largest size, and room for side columns and framing.
constexpr size_t kMaxPlainBytes = 3 * kMaxChunkBytes + kMaxRowBytes;

// zstd's densest block spends four bytes on 128 KiB.
constexpr size_t kMaxInflation = 32 * kKiB;

// zstd fits its entropy codes to a block, so a stream this long is smaller in blocks of its own.
constexpr size_t kOwnBlockBytes = 1024;

std::string Checksum(const Chunk& chunk, std::string_view encoded_layout, Generation generation) {
  std::string heading;
  PutString(encoded_layout, heading);
  PutSigned(Raw(generation), heading);
  PutSigned(chunk.first_row, heading);
  PutSigned(chunk.row_count, heading);
  PutSigned(chunk.bytes, heading);
  return Sha256().Update(heading).Update(chunk.data).Finish();
}

absl::Status Malformed() { return Error(Reason::kDamaged, "a chunk is malformed"); }

// `room_bytes` is what the chunk may still grow by: repeats make rows larger than their encoding.
absl::StatusOr<RowRun> ReadRun(ByteReader& in, const Layout& layout, size_t& room_bytes) {
  const uint64_t table = in.Varint();
  const size_t rows = in.Count();
  const uint64_t content_bytes = in.Varint();
  if (!in.ok() || table >= layout.size() || rows > kMaxChunkRows || content_bytes > room_bytes) {
    return Malformed();
  }
  const size_t content_columns = layout[table].columns.size();
  const size_t all_columns = content_columns + layout[table].side_columns.size();
  std::vector<ColumnReader> columns;
  columns.reserve(all_columns);
  while (columns.size() < all_columns) {
    // A tag for each row, so that the work below is bounded by the bytes that are really there.
    if (ByteReader(in).String().size() != rows) {
      return Malformed();
    }
    columns.emplace_back(in);
  }
  RowRun run(table);
  run.content_buffer().reserve(content_bytes);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < all_columns; ++i) {
      std::string& buffer = i < content_columns ? run.content_buffer() : run.side_buffer();
      const size_t before = buffer.size();
      PutValue(columns[i].Next(), buffer);
      if (buffer.size() - before > room_bytes || run.all_content().size() > content_bytes) {
        return Malformed();
      }
      room_bytes -= buffer.size() - before;
    }
    run.EndRow();
  }
  for (const ColumnReader& column : columns) {
    if (!column.finished()) {
      return Malformed();
    }
  }
  if (!in.ok() || run.all_content().size() != content_bytes) {
    return Malformed();
  }
  return run;
}

}  // namespace

absl::Status VerifyChunk(const Chunk& chunk, std::string_view encoded_layout,
                         Generation generation) {
  if (chunk.checksum != Checksum(chunk, encoded_layout, generation)) {
    return Error(Reason::kDamaged,
                 fmt::format("the chunk at row {} fails its checksum", chunk.first_row));
  }
  return absl::OkStatus();
}

ChunkEncoder::ChunkEncoder(int compression_level) : zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, compression_level);
}

void ChunkEncoder::PutRun(const RowRun& run, const TableLayout& table) {
  const size_t content_columns = table.columns.size();
  const size_t all_columns = content_columns + table.side_columns.size();
  columns_.resize(std::max(columns_.size(), all_columns));
  for (size_t row = 0; row < run.size(); ++row) {
    ByteReader content(run.content(row));
    ByteReader side(run.side(row));
    for (size_t i = 0; i < all_columns; ++i) {
      columns_[i].Add(ReadValue(i < content_columns ? content : side));
    }
  }
  PutVarint(run.table(), plain_);
  PutVarint(run.size(), plain_);
  PutVarint(run.all_content().size(), plain_);
  for (ColumnWriter& column : std::span(columns_).first(all_columns)) {
    for (const std::string_view stream : column.streams()) {
      const bool own_block = stream.size() >= kOwnBlockBytes;
      if (own_block && plain_.size() >= block_ends_.back() + kOwnBlockBytes / 4) {
        block_ends_.push_back(plain_.size());
      }
      PutString(stream, plain_);
      if (own_block) {
        block_ends_.push_back(plain_.size());
      }
    }
    column.Clear();
  }
}

absl::Status ChunkEncoder::Compress(std::string& out) {
  // A block's header, and its tables if they turn out not to pay.
  constexpr size_t kBlockOverheadBytes = 64;
  const size_t bound = ZSTD_compressBound(plain_.size()) + block_ends_.size() * kBlockOverheadBytes;
  packed_.resize(std::max(packed_.size(), 1 + bound));
  packed_[0] = kChunkVersion;
  ZSTD_outBuffer output{packed_.data(), packed_.size(), 1};
  ZSTD_inBuffer input{plain_.data(), 0, 0};
  ZSTD_CCtx_reset(zstd_.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_setPledgedSrcSize(zstd_.get(), plain_.size());
  block_ends_.push_back(plain_.size());
  for (size_t i = 1; i < block_ends_.size(); ++i) {
    input.size = block_ends_[i];
    const size_t left = ZSTD_compressStream2(
        zstd_.get(), &output, &input, i + 1 < block_ends_.size() ? ZSTD_e_flush : ZSTD_e_end);
    if (left != 0) {
      return Error(Reason::kInternal, fmt::format("cannot compress: {}", ZSTD_getErrorName(left)));
    }
  }
  out.assign(packed_, 0, output.pos);
  return absl::OkStatus();
}

absl::StatusOr<Chunk> ChunkEncoder::Encode(std::span<const RowRun> runs, const Layout& layout,
                                           Generation generation, int64_t first_row) {
  Chunk chunk{.first_row = first_row};
  plain_.clear();
  block_ends_.assign(1, 0);
  for (const RowRun& run : runs) {
    PutRun(run, layout[run.table()]);
    chunk.row_count += static_cast<int64_t>(run.size());
    chunk.bytes += static_cast<int64_t>(run.all_content().size());
  }
  RETURN_IF_ERROR(Compress(chunk.data));
  chunk.checksum = Checksum(chunk, EncodeLayout(layout), generation);
  return chunk;
}

ChunkDecoder::ChunkDecoder() : zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

absl::Status ChunkDecoder::Inflate(std::string_view data) {
  ByteReader in(data);
  if (in.Byte() > kChunkVersion) {
    return Error(Reason::kNewerFormat, "a later release wrote this chunk", "upgrade coldshard");
  }
  const std::string_view frame = in.rest();
  // Its error values are huge, so the limit refuses them too.
  const auto plain_bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (plain_bytes > std::min(kMaxPlainBytes, frame.size() * kMaxInflation)) {
    return Malformed();
  }
  plain_.resize(plain_bytes);
  const size_t size =
      ZSTD_decompressDCtx(zstd_.get(), plain_.data(), plain_.size(), frame.data(), frame.size());
  return size == plain_.size() ? absl::OkStatus() : Malformed();
}

absl::StatusOr<ChunkDecoder::Rows> ChunkDecoder::Decode(const Chunk& chunk,
                                                        std::string_view encoded_layout,
                                                        Generation generation) {
  RETURN_IF_ERROR(VerifyChunk(chunk, encoded_layout, generation));
  if (chunk.first_row < 0 || chunk.row_count < 0 || chunk.row_count > INT64_MAX - chunk.first_row) {
    return Malformed();
  }
  if (layout_ == nullptr || encoded_layout_ != encoded_layout) {
    ASSIGN_OR_RETURN(Layout layout, DecodeLayout(encoded_layout));
    layout_ = std::make_shared<const Layout>(std::move(layout));
    encoded_layout_ = encoded_layout;
  }
  RETURN_IF_ERROR(Inflate(chunk.data));
  Rows rows{.layout = layout_, .first_row = chunk.first_row, .end_row = chunk.end_row()};
  int64_t row_count = 0;
  size_t room_bytes = kMaxPlainBytes;
  for (ByteReader in(plain_); !in.empty();) {
    ASSIGN_OR_RETURN(RowRun run, ReadRun(in, *layout_, room_bytes));
    if (!rows.runs.empty() && run.table() <= rows.runs.back().table()) {
      return Malformed();
    }
    row_count += static_cast<int64_t>(run.size());
    rows.runs.push_back(std::move(run));
  }
  if (row_count != chunk.row_count) {
    return Malformed();
  }
  return rows;
}

}  // namespace coldshard

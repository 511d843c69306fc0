#include "storage/codec/chunk.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "storage/codec/column.h"
#include "storage/codec/sha256.h"
#include "storage/storage_options.h"

namespace coldshard {
namespace {

constexpr char kChunkVersion = 1;

// A full chunk, one more row of the largest size, and room for side columns and framing.
constexpr size_t kMaxPlainBytes = 3 * kMaxChunkBytes + kMaxRowBytes;

// zstd's densest block spends four bytes on 128 KiB.
constexpr size_t kMaxInflation = 32 * kKiB;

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

void PutRun(const RowRun& run, const TableLayout& table, std::string& out) {
  const size_t content_columns = table.columns.size();
  std::vector<ColumnWriter> columns(content_columns + table.side_columns.size());
  for (size_t row = 0; row < run.size(); ++row) {
    ByteReader content(run.content(row));
    ByteReader side(run.side(row));
    for (size_t i = 0; i < columns.size(); ++i) {
      columns[i].Add(ReadValue(i < content_columns ? content : side));
    }
  }
  PutVarint(run.table(), out);
  PutVarint(run.size(), out);
  PutVarint(run.all_content().size(), out);
  for (const ColumnWriter& column : columns) {
    for (const std::string_view stream : column.streams()) {
      PutString(stream, out);
    }
  }
}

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

ChunkEncoder::ChunkEncoder(int compression_level)
    : zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx), compression_level_(compression_level) {}

absl::StatusOr<Chunk> ChunkEncoder::Encode(std::span<const RowRun> runs, const Layout& layout,
                                           Generation generation, int64_t first_row) {
  Chunk chunk{.first_row = first_row};
  plain_.clear();
  for (const RowRun& run : runs) {
    PutRun(run, layout[run.table()], plain_);
    chunk.row_count += static_cast<int64_t>(run.size());
    chunk.bytes += static_cast<int64_t>(run.all_content().size());
  }
  chunk.data.assign(1 + ZSTD_compressBound(plain_.size()), kChunkVersion);
  const size_t size = ZSTD_compressCCtx(zstd_.get(), &chunk.data[1], chunk.data.size() - 1,
                                        plain_.data(), plain_.size(), compression_level_);
  if (ZSTD_isError(size) != 0) {
    return Error(Reason::kInternal, fmt::format("cannot compress: {}", ZSTD_getErrorName(size)));
  }
  chunk.data.resize(1 + size);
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

// The input is a chunk's numbers and then its body: the checksum would otherwise stop every mutant.
#include <algorithm>

#include "storage/codec/session_hash.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/values.h"
#include "tests/support/forged_chunk.h"

namespace coldshard::fuzz {
namespace {

constexpr Generation kGeneration{7};
const Layout kLayout{{"t", {{"a"}}, {"rowid"}}, {"u", {{"a"}, {"b"}}, {}}};

// The body is either the chunk's data, or what is to be compressed into that.
std::string Input(const Chunk& chunk, bool compress, std::string_view body) {
  std::string input(1, compress ? 1 : 0);
  for (const int64_t number : {chunk.first_row, chunk.row_count, chunk.bytes}) {
    PutSigned(number, input);
  }
  return input.append(body);
}

bool SameRows(const RowRun& a, const RowRun& b) {
  bool same = a.table() == b.table() && a.size() == b.size();
  for (size_t row = 0; same && row < a.size(); ++row) {
    same = a.content(row) == b.content(row) && a.side(row) == b.side(row);
  }
  return same;
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<RowRun> runs{RowRun(0), RowRun(1)};
  const Tuple values = EveryKindOfValue();
  for (RowRun& run : runs) {
    for (const Value& value : values.values()) {
      PutValue(value, run.content_buffer());
      PutValue(value, run.table() == 0 ? run.side_buffer() : run.content_buffer());
      run.EndRow();
    }
  }
  const Chunk chunk = ChunkEncoder(1).Encode(runs, kLayout, kGeneration, 5).value();
  const std::string_view frame = std::string_view(chunk.data).substr(1);
  std::string plain(ZSTD_getFrameContentSize(frame.data(), frame.size()), '\0');
  ZSTD_decompress(plain.data(), plain.size(), frame.data(), frame.size());
  return {Input(chunk, false, chunk.data), Input(chunk, true, plain)};
}

void Run(std::string_view input) {
  static const std::string layout = EncodeLayout(kLayout);
  static ChunkDecoder decoder;
  static ChunkEncoder encoder(1);
  ByteReader in(input);
  const bool compress = in.Byte() != 0;
  Chunk chunk{.first_row = in.Signed(), .row_count = in.Signed(), .bytes = in.Signed()};
  chunk.data = compress ? Compressed(in.rest()) : std::string(in.rest());
  const auto rows = decoder.Decode(WithChecksum(chunk, layout, kGeneration), layout, kGeneration);
  if (!rows.ok()) {
    return;
  }
  Require(rows->first_row >= 0 && rows->end_row >= rows->first_row, "rows are numbered from 0");
  SessionHasher hasher(kLayout);
  for (const RowRun& run : rows->runs) {
    hasher.Add(run);
  }
  Require(hasher.Finish().rows == chunk.row_count, "it has as many rows as it says");
  const auto again =
      decoder.Decode(encoder.Encode(rows->runs, kLayout, kGeneration, chunk.first_row).value(),
                     layout, kGeneration);
  Require(again.ok() && std::ranges::equal(again->runs, rows->runs, SameRows),
          "its rows survive another round trip");
}

}  // namespace coldshard::fuzz

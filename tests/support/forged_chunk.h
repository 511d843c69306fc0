// Chunks with any contents and a true checksum, so that only the parser can refuse them.
#pragma once

#include <zstd.h>

#include <string>
#include <string_view>

#include "storage/codec/chunk.h"
#include "storage/codec/sha256.h"

namespace coldshard {

// A chunk's `data`, with `plain` inside.
inline std::string Compressed(std::string_view plain) {
  std::string data(1 + ZSTD_compressBound(plain.size()), '\1');
  data.resize(1 + ZSTD_compress(&data[1], data.size() - 1, plain.data(), plain.size(), 1));
  return data;
}

inline Chunk WithChecksum(Chunk chunk, std::string_view encoded_layout, Generation generation) {
  std::string heading;
  PutString(encoded_layout, heading);
  for (const int64_t number : {Raw(generation), chunk.first_row, chunk.row_count, chunk.bytes}) {
    PutSigned(number, heading);
  }
  chunk.checksum = Sha256().Update(heading).Update(chunk.data).Finish();
  return chunk;
}

}  // namespace coldshard

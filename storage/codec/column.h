// One column of a chunk, encoded so that like bytes lie together for the compressor.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "storage/codec/bytes.h"
#include "storage/codec/tuple.h"

namespace coldshard {

class ColumnWriter {
 public:
  // The bytes of `value` must stay valid until the next call.
  void Add(const Value& value);

  // A tag for each value; integer deltas, reals and lengths; text and blob bytes.
  std::array<std::string_view, 3> streams() const { return {tags_, numbers_, bytes_}; }

  // For the next column. Keeps its buffers.
  void Clear();

 private:
  std::string tags_;
  std::string numbers_;
  std::string bytes_;
  Value previous_;
  uint64_t previous_integer_ = 0;
};

// Reads untrusted bytes. Not movable once Next has been called.
class ColumnReader {
 public:
  // Takes three length-prefixed streams from `in`.
  explicit ColumnReader(ByteReader& in);

  // Valid until the next call.
  const Value& Next();

  // Whether every value read was well formed, and nothing is left over.
  bool finished() const;

 private:
  static constexpr size_t kUuidChars = 36;

  ByteReader tags_;
  ByteReader numbers_;
  ByteReader bytes_;
  Value value_;
  uint64_t previous_integer_ = 0;
  std::array<char, kUuidChars> uuid_{};
};

}  // namespace coldshard

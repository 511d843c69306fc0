// Varints and length-prefixed strings: the primitives of every stored format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace coldshard {

// LEB128.
inline void PutVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) {
    out.push_back(static_cast<char>(value | 0x80));
  }
  out.push_back(static_cast<char>(value));
}

// Zigzag, so that small negative numbers are short too.
inline void PutSigned(int64_t value, std::string& out) {
  PutVarint((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63), out);
}

// Little-endian.
inline void PutFixed64(uint64_t value, std::string& out) {
  for (int shift = 0; shift < 64; shift += 8) {
    out.push_back(static_cast<char>(value >> shift));
  }
}

inline void PutString(std::string_view bytes, std::string& out) {
  PutVarint(bytes.size(), out);
  out.append(bytes);
}

// Reads untrusted bytes. Once a read fails, ok() stays false and every read gives zero or empty.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view Bytes(uint64_t size) {
    if (size > rest_.size()) {
      Fail();
      return {};
    }
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  uint8_t Byte() {
    if (rest_.empty()) {
      ok_ = false;
      return 0;
    }
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return byte;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        return ok_ ? value : 0;
      }
    }
    Fail();
    return 0;
  }

  int64_t Signed() {
    const uint64_t zigzag = Varint();
    return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  uint64_t Fixed64() {
    uint64_t value = 0;
    int shift = 0;
    for (const char byte : Bytes(8)) {
      value |= uint64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return value;
  }

  std::string_view String() { return Bytes(Varint()); }

  // The number of items that follow, each of which takes at least one byte.
  size_t Count() {
    const uint64_t count = Varint();
    if (count > rest_.size()) {
      Fail();
      return 0;
    }
    return count;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace coldshard

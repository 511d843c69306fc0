#include "storage/codec/column.h"

namespace coldshard {
namespace {

// Part of the stored format. The first five are the values of Type.
enum class Tag : uint8_t {
  kNull = 0,
  kInteger = 1,  // The difference from the column's previous integer.
  kReal = 2,
  kText = 3,
  kBlob = 4,
  kRepeat = 5,  // The same as the previous value.
  kUuid = 6,    // Text that is a lower-case UUID, packed into 16 bytes.
};

constexpr std::string_view kUuidShape = "00000000-0000-0000-0000-000000000000";
// Where each byte's two digits start in that shape.
constexpr std::array<uint8_t, 16> kUuidDigits{0,  2,  4,  6,  9,  11, 14, 16,
                                              19, 21, 24, 26, 28, 30, 32, 34};
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr uint8_t kNotHex = 0xff;
constexpr auto kHexValues = [] {
  std::array<uint8_t, 256> values{};
  values.fill(kNotHex);
  for (size_t digit = 0; digit < kHexDigits.size(); ++digit) {
    values[static_cast<uint8_t>(kHexDigits[digit])] = static_cast<uint8_t>(digit);
  }
  return values;
}();

bool PackUuid(std::string_view text, std::string& out) {
  if (text.size() != kUuidShape.size() || text[8] != '-' || text[13] != '-' || text[18] != '-' ||
      text[23] != '-') {
    return false;
  }
  std::array<char, kUuidDigits.size()> packed{};
  for (size_t i = 0; i < packed.size(); ++i) {
    const uint8_t high = kHexValues[static_cast<uint8_t>(text[kUuidDigits[i]])];
    const uint8_t low = kHexValues[static_cast<uint8_t>(text[kUuidDigits[i] + 1])];
    if ((high | low) == kNotHex) {
      return false;
    }
    packed[i] = static_cast<char>(high << 4 | low);
  }
  out.append(packed.data(), packed.size());
  return true;
}

}  // namespace

void ColumnWriter::Add(const Value& value) {
  auto tag = static_cast<Tag>(value.type);
  if (value.is_null()) {
    // The tag says it all.
  } else if (value == previous_) {
    tag = Tag::kRepeat;
  } else if (value.type == Type::kInteger) {
    const auto integer = static_cast<uint64_t>(value.integer);  // Unsigned, so that it may wrap.
    PutSigned(static_cast<int64_t>(integer - previous_integer_), numbers_);
    previous_integer_ = integer;
  } else if (value.type == Type::kReal) {
    PutFixed64(static_cast<uint64_t>(value.integer), numbers_);
  } else if (value.type == Type::kText && PackUuid(value.bytes, bytes_)) {
    tag = Tag::kUuid;
  } else {
    PutVarint(value.bytes.size(), numbers_);
    bytes_.append(value.bytes);
  }
  tags_.push_back(static_cast<char>(tag));
  previous_ = value;
}

void ColumnWriter::Clear() {
  tags_.clear();
  numbers_.clear();
  bytes_.clear();
  previous_ = {};
  previous_integer_ = 0;
}

ColumnReader::ColumnReader(ByteReader& in)
    : tags_(in.String()), numbers_(in.String()), bytes_(in.String()) {
  kUuidShape.copy(uuid_.data(), uuid_.size());
}

const Value& ColumnReader::Next() {
  switch (static_cast<Tag>(tags_.Byte())) {
    case Tag::kNull:
      return value_ = {};
    case Tag::kInteger:
      previous_integer_ += static_cast<uint64_t>(numbers_.Signed());
      return value_ = Value::Integer(static_cast<int64_t>(previous_integer_));
    case Tag::kReal:
      return value_ = {Type::kReal, static_cast<int64_t>(numbers_.Fixed64()), {}};
    case Tag::kText:
      return value_ = Value::Text(bytes_.Bytes(numbers_.Varint()));
    case Tag::kBlob:
      return value_ = Value::Blob(bytes_.Bytes(numbers_.Varint()));
    case Tag::kRepeat:
      return value_;
    case Tag::kUuid: {
      const std::string_view packed = bytes_.Bytes(kUuidDigits.size());
      for (size_t i = 0; i < packed.size(); ++i) {
        const auto byte = static_cast<uint8_t>(packed[i]);
        uuid_[kUuidDigits[i]] = kHexDigits[byte >> 4];
        uuid_[kUuidDigits[i] + 1] = kHexDigits[byte & 0xf];
      }
      return value_ = Value::Text({uuid_.data(), uuid_.size()});
    }
  }
  tags_.Fail();
  return value_ = {};
}

bool ColumnReader::finished() const {
  return tags_.ok() && numbers_.ok() && bytes_.ok() && tags_.empty() && numbers_.empty() &&
         bytes_.empty();
}

}  // namespace coldshard

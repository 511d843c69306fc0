// SQLite values, and the one type-exact encoding of a sequence of them.
//
// Rows, keys and cursors are all tuples. Two tuples have the same bytes exactly when they hold the
// same values with the same storage classes, so comparing and hashing bytes is enough.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/codec/bytes.h"

namespace coldshard {

// The numbers are part of the stored format.
enum class Type : uint8_t { kNull = 0, kInteger = 1, kReal = 2, kText = 3, kBlob = 4 };

// Does not own its bytes.
struct Value {
  Type type = Type::kNull;
  int64_t integer = 0;     // An INTEGER, or the bits of a REAL.
  std::string_view bytes;  // TEXT (in UTF-8, valid or not) or a BLOB.

  static Value Integer(int64_t number) { return {Type::kInteger, number, {}}; }
  static Value Real(double number) { return {Type::kReal, std::bit_cast<int64_t>(number), {}}; }
  static Value Text(std::string_view text) { return {Type::kText, 0, text}; }
  static Value Blob(std::string_view blob) { return {Type::kBlob, 0, blob}; }

  bool is_null() const { return type == Type::kNull; }
  double real() const { return std::bit_cast<double>(integer); }

  bool operator==(const Value&) const = default;
};

inline void PutValue(const Value& value, std::string& out) {
  out.push_back(static_cast<char>(value.type));
  switch (value.type) {
    case Type::kNull:
      break;
    case Type::kInteger:
      PutSigned(value.integer, out);
      break;
    case Type::kReal:
      PutFixed64(static_cast<uint64_t>(value.integer), out);
      break;
    case Type::kText:
    case Type::kBlob:
      PutString(value.bytes, out);
      break;
  }
}

inline Value ReadValue(ByteReader& in) {
  switch (static_cast<Type>(in.Byte())) {
    case Type::kNull:
      return {};
    case Type::kInteger:
      return Value::Integer(in.Signed());
    case Type::kReal:
      return {Type::kReal, static_cast<int64_t>(in.Fixed64()), {}};
    case Type::kText:
      return Value::Text(in.String());
    case Type::kBlob:
      return Value::Blob(in.String());
  }
  in.Fail();
  return {};
}

// The values of an encoded tuple. They point into `bytes`.
std::vector<Value> DecodeTuple(std::string_view bytes);

// The values at `positions`, in that order.
std::vector<Value> Pick(const std::vector<Value>& values, const std::vector<size_t>& positions);

// An encoded tuple that owns its bytes. Its order is that of the bytes, not SQLite's.
class Tuple {
 public:
  Tuple() = default;
  Tuple(std::initializer_list<Value> values);
  explicit Tuple(const std::vector<Value>& values);
  explicit Tuple(std::string bytes) : bytes_(std::move(bytes)) {}

  void Append(const Value& value) { PutValue(value, bytes_); }

  bool empty() const { return bytes_.empty(); }
  const std::string& bytes() const { return bytes_; }
  std::vector<Value> values() const& { return DecodeTuple(bytes_); }
  std::vector<Value> values() && = delete;

  // For people: the values, a word each, as the CLI takes a KEY. Safe on a terminal.
  std::string ToString() const;

  bool operator==(const Tuple& other) const { return bytes_ == other.bytes_; }
  bool operator<(const Tuple& other) const { return bytes_ < other.bytes_; }

 private:
  std::string bytes_;
};

// A session's key, as its anchor stores it.
using SessionKey = Tuple;

}  // namespace coldshard

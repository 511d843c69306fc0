#include "storage/codec/tuple.h"

#include <fmt/core.h>

#include "base/text.h"

namespace coldshard {
namespace {

std::string Word(const Value& value) {
  constexpr size_t kMostBytesShown = 200;
  const std::string_view shown = value.bytes.substr(0, kMostBytesShown);
  const std::string_view cut = shown.size() < value.bytes.size() ? "..." : "";
  switch (value.type) {
    case Type::kInteger:
      return std::to_string(value.integer);
    case Type::kReal:
      return fmt::format("{}", value.real());
    case Type::kText:
      return fmt::format("{}{}", Printable(shown), cut);
    case Type::kBlob:
      return fmt::format("x'{}{}'", Hex(shown), cut);
    case Type::kNull:
      break;
  }
  return "NULL";
}

}  // namespace

std::vector<Value> DecodeTuple(std::string_view bytes) {
  std::vector<Value> values;
  for (ByteReader in(bytes); !in.empty();) {
    values.push_back(ReadValue(in));
  }
  return values;
}

std::vector<Value> Pick(const std::vector<Value>& values, const std::vector<size_t>& positions) {
  std::vector<Value> picked;
  picked.reserve(positions.size());
  for (const size_t position : positions) {
    picked.push_back(values[position]);
  }
  return picked;
}

Tuple::Tuple(std::initializer_list<Value> values) : Tuple(std::vector<Value>(values)) {}

Tuple::Tuple(const std::vector<Value>& values) {
  for (const Value& value : values) {
    Append(value);
  }
}

std::string Tuple::ToString() const {
  std::string words;
  for (const Value& value : values()) {
    words += (words.empty() ? "" : " ") + Word(value);
  }
  return words;
}

}  // namespace coldshard

#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "storage/codec/tuple.h"

namespace coldshard {

// Gives a statement that can bind a Value the means to bind the other types of its arguments.
template <typename Statement>
class Binder {
 public:
  void Bind(std::string_view text) { self().Bind(Value::Text(text)); }
  void Bind(const Tuple& tuple) { self().Bind(Value::Blob(tuple.bytes())); }

  template <typename Number>
  requires std::integral<Number> || std::is_enum_v<Number>
  void Bind(Number number) { self().Bind(Value::Integer(static_cast<int64_t>(number))); }

  template <typename T>
  void Bind(const std::optional<T>& value) {
    value ? self().Bind(*value) : self().Bind(Value{});
  }

  void Bind(const std::vector<Value>& values) {
    for (const Value& value : values) {
      self().Bind(value);
    }
  }

 private:
  Statement& self() { return static_cast<Statement&>(*this); }
};

}  // namespace coldshard

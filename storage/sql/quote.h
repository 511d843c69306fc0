// Building SQL text. Every name that comes from a schema or a user passes through Quote.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace coldshard {

// `name` as a SQL identifier.
std::string Quote(std::string_view name);

// `text` as a SQL string, for DDL, which takes no parameters.
std::string Literal(std::string_view text);

// `alias."name"`. Qualified, so that SQLite never takes a missing column for a string.
std::string Qualified(std::string_view alias, std::string_view name);

// "?first, ?first+1, ..." for `count` parameters.
std::string Parameters(size_t first, size_t count);

// `text(item)` for each item, with `separator` between them.
template <typename Items, typename Text>
std::string Join(const Items& items, std::string_view separator, const Text& text) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(text(item));
    before = separator;
  }
  return joined;
}

// `text(0)` to `text(count - 1)`, with `separator` between them.
template <typename Text>
std::string JoinIndexed(size_t count, std::string_view separator, const Text& text) {
  std::string joined;
  for (size_t i = 0; i < count; ++i) {
    joined.append(i == 0 ? "" : separator).append(text(i));
  }
  return joined;
}

}  // namespace coldshard

#include "storage/sql/quote.h"

namespace coldshard {

std::string Quote(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) {
    quoted.append(c == '"' ? 2 : 1, c);
  }
  return quoted + '"';
}

std::string Qualified(std::string_view alias, std::string_view name) {
  return std::string(alias) + '.' + Quote(name);
}

std::string Parameters(size_t first, size_t count) {
  return JoinIndexed(count, ", ", [&](size_t i) { return '?' + std::to_string(first + i); });
}

}  // namespace coldshard

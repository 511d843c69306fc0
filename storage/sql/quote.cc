#include "storage/sql/quote.h"

namespace coldshard {

namespace {

std::string Enclose(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) {
    quoted.append(c == quote ? 2 : 1, c);
  }
  return quoted + quote;
}

}  // namespace

std::string Quote(std::string_view name) { return Enclose(name, '"'); }

std::string Literal(std::string_view text) { return Enclose(text, '\''); }

std::string Qualified(std::string_view alias, std::string_view name) {
  return std::string(alias) + '.' + Quote(name);
}

std::string Parameters(size_t first, size_t count) {
  return JoinIndexed(count, ", ", [&](size_t i) { return '?' + std::to_string(first + i); });
}

}  // namespace coldshard

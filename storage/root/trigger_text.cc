#include "storage/root/trigger_text.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "storage/sql/tokens.h"

namespace coldshard {
namespace {

using Tokens = std::span<const std::string_view>;

// The position of the first `word` from `from` on that is not a column of NEW or OLD; or the end.
size_t Find(Tokens tokens, std::string_view word, size_t from) {
  while (from < tokens.size() &&
         (!SameName(tokens[from], word) || (from > 0 && tokens[from - 1] == "."))) {
    ++from;
  }
  return std::min(from, tokens.size());
}

std::string Target(Tokens statement) {
  size_t at = statement.size();
  if (SameName(statement[0], "INSERT") || SameName(statement[0], "REPLACE")) {
    at = Find(statement, "INTO", 0) + 1;
  } else if (SameName(statement[0], "DELETE")) {
    at = 2;
  } else if (SameName(statement[0], "UPDATE")) {
    at = SameName(statement[1], "OR") ? 3 : 1;
  }
  return at < statement.size() ? Unquote(statement[at]) : "";
}

}  // namespace

TriggerText ParseTrigger(std::string_view sql) {
  constexpr size_t kAfterName = 3;  // SQLite stores every trigger as CREATE TRIGGER name ...
  const std::vector<std::string_view> tokens = Tokenize(sql);
  const size_t on = Find(tokens, "ON", kAfterName);
  const size_t begin = Find(tokens, "BEGIN", on + 2);
  const size_t when = std::min(Find(tokens, "WHEN", on + 2), begin);
  TriggerText trigger;
  if (begin == tokens.size()) {
    return trigger;
  }
  trigger.on_insert = Find(tokens, "INSERT", kAfterName) < on;
  trigger.on_delete = Find(tokens, "DELETE", kAfterName) < on;
  trigger.heading = Between(tokens[kAfterName], tokens[when - 1]);
  if (when < begin) {
    trigger.condition = Between(tokens[when + 1], tokens[begin - 1]);
  }
  for (size_t first = begin + 1, last = Find(tokens, ";", first); last < tokens.size();
       first = last + 1, last = Find(tokens, ";", first)) {
    trigger.statements.push_back({Between(tokens[first], tokens[last]),
                                  Target(Tokens(tokens).subspan(first, last - first + 1))});
  }
  return trigger;
}

std::string RowidSource(std::string_view insert) {
  const std::vector<std::string_view> tokens = Tokenize(insert);
  const size_t values = Find(tokens, "VALUES", 0);
  const size_t rowid = std::min(Find(tokens, "rowid", 0), values);
  auto commas = std::count(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(rowid), ",");
  size_t at = values + 2;
  for (int depth = 0; at < tokens.size() && commas > 0; ++at) {
    depth += static_cast<int>(tokens[at] == "(") - static_cast<int>(tokens[at] == ")");
    commas -= depth == 0 && tokens[at] == "," ? 1 : 0;
  }
  const bool plain = rowid < values && at + 3 < tokens.size() && SameName(tokens[at], "old") &&
                     tokens[at + 1] == "." && (tokens[at + 3] == "," || tokens[at + 3] == ")");
  return plain ? Unquote(tokens[at + 2]) : "";
}

bool Mentions(std::string_view sql, std::string_view name) {
  return std::ranges::any_of(
      Tokenize(sql), [&](std::string_view token) { return SameName(Unquote(token), name); });
}

}  // namespace coldshard

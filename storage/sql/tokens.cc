#include "storage/sql/tokens.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace coldshard {
namespace {

constexpr std::string_view kQuotes = "'\"`";

bool InWord(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isalnum(byte) || c == '_' || c == '$' || byte >= 0x80;
}

size_t Past(std::string_view sql, std::string_view closer, size_t from) {
  const size_t at = sql.find(closer, from);
  return at == std::string_view::npos ? sql.size() : at + closer.size();
}

size_t TokenSize(std::string_view sql) {
  if (sql.starts_with("--")) {
    return Past(sql, "\n", 2);
  }
  if (sql.starts_with("/*")) {
    return Past(sql, "*/", 2);
  }
  if (sql[0] == '[') {
    return Past(sql, "]", 1);
  }
  if (kQuotes.find(sql[0]) != std::string_view::npos) {
    size_t end = 0;
    while (end < sql.size() && sql[end] == sql[0]) {  // A doubled quote goes on.
      end = Past(sql, sql.substr(0, 1), end + 1);
    }
    return end;
  }
  return std::max<size_t>(1, std::ranges::find_if_not(sql, InWord) - sql.begin());
}

}  // namespace

std::vector<std::string_view> Tokenize(std::string_view sql) {
  std::vector<std::string_view> tokens;
  while (!sql.empty()) {
    const std::string_view token = sql.substr(0, TokenSize(sql));
    sql.remove_prefix(token.size());
    if (!absl::ascii_isspace(static_cast<unsigned char>(token[0])) && !token.starts_with("--") &&
        !token.starts_with("/*")) {
      tokens.push_back(token);
    }
  }
  return tokens;
}

std::string Unquote(std::string_view token) {
  if (token.size() < 2 || (token[0] != '[' && kQuotes.find(token[0]) == std::string_view::npos)) {
    return std::string(token);
  }
  std::string name;
  for (size_t i = 1; i + 1 < token.size(); ++i) {
    name.push_back(token[i]);
    i += token[i] == token.back() ? 1 : 0;
  }
  return name;
}

}  // namespace coldshard

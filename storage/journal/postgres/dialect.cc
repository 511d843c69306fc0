#include "storage/journal/postgres/dialect.h"

#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <map>
#include <vector>

#include "storage/sql/tokens.h"

namespace coldshard::postgres {
namespace {

constexpr char32_t kFirstEscape = 0x10ff00;

struct Rewrite {
  size_t tokens;
  std::string_view to;
};

// By first token. "C" compares bytes, as SQLite does.
const std::map<std::string_view, Rewrite> kRewrites = {
    {"INTEGER", {1, "bigint"}}, {"TEXT", {1, R"(text COLLATE "C")"}},
    {"BLOB", {1, "bytea"}},     {"WITHOUT", {2, ""}},
    {"INDEXED", {3, ""}},
};

void AppendEscaped(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) {
    utf8::append(kFirstEscape + static_cast<unsigned char>(byte), std::back_inserter(out));
  }
}

}  // namespace

std::string Translate(std::string_view sql) {
  const std::vector<std::string_view> tokens = Tokenize(sql);
  std::string out;
  const char* copied = sql.data();
  int highest_parameter = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    out.append(copied, tokens[i].data());
    if (tokens[i] == "?") {
      int number = highest_parameter + 1;
      const char* const digits = tokens[i].end();
      i += std::from_chars(digits, sql.end(), number).ptr == digits ? 0 : 1;
      highest_parameter = std::max(highest_parameter, number);
      out.append("$").append(std::to_string(number));
    } else if (const auto rewrite = kRewrites.find(tokens[i]); rewrite != kRewrites.end()) {
      out.append(rewrite->second.to);
      i += rewrite->second.tokens - 1;
    } else {
      out.append(tokens[i]);
    }
    copied = tokens[i].end();
  }
  return out;
}

std::string EscapeText(std::string_view text) {
  std::string out;
  for (const char* at = text.begin(); at != text.end();) {
    for (const char* const valid_end = utf8::find_invalid(at, text.end()); at != valid_end;) {
      const char* const start = at;
      if (const char32_t code = utf8::next(at, valid_end); code == 0 || code >= kFirstEscape) {
        AppendEscaped({start, at}, out);
      } else {
        out.append(start, at);
      }
    }
    if (at != text.end()) {
      AppendEscaped({at++, 1}, out);
    }
  }
  return out;
}

std::string UnescapeText(std::string_view stored) {
  const char* const valid_end = utf8::find_invalid(stored.begin(), stored.end());
  std::string out;
  for (const char* at = stored.begin(); at != valid_end;) {
    const char* const start = at;
    if (const char32_t code = utf8::next(at, valid_end); code >= kFirstEscape) {
      out.push_back(static_cast<char>(code - kFirstEscape));
    } else {
      out.append(start, at);
    }
  }
  return out.append(valid_end, stored.end());
}

}  // namespace coldshard::postgres

#include "server/init/words.h"

#include <sqlite3.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "storage/sql/quote.h"

namespace coldshard::init {

Words WordsOf(std::string_view name) {
  Words words;
  bool in_word = false;
  char previous = '\0';
  for (const char c : name) {
    const bool letter = absl::ascii_isalnum(c) || !absl::ascii_isascii(c);
    if (letter && (!in_word || (absl::ascii_isupper(c) && absl::ascii_islower(previous)))) {
      words.emplace_back();
    }
    if (letter) {
      words.back() += absl::ascii_tolower(c);
    }
    in_word = letter;
    previous = c;
  }
  return words;
}

Words NounOf(std::string_view table) {
  Words words = WordsOf(table);
  if (words.empty()) {
    return {std::string(table)};
  }
  std::string& last = words.back();
  if (last.ends_with("ies")) {
    last.replace(last.size() - 3, 3, "y");
  } else if (last.ends_with('s') && !last.ends_with("ss")) {
    last.pop_back();
  }
  return words;
}

std::string Squash(const Words& words, size_t first) {
  std::string squashed;
  for (size_t i = first; i < words.size(); ++i) {
    squashed += words[i];
  }
  return squashed;
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

bool MeansSession(std::string_view word) {
  return IsOneOf(word, {"session", "conversation", "thread", "chat", "dialog", "dialogue"});
}

std::string ReadableName(std::string_view name) {
  const bool plain =
      !name.empty() && !absl::ascii_isdigit(name[0]) &&
      std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; }) &&
      sqlite3_keyword_check(name.data(), static_cast<int>(name.size())) == 0;
  return plain ? std::string(name) : Quote(name);
}

}  // namespace coldshard::init

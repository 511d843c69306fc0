#include "storage/search/query_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace coldshard {
namespace {

constexpr size_t kMostQueryBytes = 4096;
// FTS5 parses and evaluates by recursion.
constexpr int64_t kMostNesting = 32;
constexpr const char* kRemedy =
    "close each quote and bracket, and give AND, OR and NOT a word on both sides";

// Takes the next word from `rest`. Spaces between quotes that open a word do not end it.
std::string_view TakeWord(std::string_view& rest) {
  size_t end = rest.find_first_not_of('(');
  if (end != std::string_view::npos && rest[end] == '"') {
    end = rest.find('"', end + 1);
  }
  end = std::min(rest.find_first_of(" \t\r\n", end), rest.size());
  const std::string_view word = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return word;
}

bool IsOperator(std::string_view word) { return word == "AND" || word == "OR" || word == "NOT"; }

// Brackets that pair up within the word, as in `f(x)`, are text. The others group.
std::string QuoteWord(std::string_view word) {
  const bool quoted =
      word.substr(std::min(word.find_first_not_of('('), word.size())).starts_with('"');
  auto unclosed = std::ranges::count(word, '(') - std::ranges::count(word, ')');
  std::string before;
  std::string after;
  for (; word.starts_with('(') && (quoted || unclosed > 0); --unclosed) {
    before += '(';
    word.remove_prefix(1);
  }
  for (; word.ends_with(')') && (quoted || unclosed < 0); ++unclosed) {
    after += ')';
    word.remove_suffix(1);
  }
  if (word.size() > 1 && word.ends_with('*')) {
    after.insert(0, "*");
    word.remove_suffix(1);
  }
  const bool as_it_is = word.empty() || (quoted && std::ranges::count(word, '"') == 1);
  if (quoted && !as_it_is && word.ends_with('"')) {
    word = word.substr(1, word.size() - 2);
  }
  return before + (as_it_is ? std::string(word) : AsPhrase(word)) + after;
}

std::string QuoteWords(ScratchIndex& scratch, std::string_view rest) {
  std::string query;
  bool after_operand = false;
  while (!rest.empty()) {
    const std::string word(TakeWord(rest));
    if (word.empty()) {
      continue;
    }
    // A word that is a query by itself, such as `title:foo`, keeps its meaning.
    const bool keep = IsOperator(word) || (word[0] != '*' && scratch.Parse(word).ok());
    const std::string next = keep ? word : QuoteWord(word);
    // FTS5 supplies AND between phrases, but not beside a bracket.
    const bool needs_and = after_operand && !IsOperator(next) && !next.starts_with(')') &&
                           (next.starts_with('(') || query.ends_with(')'));
    query += (needs_and ? " AND " : " ") + next;
    after_operand = !IsOperator(next) && !next.ends_with('(');
  }
  return query;
}

int64_t Nesting(std::string_view query) {
  int64_t depth = 0;
  int64_t deepest = 0;
  for (const char c : query) {
    depth = std::max<int64_t>(0, depth + (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0));
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

}  // namespace

std::string AsPhrase(std::string_view text) {
  std::string phrase = "\"";
  for (const char c : text) {
    phrase.append(c == '"' ? 2 : 1, c == '\0' ? ' ' : c);
  }
  return phrase + '"';
}

absl::StatusOr<std::string> PrepareQuery(ScratchIndex& scratch, const std::string& typed) {
  if (typed.size() > kMostQueryBytes || Nesting(typed) > kMostNesting) {
    return Error(Reason::kLimitExceeded,
                 fmt::format("a query may have {} bytes, and brackets {} deep", kMostQueryBytes,
                             kMostNesting),
                 "shorten it");
  }
  if (!scratch.HasTokens(typed)) {
    return Error(Reason::kBadRequest, "the query has no word that the index could hold",
                 "search for letters or digits; the trigram tokenizer needs three in a row");
  }
  std::string query = typed;
  std::ranges::replace(query, '\0', ' ');
  // A leading star asks FTS5 about itself.
  if (!query.starts_with('*') && scratch.Parse(query).ok()) {
    return query;
  }
  query = QuoteWords(scratch, query);
  if (const absl::Status parsed = scratch.Parse(query); !parsed.ok()) {
    return Is(parsed, Reason::kBadRequest)
               ? Error(Reason::kBadRequest, "the query is malformed: " + MessageOf(parsed), kRemedy)
               : parsed;
  }
  return query;
}

}  // namespace coldshard

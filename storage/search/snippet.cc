#include "storage/search/snippet.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "storage/search/fts5_function.h"

namespace coldshard {
namespace {

constexpr int kSnippetBytes = 140;
constexpr int kLeadBytes = 40;  // Before the first match.
constexpr int kTailBytes = 20;  // An end this near is not cut off.
constexpr int kNearTokens = 16;
constexpr size_t kMostWeighed = 256;

struct Occurrence {
  int phrase = 0;
  int column = 0;
  int token = 0;
};

// The tokens of one column, from `first` on, that a snippet could reach.
struct Window {
  struct Token {
    int start = 0;
    int end = 0;
    bool marked = false;
    bool continues = false;  // It is marked, and so is the one before, by the same match.
  };

  int first = 0;
  size_t anchor = 0;  // The position in `tokens` of the match to show.
  int seen = 0;
  std::vector<Token> tokens;

  bool IsComplete() const {
    return tokens.size() > anchor && tokens.back().start > tokens[anchor].start + kSnippetBytes;
  }
};

// Of the first few, the one with the most different phrases just after it.
Occurrence BestStart(const std::vector<Occurrence>& all) {
  Occurrence best;
  size_t most = 0;
  for (size_t i = 0; i < std::min(all.size(), kMostWeighed); ++i) {
    std::set<int> phrases;
    for (size_t j = i; j < all.size() && all[j].column == all[i].column &&
                       all[j].token < all[i].token + kNearTokens;
         ++j) {
      phrases.insert(all[j].phrase);
    }
    if (phrases.size() > most) {
      most = phrases.size();
      best = all[i];
    }
  }
  return best;
}

int NoteToken(void* context, int flags, const char* /*token*/, int /*size*/, int start, int end) {
  auto& window = *static_cast<Window*>(context);
  if ((flags & FTS5_TOKEN_COLOCATED) == 0 && window.seen++ >= window.first) {
    window.tokens.push_back({start, end});
  }
  return window.IsComplete() ? SQLITE_DONE : SQLITE_OK;
}

std::string Render(std::string_view text, const Window& window, std::string_view before,
                   std::string_view after) {
  const std::vector<Window::Token>& tokens = window.tokens;
  const size_t anchor = window.anchor;
  const int lead = tokens[anchor].start - kLeadBytes;
  size_t i = std::ranges::lower_bound(tokens, lead, {}, &Window::Token::start) - tokens.begin();
  int done = lead <= 0 ? 0 : tokens[i].start;
  const int limit = done + kSnippetBytes;
  std::string snippet = done == 0 ? "" : "...";
  const auto copy_to = [&](int end) {
    if (end > done) {
      snippet += text.substr(done, end - done);
      done = end;
    }
  };
  bool open = false;
  for (; i < tokens.size() && (i <= anchor || tokens[i].end <= limit); ++i) {
    // Trigrams overlap, so a token after a match may begin within it.
    if (open && !tokens[i].continues && tokens[i].start >= done) {
      snippet += after;
      open = false;
    }
    if (tokens[i].marked) {
      copy_to(tokens[i].start);
      snippet += std::exchange(open, true) ? "" : before;
      copy_to(tokens[i].end);
    }
  }
  snippet += open ? after : "";
  const auto size = static_cast<int>(text.size());
  copy_to(size - tokens[i - 1].end <= kTailBytes ? size : tokens[i - 1].end);
  return done == size ? snippet : snippet + "...";
}

std::string_view TextOf(sqlite3_value* value) {
  const auto* text = static_cast<const char*>(sqlite3_value_blob(value));
  return {text, static_cast<size_t>(sqlite3_value_bytes(value))};
}

void Snippet(const Fts5ExtensionApi* api, Fts5Context* row, sqlite3_context* result, int /*count*/,
             sqlite3_value** arguments) {
  int count = 0;
  int code = api->xInstCount(row, &count);
  std::vector<Occurrence> all(count);
  for (int i = 0; code == SQLITE_OK && i < count; ++i) {
    code = api->xInst(row, i, &all[i].phrase, &all[i].column, &all[i].token);
  }
  const Occurrence best = BestStart(all);
  const char* text = nullptr;
  int size = 0;
  Window window{.first = std::max(0, best.token - kLeadBytes)};
  window.anchor = best.token - window.first;
  code = code == SQLITE_OK ? api->xColumnText(row, best.column, &text, &size) : code;
  code = code == SQLITE_OK ? api->xTokenize(row, text, size, &window, NoteToken) : code;
  if ((code != SQLITE_OK && code != SQLITE_DONE) || window.anchor >= window.tokens.size()) {
    sqlite3_result_error_code(result, code == SQLITE_OK ? SQLITE_ERROR : code);
    return;
  }
  for (const Occurrence& each : all) {
    const int start = each.token - window.first;
    const int end = std::min(start + api->xPhraseSize(row, each.phrase),
                             static_cast<int>(window.tokens.size()));
    for (int i = std::max(start, 0); each.column == best.column && i < end; ++i) {
      window.tokens[i].marked = true;
      window.tokens[i].continues |= i > start;
    }
  }
  const std::string snippet =
      Render({text, static_cast<size_t>(size)}, window, TextOf(arguments[0]), TextOf(arguments[1]));
  sqlite3_result_text64(result, snippet.data(), snippet.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

}  // namespace

absl::Status DefineSnippet(Database& db) {
  return DefineFts5Function(db, "coldshard_snippet", Snippet);
}

std::optional<std::string> SnippetOfTerm(const Sieve& sieve, const std::string& text,
                                         const Marks& marks) {
  constexpr size_t kNone = SIZE_MAX;
  constexpr size_t kMostBeforeAMatch = 256;
  Window window{.anchor = kNone};
  std::vector<Window::Token>& tokens = window.tokens;
  tokens.reserve(kMostBeforeAMatch);
  sieve.Scan(text, [&](bool matches, int start, int end) {
    if (window.anchor == kNone && tokens.size() == kMostBeforeAMatch) {
      tokens.erase(tokens.begin(), tokens.end() - kLeadBytes);
    }
    window.anchor = std::min(window.anchor, matches ? tokens.size() : kNone);
    tokens.push_back({start, end, matches});
    return !window.IsComplete();
  });
  return window.anchor == kNone ? std::nullopt
                                : std::optional(Render(text, window, marks.before, marks.after));
}

}  // namespace coldshard

#include "storage/search/sieve.h"

#include <algorithm>

#include "storage/search/fts5_function.h"

namespace coldshard {
namespace {

constexpr const char* kName = "coldshard_sieve";
// No query can name it, since it is not UTF-8.
constexpr std::string_view kFiller = "\xff";

// Runs `tokenizer` with `visit(flags, token, start, end)`, which returns a SQLite result code.
template <typename Visit>
int ForEachToken(const fts5_tokenizer& type, Fts5Tokenizer* tokenizer, int purpose,
                 std::string_view text, Visit visit) {
  return type.xTokenize(
      tokenizer, &visit, purpose, text.data(), static_cast<int>(text.size()),
      [](void* context, int flags, const char* token, int size, int start, int end) {
        return (*static_cast<Visit*>(context))(flags, std::string_view(token, size), start, end);
      });
}

}  // namespace

absl::StatusOr<std::string> Sieve::Install(Database& db, const std::string& tokenizer) {
  ASSIGN_OR_RETURN(api_, Fts5Of(db));
  fts5_tokenizer type{Create, Delete, Tokenize};
  if (const int code = api_->xCreateTokenizer(api_, kName, this, &type, nullptr);
      code != SQLITE_OK) {
    return db.Failure(code);
  }
  return std::string(kName) + ' ' + tokenizer;
}

absl::Status Sieve::Narrow(absl::FunctionRef<absl::Status()> parse) {
  terms_.emplace();
  learning_ = true;
  absl::Status parsed = parse();
  learning_ = false;
  return parsed;
}

void Sieve::Scan(const std::string& text, absl::FunctionRef<bool(bool, int, int)> visit) const {
  ForEachToken(inner_type_, inner_, FTS5_TOKENIZE_DOCUMENT, text,
               [&](int, std::string_view token, int start, int end) {
                 return visit(LetsThrough(token), start, end) ? SQLITE_OK : SQLITE_DONE;
               });
}

// FTS5 may open the table anew before it has closed it.
int Sieve::Create(void* self, const char** words, int count, Fts5Tokenizer** out) {
  auto& sieve = *static_cast<Sieve*>(self);
  if (sieve.users_ == 0) {
    void* data = nullptr;
    const int named = std::min(count, 1);
    int code = sieve.api_->xFindTokenizer(sieve.api_, named == 0 ? nullptr : words[0], &data,
                                          &sieve.inner_type_);
    if (code == SQLITE_OK) {
      code = sieve.inner_type_.xCreate(data, words + named, count - named, &sieve.inner_);
    }
    if (code != SQLITE_OK) {
      return code;
    }
  }
  ++sieve.users_;
  *out = static_cast<Fts5Tokenizer*>(self);
  return SQLITE_OK;
}

void Sieve::Delete(Fts5Tokenizer* self) {
  auto& sieve = *reinterpret_cast<Sieve*>(self);
  if (--sieve.users_ == 0) {
    sieve.inner_type_.xDelete(sieve.inner_);
  }
}

int Sieve::Tokenize(Fts5Tokenizer* self, void* context, int purpose, const char* text, int size,
                    Emit emit) {
  auto& sieve = *reinterpret_cast<Sieve*>(self);
  const bool sifts = purpose == FTS5_TOKENIZE_DOCUMENT;
  return ForEachToken(
      sieve.inner_type_, sieve.inner_, purpose, std::string_view(text, size),
      [&](int flags, std::string_view token, int start, int end) {
        if (sieve.learning_) {
          sieve.terms_->push_back({std::string(token), (purpose & FTS5_TOKENIZE_PREFIX) != 0});
        } else if (sifts && !sieve.LetsThrough(token)) {
          token = kFiller;
        }
        return emit(context, flags, token.data(), static_cast<int>(token.size()), start, end);
      });
}

bool Sieve::LetsThrough(std::string_view token) const {
  return !terms_ || std::ranges::any_of(*terms_, [&](const Term& term) {
    return term.is_prefix ? token.starts_with(term.text) : token == term.text;
  });
}

}  // namespace coldshard

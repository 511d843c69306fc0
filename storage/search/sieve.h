// An FTS5 tokenizer that wraps another, and indexes only the tokens that one query names.
//
// FTS5 spends most of an insert on making an entry for each different token. So every other token
// becomes the same filler, which keeps the rest in their positions.
#pragma once

#include <sqlite3.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/sql/database.h"

namespace coldshard {

// Serves one FTS5 table, and must outlive its connection. At first, it lets every token through.
class Sieve {
 public:
  Sieve() = default;
  Sieve(const Sieve&) = delete;
  Sieve& operator=(const Sieve&) = delete;

  // Returns the `tokenize` option that puts this around `tokenizer`.
  absl::StatusOr<std::string> Install(Database& db, const std::string& tokenizer);

  // From now on it lets through what is named by the queries that `parse` has FTS5 parse.
  absl::Status Narrow(absl::FunctionRef<absl::Status()> parse);

  bool HasOneTerm() const { return terms_ && terms_->size() == 1; }

  // Once the table has been used: visits the tokens of `text`, while `visit` returns true. Some of
  // FTS5's tokenizers read the terminator.
  void Scan(const std::string& text,
            absl::FunctionRef<bool(bool let_through, int start, int end)> visit) const;

 private:
  struct Term {
    std::string text;
    bool is_prefix = false;
  };
  using Emit = int (*)(void*, int, const char*, int, int, int);

  static int Create(void* self, const char** words, int count, Fts5Tokenizer** out);
  static void Delete(Fts5Tokenizer* self);
  static int Tokenize(Fts5Tokenizer* self, void* context, int purpose, const char* text, int size,
                      Emit emit);
  bool LetsThrough(std::string_view token) const;

  fts5_api* api_ = nullptr;
  fts5_tokenizer inner_type_{};
  Fts5Tokenizer* inner_ = nullptr;
  int users_ = 0;
  bool learning_ = false;
  std::optional<std::vector<Term>> terms_;
};

}  // namespace coldshard

// A few words of a row, around its best matches.
//
// FTS5's own snippet() takes time in the square of a row's matches, which a long log makes minutes,
// and it counts tokens, of which a trigram index has one for each character.
#pragma once

#include <optional>
#include <string>

#include "storage/search/sieve.h"
#include "storage/sql/database.h"

namespace coldshard {

// What a snippet puts around each match.
struct Marks {
  std::string before;
  std::string after;
};

// Gives the connection `coldshard_snippet(FTS5_TABLE, BEFORE, AFTER)`: about 140 bytes of one
// column, with BEFORE and AFTER around each match, and "..." where it is cut.
absl::Status DefineSnippet(Database& db);

// The same without a table, for a query whose matches are just the tokens that `sieve` lets through
// for its one term. Nothing if `text` has none.
std::optional<std::string> SnippetOfTerm(const Sieve& sieve, const std::string& text,
                                         const Marks& marks);

}  // namespace coldshard

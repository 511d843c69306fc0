// A few words of a row, around its best matches.
//
// FTS5's own snippet() takes time in the square of a row's matches, which a long log makes minutes,
// and it counts tokens, of which a trigram index has one for each character.
#pragma once

#include "storage/sql/database.h"

namespace coldshard {

// Gives the connection `coldshard_snippet(FTS5_TABLE, BEFORE, AFTER)`: about 140 bytes of one
// column, with BEFORE and AFTER around each match, and "..." where it is cut.
absl::Status DefineSnippet(Database& db);

}  // namespace coldshard

#include "storage/search/score.h"

#include <algorithm>

#include "storage/search/fts5_function.h"

namespace coldshard {
namespace {

constexpr int64_t kPhraseWeight = 1'000'000;
constexpr int kLastEarlyToken = 999;

void Score(const Fts5ExtensionApi* api, Fts5Context* row, sqlite3_context* result, int /*count*/,
           sqlite3_value** /*arguments*/) {
  int64_t score = 1;
  int first_token = kLastEarlyToken;
  const int phrases = api->xPhraseCount(row);
  for (int phrase = 0; phrase < phrases; ++phrase) {
    Fts5PhraseIter at;
    int column = 0;
    int token = 0;
    if (const int code = api->xPhraseFirst(row, phrase, &at, &column, &token); code != SQLITE_OK) {
      sqlite3_result_error_code(result, code);
      return;
    }
    int64_t times = 0;
    for (; column >= 0; api->xPhraseNext(row, &at, &column, &token)) {
      ++times;
      first_token = std::min(first_token, token);
    }
    score += kPhraseWeight * times / (times + 1);
  }
  sqlite3_result_int64(result, score + kLastEarlyToken - first_token);
}

}  // namespace

absl::Status DefineScore(Database& db) { return DefineFts5Function(db, "coldshard_score", Score); }

}  // namespace coldshard

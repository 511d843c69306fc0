// What a person types into a search.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/search/query_text.h"
#include "tests/fuzz/target.h"

namespace coldshard::fuzz {
namespace {

struct Answer {
  int64_t score = 0;
  std::optional<std::string> snippet;

  bool operator==(const Answer&) const = default;
};

Answer Ask(ScratchIndex& index, std::string_view text, const std::string& query) {
  const std::vector<Value> row{Value::Text(text), Value::Text("amber birch")};
  const Marks marks{"[", "]"};
  Answer answer;
  const auto keep_score = [&](int64_t, int64_t score) {
    answer.score = score;
    return absl::OkStatus();
  };
  const auto keep_snippet = [&](int64_t, std::string made) { answer.snippet = std::move(made); };
  Require(index.Add(1, row).ok(), "text is indexed");
  Require(index.Match(query, keep_score).ok() && index.Snippets(query, marks, keep_snippet).ok(),
          "FTS5 takes every query that has been prepared");
  Require(index.Clear().ok(), "the index is cleared");
  const std::optional<std::string> at_once = index.SnippetAtOnce(row, marks);
  Require(!at_once || !answer.snippet || at_once == answer.snippet, "both ways give one snippet");
  return answer;
}

}  // namespace

std::vector<std::string> Seeds() {
  return {"amber birch", "(foo-bar OR \"what's up\") NOT f(x)*", "title:amber NEAR(a b, 2) ^c + d",
          "{title body}: /usr/bin AND " + AsPhrase("a \"quoted\" word")};
}

void Run(std::string_view input) {
  static const IndexDefinition kDefinition{"unicode61", {{"messages", {"body", "title"}}}};
  static ScratchIndex whole = ScratchIndex::Make(kDefinition).value();
  static ScratchIndex narrowed = ScratchIndex::Make(kDefinition).value();
  const absl::StatusOr<std::string> query = PrepareQuery(whole, std::string(input));
  if (!query.ok()) {
    Require(Is(query.status(), Reason::kBadRequest) || Is(query.status(), Reason::kLimitExceeded),
            query.status().ToString().c_str());
    return;
  }
  Require(narrowed.NarrowTo(*query).ok(), "an index is narrowed to any prepared query");
  Require(Ask(whole, input, *query) == Ask(narrowed, input, *query), "narrowing changes no answer");
}

}  // namespace coldshard::fuzz

// What a person types into a search.
#include "storage/search/query_text.h"
#include "tests/fuzz/target.h"

namespace coldshard::fuzz {

std::vector<std::string> Seeds() {
  return {"amber birch", "(foo-bar OR \"what's up\") NOT f(x)*", "title:amber NEAR(a b, 2) ^c + d",
          "{title body}: /usr/bin AND " + AsPhrase("a \"quoted\" word")};
}

void Run(std::string_view input) {
  static ScratchIndex index =
      ScratchIndex::Make({"unicode61", {{"messages", {"body", "title"}}}}).value();
  const absl::StatusOr<std::string> query = PrepareQuery(index, std::string(input));
  if (!query.ok()) {
    Require(Is(query.status(), Reason::kBadRequest) || Is(query.status(), Reason::kLimitExceeded),
            query.status().ToString().c_str());
    return;
  }
  Require(index.Add(1, {Value::Text(input), Value::Text("amber birch")}).ok(), "text is indexed");
  Require(index.Match(*query, [](int64_t, int64_t) { return absl::OkStatus(); }).ok(),
          "FTS5 takes every query that has been prepared");
}

}  // namespace coldshard::fuzz

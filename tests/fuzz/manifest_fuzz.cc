// What a shard keeps beside its chunks: a copy's layout, and the definition of a search index.
#include "storage/codec/layout.h"
#include "storage/search/definition.h"
#include "tests/fuzz/target.h"

namespace coldshard::fuzz {

std::vector<std::string> Seeds() {
  return {EncodeLayout({{"messages",
                         {{"id", Affinity::kText}, {"n", Affinity::kReal, true}},
                         {"rowid", "unindexed:fts"}},
                        {"parts", {{"data"}}, {}}}),
          EncodeDefinition({"unicode61", {{"messages", {"body", "title"}}, {"parts", {"body"}}}})
              .bytes()};
}

void Run(std::string_view input) {
  if (const absl::StatusOr<Layout> layout = DecodeLayout(input); layout.ok()) {
    Require(DecodeLayout(EncodeLayout(*layout)).value() == *layout,
            "a layout survives a round trip");
    for (const TableLayout& table : *layout) {
      for (const ColumnLayout& column : table.columns) {
        Require(column.affinity <= Affinity::kReal, "each affinity is one of the five");
      }
    }
  }
  const IndexDefinition definition = DecodeDefinition(input);
  Require(DecodeDefinition(EncodeDefinition(definition).bytes()) == definition,
          "a definition survives a round trip");
}

}  // namespace coldshard::fuzz

// A small FTS5 table in memory, which treats text exactly as a shard's index does.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/search/definition.h"

namespace coldshard {

// What a snippet puts around each match.
struct Marks {
  std::string before;
  std::string after;
};

// One thread at a time. `text` is always a value for each of the definition's Columns().
class ScratchIndex {
 public:
  // The definition must have a table. BAD_CONFIG if FTS5 refuses its tokenizer.
  static absl::StatusOr<ScratchIndex> Make(const IndexDefinition& definition);

  // In rising order of `doc`.
  absl::Status Add(int64_t doc, const std::vector<Value>& text);
  // Whether it is time to use what has been added, and clear it.
  bool IsFull() const;
  absl::Status Clear();

  // Visits each match, in order. BAD_REQUEST with FTS5's own words if the query is malformed.
  absl::Status Match(const std::string& query,
                     absl::FunctionRef<absl::Status(int64_t doc, int64_t score)> visit);

  // Whether the tokenizer finds anything in `words`. Clears the table.
  absl::StatusOr<bool> HasTokens(const std::string& words);

  // Visits the best few words of each match.
  absl::Status Snippets(const std::string& query, const Marks& marks,
                        absl::FunctionRef<void(int64_t doc, std::string snippet)> visit);

 private:
  ScratchIndex(std::unique_ptr<Database> db, const IndexDefinition& definition);

  std::unique_ptr<Database> db_;
  size_t columns_;
  std::string insert_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace coldshard

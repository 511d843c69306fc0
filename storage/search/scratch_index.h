// A small FTS5 table in memory, which treats text exactly as a shard's index does.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/search/definition.h"
#include "storage/search/sieve.h"
#include "storage/search/snippet.h"

namespace coldshard {

// One thread at a time. `text` is always a value for each of the definition's Columns().
class ScratchIndex {
 public:
  // The definition must have a table. BAD_CONFIG if FTS5 refuses its tokenizer.
  static absl::StatusOr<ScratchIndex> Make(const IndexDefinition& definition);

  ScratchIndex(ScratchIndex&&) = default;
  ScratchIndex& operator=(ScratchIndex&&) = delete;  // The sieve must outlive the connection.

  // Makes Add faster. What is added from now on can be searched for `query` alone.
  absl::Status NarrowTo(const std::string& query);

  // In rising order of `doc`.
  absl::Status Add(int64_t doc, const std::vector<Value>& text);
  // Whether it is time to use what has been added, and clear it.
  bool IsFull() const;
  absl::Status Clear();

  // Visits each match, in order. BAD_REQUEST with FTS5's own words if the query is malformed.
  absl::Status Match(const std::string& query,
                     absl::FunctionRef<absl::Status(int64_t doc, int64_t score)> visit);

  // BAD_REQUEST as for Match.
  absl::Status Parse(const std::string& query);

  // Whether the tokenizer finds anything in `words`.
  bool HasTokens(const std::string& words) const;

  // Visits the best few words of each match.
  absl::Status Snippets(const std::string& query, const Marks& marks,
                        absl::FunctionRef<void(int64_t doc, std::string snippet)> visit);

  // What Add and then Snippets would give, if that can be told without them: it can for most texts
  // once this is narrowed to a query of one word.
  std::optional<std::string> SnippetAtOnce(const std::vector<Value>& text,
                                           const Marks& marks) const;

 private:
  explicit ScratchIndex(const IndexDefinition& definition);

  std::unique_ptr<Sieve> sieve_ = std::make_unique<Sieve>();
  std::unique_ptr<Database> db_;
  std::string narrowed_to_;
  std::string insert_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace coldshard

#include "tests/support/searching.h"

#include <fmt/core.h>

namespace coldshard {

Searching::Searching() {
  spec_.tables[0].search = {"body"};
  spec_.tables[1].search = {"text"};
  GivenDefaultRoot();
}

absl::StatusOr<SearchResult> Searching::Page(const SearchRequest& request) {
  if (memory_ == nullptr || memory_->definition() != DefinitionOf(spec_)) {
    memory_ = std::make_unique<SearchMemory>(spec_);
  }
  SearchedStores stores{.file = *root_file_,
                        .archive = *archive_,
                        .memory = *memory_,
                        .shard_patience = shard_patience_,
                        .snapshot_patience = snapshot_patience_};
  ASSIGN_OR_RETURN(stores.binding, project().binding());
  for (const auto& [name, index] : indexes_) {
    ASSIGN_OR_RETURN(const Binding binding, project().binding(name));
    const Asking around = asking_.contains(name) ? asking_.at(name) : Asking();
    stores.shards.push_back(
        {name, [around, binding, shard = index](const auto& wanted, const auto& since) {
           around.before();
           auto found = FindInShard(*shard, binding, wanted, since);
           around.after();
           return found;
         }});
  }
  return Search(stores, request, [this](int64_t, int64_t) {
    on_progress_();
    return absl::OkStatus();
  });
}

void Searching::Append(const SearchResult& page, std::vector<std::string>& lines) {
  for (const ShardAnswer& shard : page.shards) {
    EXPECT_OK(shard.status);
  }
  for (const Hit& hit : page.hits) {
    // A restore may give a part, which has no primary key, another rowid.
    lines.push_back(fmt::format("{} {} {} {} {}", hit.session.ToString(), hit.table,
                                hit.table == "parts" ? "" : hit.row_key.ToString(), hit.snippet,
                                hit.score));
  }
}

std::vector<std::string> Searching::Hits(const std::string& query, int64_t page_size) {
  std::vector<std::string> lines;
  SearchRequest request{.query = query, .page_size = page_size, .marks = {"[", "]"}};
  do {
    const absl::StatusOr<SearchResult> page = Page(request);
    EXPECT_OK(page);
    Append(page.value_or(SearchResult()), lines);
    request.page_token = page.ok() ? page->next_page_token : "";
  } while (!request.page_token.empty());
  return lines;
}

absl::StatusOr<RebuildProgress> Searching::Rebuild(ShardIndex& shard,
                                                   const RebuildOptions& options) {
  return RebuildIndex(shard, options, [](const RebuildProgress&) { return absl::OkStatus(); });
}

void Searching::Park(const std::string& key) {
  EXPECT_OK(Archive(key));
  if (ShardOf(key) != "one") {
    EXPECT_OK(Rehome(key));
  }
}

}  // namespace coldshard

// One query over the root and every shard, in which each row counts once.
//
//   1. Every shard, at once: the best matches in its copies, and how far its index has got.
//   2. One snapshot of the root: its own matches, and the markers of all those sessions. As in a
//      read, a marker says which rows of which copy are not in the root.
//   3. Every shard again, for the documents that it has added since 1.
//
// A row leaves the root only after its copy is indexed. So one that the snapshot lacks was found
// in 1 or 3, and no snapshot is held while a shard is awaited.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "storage/root/root_file.h"
#include "storage/search/hits.h"
#include "storage/search/shard_matches.h"

namespace coldshard {

// FindInShard, wherever the shard is.
struct SearchedShard {
  std::string name;
  std::function<absl::StatusOr<ShardMatches>(const MatchRequest&, const IndexMark& since)> find;
};

struct SearchRequest {
  std::string query;   // As it was typed.
  SessionKey session;  // As the caller gave it. Empty for all.
  int64_t page_size = 0;
  std::string page_token;
  Marks marks;
};

struct ShardAnswer {
  std::string name;
  absl::Status status;  // If it is not OK, hits or their snippets are missing.
  std::string warning;
};

struct SearchResult {
  std::vector<Hit> hits;
  std::string next_page_token;
  std::vector<ShardAnswer> shards;
};

// See SearchService.Search. `progress` is called now and then, so that it can stop a long scan.
absl::StatusOr<SearchResult> Search(RootFile& file, ArchiveReader& archive, const Binding& binding,
                                    const std::vector<SearchedShard>& shards,
                                    const SearchRequest& request, const Progress& progress);

}  // namespace coldshard

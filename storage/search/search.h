// One query over the root and every shard, in which each row counts once.
//
// One snapshot of the root gives its own matches, and the markers of the sessions in which shards
// have found some. As in a read, a marker says which rows of which copy are not in the root. A row
// leaves the root only after its copy is indexed, so a shard that is asked after the snapshot has
// begun has every row that the snapshot lacks. There are two ways to arrange that.
//
// Side by side, which is tried first:
//   1. The snapshot begins. Every shard is asked, while the root finds its own matches.
//   2. It stays open a moment longer for the shards, and judges their matches.
// A rebuild leaves out copies that a restore has superseded, so this counts only if each shard
// still has the index generation that an earlier search saw.
//
// In turn, which holds no snapshot while a shard is awaited:
//   1. Every shard, at once: its matches, and how far its index has got.
//   2. The snapshot.
//   3. Every shard again, for the documents that it has added since 1.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "storage/root/root_file.h"
#include "storage/search/hits.h"
#include "storage/search/search_memory.h"
#include "storage/search/shard_matches.h"

namespace coldshard {

// FindInShard, wherever the shard is. `find` owns all that it uses: it is left running if it takes
// too long.
struct SearchedShard {
  std::string name;
  std::function<absl::StatusOr<ShardMatches>(const MatchRequest&, const IndexMark& since)> find;
};

// What a search runs on.
struct SearchedStores {
  RootFile& file;
  ArchiveReader& archive;
  SearchMemory& memory;
  Binding binding;  // The root's.
  std::vector<SearchedShard> shards;
  // How long a shard may take; and how long the root's snapshot waits for one, which with a
  // rollback journal is how long the application's writes do.
  absl::Duration shard_patience;
  absl::Duration snapshot_patience;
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
absl::StatusOr<SearchResult> Search(const SearchedStores& stores, const SearchRequest& request,
                                    const Progress& progress);

}  // namespace coldshard

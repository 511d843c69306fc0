// Asking a shard's active index.
#pragma once

#include <string>
#include <vector>

#include "storage/search/indexes.h"
#include "storage/search/matches.h"
#include "storage/search/shard_index.h"

namespace coldshard {

// How far an index had got. Its documents are numbered in the order that they were added.
struct IndexMark {
  IndexId index{};  // 0 on a shard that has never had a copy.
  int64_t next_doc = 0;
};

struct ShardMatches {
  std::vector<Match> matches;  // In order.
  bool more = false;           // Whether others may follow them.
  IndexMark mark;
  std::string warning;  // Why the index may lack rows, if it may.
};

// The matches in every indexed copy, whatever its state: only the root can say which rows count.
// If `since` is of the active index, only among the documents added since. DAMAGED if the index
// cannot answer.
absl::StatusOr<ShardMatches> FindInShard(ShardIndex& shard, const Binding& binding,
                                         const MatchRequest& request, const IndexMark& since);

}  // namespace coldshard

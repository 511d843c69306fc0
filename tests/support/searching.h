// A cluster whose messages and parts are searched.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/search/rebuild.h"
#include "storage/search/search.h"
#include "tests/support/cluster.h"

namespace coldshard {

// `messages.body` is in the application's FTS5 table, and `parts.text` is in none.
class Searching : public Cluster {
 protected:
  // Matches 111 messages and one part in each session.
  static constexpr const char* kQuery = "word1* OR a7 OR b7 OR c7 OR live7";

  Searching();

  absl::StatusOr<SearchResult> Page(const SearchRequest& request);

  // Every hit, as a line that says all but where it was found. Any failure fails the test.
  std::vector<std::string> Hits(const std::string& query = kQuery, int64_t page_size = 1000);
  static void Append(const SearchResult& page, std::vector<std::string>& lines);

  static absl::StatusOr<RebuildProgress> Rebuild(ShardIndex& shard,
                                                 const RebuildOptions& options = {});

  // Archives `key` on shard "one".
  void Park(const std::string& key);
  ShardIndex& one() { return *indexes_.at("one"); }

  // What runs each time that a shard is asked, by its name.
  struct Asking {
    std::function<void()> before = [] {};
    std::function<void()> after = [] {};
  };
  std::map<std::string, Asking> asking_;
  // Runs as a search begins, and as it scans the root.
  std::function<void()> on_progress_ = [] {};

  std::unique_ptr<SearchMemory> memory_;  // Without one, the next search goes in turn.
  absl::Duration shard_patience_ = absl::Minutes(5);
  absl::Duration snapshot_patience_ = absl::Minutes(5);
};

}  // namespace coldshard

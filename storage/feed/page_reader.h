// One page of the feed: one snapshot of the root, merged with chunks, which never change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/feed/archived_changes.h"
#include "storage/feed/change.h"
#include "storage/root/root_file.h"

namespace coldshard {

struct FeedRequest {
  std::string cursor;              // Empty: from the start.
  std::vector<std::string> kinds;  // Empty: all.
  int64_t page_size = 0;
};

// Nothing if the feed has first to be brought up to date with the schema, or with a copy that went
// meanwhile. No snapshot is held while a shard is read. A page may be empty without having caught
// up.
absl::StatusOr<std::optional<FeedPage>> ReadFeedPage(RootFile& file, ArchivedChanges& archived,
                                                     const Binding& binding,
                                                     const FeedRequest& request);

}  // namespace coldshard

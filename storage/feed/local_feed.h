// The change feed of a root on this machine (docs/feed.md).
#pragma once

#include "storage/feed/page_reader.h"
#include "storage/feed/root_feed.h"

namespace coldshard {

class LocalFeed final : public RootFeed {
 public:
  // Both must outlive it.
  LocalFeed(RootFile& file, ArchiveReader& archive)
      : file_(file), archive_(archive), archived_(archive) {}

  // First spends up to a second on what has no revision yet. The root must have been claimed.
  absl::StatusOr<FeedPage> Read(const Binding& binding, const FeedRequest& request);

  absl::StatusOr<FeedInfo> Inspect(const Binding& binding,
                                   const std::vector<std::string>& cursors) override;
  absl::Status Tend(const Binding& binding, const std::vector<std::string>& cursors) override;
  absl::Status AnnounceRehomes(const Binding& binding, const std::vector<Move>& moves) override;

 private:
  absl::Status CatchUp(const Binding& binding, absl::Time deadline);

  RootFile& file_;
  ArchiveReader& archive_;
  ArchivedChanges archived_;
};

}  // namespace coldshard

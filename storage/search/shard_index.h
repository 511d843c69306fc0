// Keeps a shard's search index in step with its copies (docs/search.md).
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "storage/search/definition.h"
#include "storage/shard/shard_file.h"
#include "storage/store.h"

namespace coldshard {

// Thread-safe. Touches no file until it is called.
class ShardIndex {
 public:
  ShardIndex(std::shared_ptr<ShardFile> file, ProjectSpec spec);

  ShardFile& file() const { return *file_; }
  const ProjectSpec& spec() const { return spec_; }
  // What the config asks for. The active index may be older than that.
  const IndexDefinition& definition() const { return definition_; }

  // Adds whatever the active index lacks of these sealed copies. Durable with the shard's next
  // durable commit. A damaged index stops no move: it is marked, and searches then report it.
  absl::Status Cover(const std::vector<CopyId>& copies, const Progress& progress);

  // Rewrites every generation, in bounded steps, so that none keeps a byte of a removed entry.
  // Where damage kept entries from being removed, that takes a rebuild, and so may be LEASE_HELD.
  absl::Status Rewrite(const Progress& progress);

  // The rebuilds that are going on. One process has a shard's file at a time, under its data
  // directory's lock, so a lease that is not among these is known to have no run.
  void NoteRunning(LeaseEpoch epoch);
  void NoteStopped(LeaseEpoch epoch);
  bool IsRunning(LeaseEpoch epoch);

 private:
  const std::shared_ptr<ShardFile> file_;
  const ProjectSpec spec_;
  const IndexDefinition definition_;
  absl::Mutex mutex_;
  std::multiset<LeaseEpoch> running_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

// What the searches of one root keep from one to the next.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "storage/search/indexes.h"
#include "storage/search/scratch_index.h"
#include "storage/sql/pool.h"

namespace coldshard {

// Each shard's active index generation, by the shard's name.
using ActiveIndexes = std::map<std::string, IndexId>;

// Thread-safe.
class SearchMemory {
 public:
  explicit SearchMemory(const ProjectSpec& spec) : definition_(DefinitionOf(spec)) {}

  const IndexDefinition& definition() const { return definition_; }

  // Lends `body` an empty table. Making one costs more than a search for a rare word.
  absl::Status WithScratch(absl::FunctionRef<absl::Status(ScratchIndex&)> body);

  // As of the last search, without the shards that failed it.
  ActiveIndexes active_indexes() const;
  void Remember(ActiveIndexes indexes);

 private:
  const IndexDefinition definition_;
  Pool<ScratchIndex> scratch_;
  mutable absl::Mutex mutex_;
  ActiveIndexes active_indexes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard

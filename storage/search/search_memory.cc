#include "storage/search/search_memory.h"

#include <memory>

namespace coldshard {

absl::Status SearchMemory::WithScratch(absl::FunctionRef<absl::Status(ScratchIndex&)> body) {
  std::unique_ptr<ScratchIndex> scratch = scratch_.Take();
  if (scratch == nullptr) {
    ASSIGN_OR_RETURN(ScratchIndex made, ScratchIndex::Make(definition_));
    scratch = std::make_unique<ScratchIndex>(std::move(made));
  }
  absl::Status status = body(*scratch);
  if (scratch->Clear().ok()) {
    scratch_.Return(std::move(scratch));
  }
  return status;
}

ActiveIndexes SearchMemory::active_indexes() const {
  const absl::MutexLock lock(&mutex_);
  return active_indexes_;
}

void SearchMemory::Remember(ActiveIndexes indexes) {
  const absl::MutexLock lock(&mutex_);
  active_indexes_ = std::move(indexes);
}

}  // namespace coldshard

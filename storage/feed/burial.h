// Gives tombstones to the rows of archived sessions that are deleted. They go in the root, like any
// others, so that no copy has to be kept for a consumer's sake.
#pragma once

#include "storage/root/root_file.h"
#include "storage/sessions/archive_reader.h"

namespace coldshard {

// Whether BuryDeleted has anything to do.
absl::StatusOr<bool> NeedsBurial(RootConnection& root);

// For the sessions that compaction has found deleted. Stops, between chunks, at `deadline`.
absl::Status BuryDeleted(RootFile& file, ArchiveReader& archive, const Binding& binding,
                         const Progress& progress, absl::Time deadline);

// For a session that is about to be discarded, whose copy `batch.peer` has. If that is damaged, the
// feed starts a new epoch instead. Does nothing if the feed is off.
absl::Status BuryDiscarded(RootFile& file, const Batch& batch, const Move& move,
                           const Progress& progress);

}  // namespace coldshard

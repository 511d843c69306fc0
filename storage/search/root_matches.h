// Finding the matches among the rows that are in the root.
#pragma once

#include <vector>

#include "storage/root/root_connection.h"
#include "storage/search/matches.h"
#include "storage/search/scratch_index.h"
#include "storage/store.h"

namespace coldshard {

// Inside a snapshot. It asks the application's FTS5 table where that will do, and passes every
// other row through `scratch`, a few MiB at a time. Rows of no session are left out.
absl::StatusOr<std::vector<Match>> FindInRoot(RootConnection& root,
                                              const IndexDefinition& definition,
                                              const MatchRequest& request, ScratchIndex& scratch,
                                              const Progress& progress);

}  // namespace coldshard

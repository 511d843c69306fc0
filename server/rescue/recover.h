// Rebuilding what the journal says of a project from its root and shards (docs/recovery.md).
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "server/coordinator/job.h"
#include "server/rescue/grounds.h"

namespace coldshard {

struct RecoverRequest {
  bool dry_run = false;
  std::set<std::string> lost_shards;  // To go on without, and remove from the project.
  bool accept_loss = false;           // Gives up the rows of which no shard has a copy.
  bool discard_unclaimed = false;     // Leaves the copies that the root does not know to GC.
};

struct RecoverReport {
  int64_t archived_sessions = 0;
  int64_t archived_rows = 0;
  int64_t interrupted_sessions = 0;  // Archived, with rows in the root: the sweep sees to them.
  int64_t released_sessions = 0;     // Whole in the root, and no longer fenced.
  int64_t lost_sessions = 0;
  int64_t lost_rows = 0;
  int64_t unclaimed_copies = 0;
  std::set<std::string> found_shards;  // Known to neither the config nor the journal.
  std::set<std::string> projects_on_disk;
};

// Deletes no row and no copy. It first only reads, and tells `job` of each session that has lost
// rows (failed) or has an unclaimed copy (blocked); a refusal then leaves everything as it was.
// After that, the project answers STORE_MISMATCH until this or a later run has finished.
//
// It is harmless on a sound project, except that it calls off the moves that are under way.
absl::StatusOr<RecoverReport> Recover(const Grounds& grounds, Job& job,
                                      const RecoverRequest& request);

}  // namespace coldshard

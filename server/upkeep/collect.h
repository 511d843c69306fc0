// Garbage collection (docs/upkeep.md).
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "server/coordinator/job.h"
#include "server/upkeep/estate.h"
#include "storage/journal/upkeep.h"

namespace coldshard {

struct CollectRequest {
  bool dry_run = false;         // Counts what is due now, without a recheck, and deletes nothing.
  bool accept_orphans = false;  // Goes on past a page that is mostly orphans.
};

struct CollectReport {
  int64_t rechecked_sessions = 0;
  int64_t queued_orphans = 0;
  int64_t deleted_sessions = 0;
  int64_t expired_sessions = 0;
  Collection copies;
};

// One run, as its stages share it.
struct CollectRun {
  const Estate& estate;
  Job& job;
  const CollectRequest request;
  std::set<std::string> shards;  // Those that answer, match the journal and have a file.
  CollectReport report;

  // Whatever became garbage by then has waited out its grace period.
  int64_t due_by_ms() const {
    const Project& project = *estate.project;
    return project.journal().NowMs() - absl::ToInt64Milliseconds(project.upkeep_options().gc.grace);
  }
};

// Rechecks parked sessions, discards the deleted and the expired, and deletes spare copies. A copy
// that is kept for lack of evidence is reported to `job` as blocked. It deletes nothing if the
// project is frozen, or has neither an anchor table nor a retention, or if any store does not match
// the journal. If a shard is out of reach, it fails after seeing to the others. Runs may overlap.
absl::StatusOr<CollectReport> Collect(const Estate& estate, Job& job,
                                      const CollectRequest& request);

// Its stages, in order.
absl::Status RecheckParked(CollectRun& run);
absl::Status DiscardSessions(CollectRun& run);
absl::Status DropSpares(CollectRun& run, const std::string& shard);

}  // namespace coldshard

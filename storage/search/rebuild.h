// Replaying a shard's chunks into another index generation, while the active one goes on serving.
//
//   take the lease -> batches, in copy order -> parity check -> promote
//                        ^__ copies that arrived meanwhile __/
//
// Each transaction checks the lease's epoch, and a batch commits with its cursor. So a run can stop
// anywhere, and the next does exactly what is left.
#pragma once

#include <cstdint>
#include <functional>

#include "storage/search/batch_limits.h"
#include "storage/search/rebuild_lease.h"

namespace coldshard {

class ShardIndex;

struct RebuildOptions {
  bool roll_back = false;     // Bring the previous generation up to date, and promote that.
  bool start_over = false;    // Discard what an earlier run built.
  bool skip_damaged = false;  // Leave out copies that cannot be read, instead of failing.
  LeaseEpoch take_over{};     // Take the lease from the running holder of this epoch.
  // `rows` is for each batch. At `deadline` the run commits what it has, and returns.
  BatchLimits limits;
};

struct RebuildProgress {
  IndexId index{};
  int64_t rows = 0;  // These three count this run's work.
  int64_t bytes = 0;
  int64_t copies = 0;
  int64_t total_copies = 0;  // What was pending when it began.
  bool promoted = false;
};

// Told after each commit. An error ends the run, and is returned.
using OnRebuildProgress = std::function<absl::Status(const RebuildProgress&)>;

// LEASE_HELD, naming the holder, while another run is going on. STALE_EPOCH, naming the new holder,
// once this one has been taken over. DAMAGED if a copy is, or if the parity check fails.
absl::StatusOr<RebuildProgress> RebuildIndex(ShardIndex& shard, const RebuildOptions& options,
                                             const OnRebuildProgress& on_progress);

}  // namespace coldshard

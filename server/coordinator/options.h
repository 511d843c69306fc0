// The limits under which the coordinator works: a struct for each section of the config.
#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace coldshard {

struct SweepOptions {
  // Whether `serve` sweeps by itself, and how long it rests once there is no backlog.
  bool automatic = true;
  absl::Duration interval = absl::Minutes(1);
  // A session is eligible this long after it finished, or after it was last restored.
  absl::Duration grace = absl::Hours(7 * 24);
  // A tick starts no further session once it has reached any of these.
  int64_t row_budget = 2'000'000;
  int64_t session_ceiling = 50'000;
  absl::Duration wall_time = absl::Seconds(30);
  // How many sessions a tick looks at to refresh its candidates.
  int64_t survey_sessions = 50'000;
  // Small sessions share their commits in groups of up to this size.
  int64_t group_sessions = 256;
  int64_t group_rows = 32'768;
  // The sweep stops once the root's live bytes are under this. 0 means no target.
  int64_t target_root_bytes = 0;
  // The size limit of the root, for the metrics. 0 means that only its disk limits it.
  int64_t root_ceiling_bytes = 0;
};

struct MoveOptions {
  // A lease that is not renewed for this long can be taken over.
  absl::Duration lease = absl::Seconds(30);
  // Attempts without progress before a migration is poisoned.
  int64_t max_attempts = 3;
  // The wait after a first failure. It doubles with each further one.
  absl::Duration retry_backoff = absl::Milliseconds(500);
  // How long a poisoned migration is set aside before it unwinds, and how long the sweep leaves
  // alone a session that it could not move.
  absl::Duration cooldown = absl::Hours(1);
  // Poisoned sessions in a row that open a project's breaker, and how often it then probes.
  int64_t breaker_threshold = 3;
  absl::Duration breaker_probe = absl::Minutes(5);
  // How long the journal keeps purged and abandoned migrations.
  absl::Duration history = absl::Hours(30 * 24);
};

struct PlacementOptions {
  // A shard with this many live bytes is full, and takes no new session.
  int64_t shard_bytes = int64_t{64} << 30;
  // Nor does one whose disk has less than this left.
  int64_t min_free_disk_bytes = int64_t{64} << 20;
  // New sessions are spread over this many shards, until one of those is full.
  int64_t filling_shards = 4;
  // Whether a new shard is opened when all are full. So it is where the config lists none.
  bool opens_shards = false;
};

struct GcOptions {
  // Whether `serve` collects by itself, and how long it rests between runs.
  bool automatic = true;
  absl::Duration interval = absl::Minutes(10);
  // How long garbage is kept. It is also the age of the oldest root backup that can be put back.
  absl::Duration grace = absl::Hours(7 * 24);
  // A session expires this long after it was archived. 0 means never.
  absl::Duration retention;
  // At most one recheck of the archived sessions starts in this time.
  absl::Duration recheck_interval = absl::Hours(24);
  int64_t batch_sessions = 4096;
  // A batch in which more than this share has newly lost its anchor unseen stops the run.
  int64_t max_orphan_percent = 50;
};

struct ScrubOptions {
  // Whether `serve` scrubs by itself. It starts at most one cycle in `interval`.
  bool automatic = true;
  absl::Duration interval = absl::Hours(7 * 24);
  int64_t bytes_per_second = int64_t{16} << 20;  // Before compression.
};

struct UpkeepOptions {
  GcOptions gc;
  ScrubOptions scrub;
  PlacementOptions placement;
};

}  // namespace coldshard

// The state of a shard's search index, and of its rebuild.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "storage/search/rebuild_lease.h"
#include "storage/search/shard_index.h"

namespace coldshard {

// The numbers are those of the API.
enum class Liveness {
  kRunning = 1,
  kStalled = 2,  // Its process is at it, but has committed nothing for a minute.
  kStopped = 3,  // It was killed or cancelled, or reached its deadline.
  kFailed = 4,
};

struct RebuildReport {
  RebuildLease lease;
  Liveness liveness = Liveness::kRunning;
  bool is_rollback = false;
  int64_t indexed_copies = 0;
  int64_t pending_copies = 0;
  int64_t arrived_copies = 0;  // Those of the pending that came after the snapshot.
};

struct IndexReport {
  IndexId active{};
  IndexId previous{};
  int64_t documents = 0;  // Added to the active index, removed ones included.
  bool drifted = false;   // The config asks for other columns or another tokenizer.
  std::string damage;
  int64_t skipped_copies = 0;
  std::optional<RebuildReport> rebuild;  // One that has not been promoted.
  std::string recovery;                  // What an operator should do, if anything.
};

// One snapshot. It writes nothing, and waits for no writer.
absl::StatusOr<IndexReport> ReportOnIndex(ShardIndex& shard, const std::string& shard_name,
                                          const Binding& binding);

// Why `index` may lack rows that `wanted` covers. Empty if it does not.
std::string WhyIncomplete(const SearchIndex& index, const IndexDefinition& wanted);

// Runs `body` in a snapshot of a shard that matches `binding`, unless it has never been claimed.
absl::Status ReadIfClaimed(ShardFile& file, const Binding& binding, ShardFile::Body body);

}  // namespace coldshard

#include "server/upkeep/rebalance.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "server/coordinator/paging.h"
#include "server/coordinator/placement.h"
#include "server/upkeep/shards.h"
#include "storage/journal/shards.h"

namespace coldshard {
namespace {

// The shards' stored bytes, as they will be once the moves planned so far are made.
class Scales {
 public:
  static absl::StatusOr<Scales> Of(Project& project) {
    Scales scales;
    ASSIGN_OR_RETURN(auto totals, ReadShardTotals(project));
    for (const auto& each : project.shards()) {
      const std::string& shard = each.first;
      ASSIGN_OR_RETURN(const ShardState state, project.journal().Get([&](JournalTxn& db) {
        return ReadShardState(db, project.name(), shard);
      }));
      if (state != ShardState::kOpen) {
        continue;
      }
      RETURN_IF_ERROR(project.Describe(shard).status());
      scales.bytes_[shard] = totals[shard].stats.stored_bytes;
      scales.mean_ += scales.bytes_[shard];
      if (const absl::StatusOr<int64_t> live = MeasureOpenShard(project, shard); live.ok()) {
        scales.room_[shard] = project.upkeep_options().placement.shard_bytes - *live;
      }
    }
    scales.mean_ /= std::max<int64_t>(1, std::ssize(scales.bytes_));
    return scales;
  }

  // Where the session should go, if anywhere. It is then counted there.
  std::optional<std::string> Place(const Location& location) {
    constexpr int64_t kTolerance = 20;
    const int64_t size = location.stats.stored_bytes;
    const auto source = bytes_.find(location.shard);
    if (source == bytes_.end() || source->second <= mean_ + mean_ / kTolerance) {
      return std::nullopt;
    }
    std::optional<std::string> target;
    for (const auto& [shard, room] : room_) {
      if (room >= size && (!target || bytes_[shard] < bytes_[*target])) {
        target = shard;
      }
    }
    // The two must not trade places, or the next run would move it back.
    if (!target || bytes_[*target] + size > source->second - size) {
      return std::nullopt;
    }
    source->second -= size;
    bytes_[*target] += size;
    room_[*target] -= size;
    return target;
  }

 private:
  std::map<std::string, int64_t> bytes_;
  std::map<std::string, int64_t> room_;  // Of the shards that take sessions.
  int64_t mean_ = 0;
};

}  // namespace

absl::StatusOr<Transfers> Rebalance(Project& project, Job& job, bool dry_run) {
  RETURN_IF_ERROR(project.Describe("").status());
  Mover mover(project, job, ReportStays(job));
  if (!dry_run) {
    RETURN_IF_ERROR(ResumeOpenMigrations(project, mover, [](const Migration& open) {
      return open.plan.direction == Direction::kRehome;
    }));
  }
  ASSIGN_OR_RETURN(Scales scales, Scales::Of(project));
  Transfers transfers;
  const auto count = [&](const std::string& from, const std::string& to, const CopyStats& stats) {
    ShardTotals& totals = transfers[{from, to}];
    ++totals.sessions;
    totals.stats += stats;
  };
  RETURN_IF_ERROR(ForEachLocation(project, [&](std::vector<Location>& page) {
    std::map<std::string, std::vector<MovePlan>> by_target;
    for (const Location& location : page) {
      const std::optional<std::string> target = scales.Place(location);
      if (target && dry_run) {
        count(location.shard, *target, location.stats);
        job.WouldMove(location.key, location.stats.rows);
      } else if (target) {
        by_target[*target].push_back(
            {.key = location.key, .direction = Direction::kRehome, .target_shard = *target});
      }
    }
    for (const auto& [target, plans] : by_target) {
      ASSIGN_OR_RETURN(const Group published, mover.Start(plans));
      for (const Migration& migration : published) {
        count(migration.source_shard, target, migration.stats);
      }
    }
    return job.CheckCancelled();
  }));
  RETURN_IF_ERROR(mover.Finish(/*retry=*/true));
  return transfers;
}

}  // namespace coldshard

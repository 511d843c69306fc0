#include "server/coordinator/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "server/log.h"
#include "storage/journal/shards.h"

namespace coldshard {
namespace {

// As MeasureOpenShard, but a full shard passes.
absl::StatusOr<int64_t> Measure(Project& project, const std::string& shard) {
  ASSIGN_OR_RETURN(const ShardState state, project.journal().Get([&](JournalTxn& db) {
    return ReadShardState(db, project.name(), shard);
  }));
  if (state != ShardState::kOpen) {
    return Error(Reason::kBadRequest, fmt::format("shard {} is draining", shard),
                 fmt::format("`coldshard shard add {}` opens it again", shard));
  }
  const absl::StatusOr<StoreInfo> info = project.Describe(shard);
  if (!info.ok()) {
    Log(LogLevel::kError, "shard_unavailable",
        {{"project", project.name()}, {"shard", shard}, {"error", MessageOf(info.status())}});
    return info.status();
  }
  const bool has_file = info->space.file_bytes > 0;
  if (has_file &&
      info->space.disk_free_bytes < project.upkeep_options().placement.min_free_disk_bytes) {
    return Error(Reason::kDiskFull,
                 fmt::format("the disk of shard {} has {} bytes left, which is under "
                             "placement.min_free_disk_bytes",
                             shard, info->space.disk_free_bytes),
                 "free some space there, or run `coldshard shard add NAME --node NODE`");
  }
  return info->space.live_bytes;
}

absl::Status Full(const std::string& shard) {
  return Error(Reason::kDiskFull, fmt::format("shard {} is full", shard),
               "run `coldshard shard add NAME`, or raise placement.shard_bytes");
}

// Callers that found the same shards full open the same new one.
absl::StatusOr<std::string> OpenNextShard(Project& project, const Project::Shards& known) {
  std::string name;
  RETURN_IF_ERROR(project.journal().Write([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(const ShardRecords records, ReadShards(db, project.name()));
    const auto has_name = [&](const auto& shard) { return SameName(shard.first, name); };
    const auto retired = [&](const auto& record) {
      return has_name(record) && record.second.state != ShardState::kOpen;
    };
    for (int number = 1; name.empty() || std::ranges::any_of(known, has_name) ||
                         std::ranges::any_of(records, retired);
         ++number) {
      name = fmt::format("shard-{}", number);
    }
    return WriteShard(db, project.name(), name, {.node = ""});
  }));
  RETURN_IF_ERROR(project.LoadShards());
  Log(LogLevel::kInfo, "shard_opened", {{"project", project.name()}, {"shard", name}});
  return name;
}

}  // namespace

absl::StatusOr<int64_t> MeasureOpenShard(Project& project, const std::string& shard) {
  ASSIGN_OR_RETURN(const int64_t bytes, Measure(project, shard));
  if (bytes >= project.upkeep_options().placement.shard_bytes) {
    return Full(shard);
  }
  return bytes;
}

absl::StatusOr<std::optional<std::string>> FindShardWithRoom(Project& project,
                                                             const FullShards& refused) {
  const PlacementOptions& options = project.upkeep_options().placement;
  std::vector<std::pair<int64_t, std::string>> open;
  absl::Status failure;
  absl::Status full;
  for (const auto& [shard, store] : project.shards()) {
    const absl::StatusOr<int64_t> bytes =
        refused.contains(shard) ? refused.at(shard) : Measure(project, shard);
    if (!bytes.ok()) {
      failure.Update(Is(bytes.status(), Reason::kBadRequest) ? absl::OkStatus() : bytes.status());
    } else if (*bytes >= options.shard_bytes) {
      full.Update(Full(shard));
    } else {
      open.emplace_back(*bytes, shard);
    }
  }
  if (!open.empty()) {
    const auto size = &std::pair<int64_t, std::string>::first;
    std::ranges::stable_sort(open, std::greater(), size);
    open.resize(std::min<size_t>(open.size(), options.filling_shards));
    return std::ranges::min_element(open, {}, size)->second;
  }
  // A missing file or a full disk is not mended by one more file beside it.
  RETURN_IF_ERROR(failure);
  if (options.opens_shards) {
    return std::nullopt;
  }
  RETURN_IF_ERROR(full);
  return Error(Reason::kDiskFull, "no shard takes new sessions", "coldshard shard add NAME");
}

absl::StatusOr<std::string> PickShard(Project& project, const FullShards& refused) {
  const Project::Shards known = project.shards();
  ASSIGN_OR_RETURN(const std::optional<std::string> shard, FindShardWithRoom(project, refused));
  return shard ? *shard : OpenNextShard(project, known);
}

}  // namespace coldshard

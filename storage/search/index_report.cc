#include "storage/search/index_report.h"

#include <fmt/core.h>

#include "absl/time/clock.h"

namespace coldshard {
namespace {

constexpr absl::Duration kStalledAfter = absl::Minutes(1);

Liveness LivenessOf(ShardIndex& shard, const RebuildLease& lease) {
  if (!shard.IsRunning(lease.epoch)) {
    return lease.error.empty() ? Liveness::kStopped : Liveness::kFailed;
  }
  return absl::Now() - absl::FromUnixMillis(lease.heartbeat_ms) > kStalledAfter
             ? Liveness::kStalled
             : Liveness::kRunning;
}

std::string Recovery(const IndexReport& report, const std::string& shard_name) {
  std::string command = "coldshard rebuild-index --shard " + shard_name;
  if (!report.rebuild) {
    if (report.drifted || !report.damage.empty()) {
      return fmt::format("run `{}`", command);
    }
    return report.skipped_copies == 0
               ? ""
               : fmt::format("put back a backup of the shard's file, then run `{}`", command);
  }
  command += report.rebuild->is_rollback ? " --roll-back" : "";
  switch (report.rebuild->liveness) {
    case Liveness::kRunning:
      break;
    case Liveness::kStalled:
      return fmt::format("run `{} --take-over {}`", command, Raw(report.rebuild->lease.epoch));
    case Liveness::kStopped:
      return fmt::format("run `{}`, which resumes it", command);
    case Liveness::kFailed:
      return fmt::format("mend what its error names, then run `{}`, which resumes it", command);
  }
  return "";
}

}  // namespace

absl::StatusOr<IndexReport> ReportOnIndex(ShardIndex& shard, const std::string& shard_name,
                                          const Binding& binding) {
  IndexReport report;
  RETURN_IF_ERROR(ReadIfClaimed(shard.file(), binding, [&](Database& db) {
    Indexes indexes(db);
    ASSIGN_OR_RETURN(const RebuildLease lease, ReadLease(db));
    ASSIGN_OR_RETURN(const std::vector<SearchIndex> all, indexes.All());
    for (const SearchIndex& index : all) {
      if (index.state == IndexState::kActive) {
        report.active = index.id;
        report.documents = index.next_doc;
        report.drifted = index.definition != shard.definition();
        report.damage = index.damage;
        report.skipped_copies = index.skipped_copies;
      } else if (index.state == IndexState::kPrevious) {
        report.previous = index.id;
      }
      if (index.id == lease.index) {
        ASSIGN_OR_RETURN(const int64_t needed, indexes.CountNeeded());
        ASSIGN_OR_RETURN(const int64_t pending, indexes.CountPending(index.id, {}));
        ASSIGN_OR_RETURN(const int64_t arrived, indexes.CountPending(index.id, lease.snapshot));
        report.rebuild = {.lease = lease,
                          .liveness = LivenessOf(shard, lease),
                          .is_rollback = index.state == IndexState::kPrevious,
                          .indexed_copies = needed - pending,
                          .pending_copies = pending,
                          .arrived_copies = arrived};
      }
    }
    return absl::OkStatus();
  }));
  report.recovery = Recovery(report, shard_name);
  return report;
}

std::string WhyIncomplete(const SearchIndex& index, const IndexDefinition& wanted) {
  if (index.definition != wanted) {
    return "its index has other columns or another tokenizer than the config, until `coldshard "
           "rebuild-index`";
  }
  return index.skipped_copies == 0
             ? ""
             : fmt::format("its index leaves out damaged copies: {}", index.skipped_copies);
}

absl::Status ReadIfClaimed(ShardFile& file, const Binding& binding, ShardFile::Body body) {
  const absl::Status status = file.Read([&](Database& db) {
    ASSIGN_OR_RETURN(const StoreInfo info, ShardLedger(db).Check(binding));
    return info.store_id.empty() ? absl::OkStatus() : body(db);
  });
  return binding.store_id.empty() && Is(status, Reason::kStoreMissing) ? absl::OkStatus() : status;
}

}  // namespace coldshard

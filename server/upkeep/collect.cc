#include "server/upkeep/collect.h"

#include "server/log.h"

namespace coldshard {
namespace {

absl::Status RunStages(CollectRun& run) {
  Project& project = *run.estate.project;
  RETURN_IF_ERROR(project.Describe("").status());
  absl::Status failure;
  for (const auto& [shard, store] : project.shards()) {
    const absl::StatusOr<StoreInfo> info = project.Describe(shard);
    // It may be the journal that is wrong, and then its word on the other shards is worth nothing.
    RETURN_IF_ERROR(Is(info.status(), Reason::kStoreMismatch) ? info.status() : absl::OkStatus());
    failure.Update(info.status());
    if (info.ok() && !info->store_id.empty()) {
      run.shards.insert(shard);
    }
  }
  if (!run.request.dry_run) {
    // Puts back missing fences, which is how the root learns that deletions may have gone unseen.
    ASSIGN_OR_RETURN(const Binding binding, project.binding());
    RETURN_IF_ERROR(project.root().Tidy(binding));
    RETURN_IF_ERROR(RecheckParked(run));
  }
  RETURN_IF_ERROR(DiscardSessions(run));
  for (const std::string& shard : run.shards) {
    failure.Update(DropSpares(run, shard));
  }
  return failure;
}

}  // namespace

absl::StatusOr<CollectReport> Collect(const Estate& estate, Job& job,
                                      const CollectRequest& request) {
  Project& project = *estate.project;
  JournalDb& journal = project.journal();
  RETURN_IF_ERROR(project.CheckUnfrozen());
  const int64_t now_ms = journal.NowMs();
  CollectRun run{estate, job, request};
  absl::Status status = RunStages(run);
  if (!request.dry_run) {
    Collection& copies = run.report.copies;
    copies.ran_at_ms = now_ms;
    copies.failure = absl::IsCancelled(status) ? "" : MessageOf(status);
    const bool acted = copies.collected_copies + run.report.queued_orphans > 0;
    Log(acted ? LogLevel::kInfo : LogLevel::kDebug, "gc",
        {{"project", project.name()},
         {"orphans", run.report.queued_orphans},
         {"copies", copies.collected_copies},
         {"kept", copies.kept_copies}});
    status.Update(journal.Write(
        [&](JournalTxn& db) { return RecordCollection(db, project.name(), copies); }));
  }
  RETURN_IF_ERROR(status);
  return run.report;
}

}  // namespace coldshard

// Ending deleted and expired sessions, each by a restore that brings back nothing. This only
// proposes them: the journal and the root decide, under their locks.
#include <algorithm>
#include <span>

#include "server/coordinator/fault.h"
#include "server/coordinator/mover.h"
#include "server/coordinator/paging.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/holds.h"
#include "storage/journal/locations.h"

namespace coldshard {
namespace {

class Discarder {
 public:
  explicit Discarder(CollectRun& run)
      : run_(run),
        project_(*run.estate.project),
        options_(project_.upkeep_options().gc),
        mover_(project_, run.job, [&run](const Setback& setback) {
          const Fault fault = Classify(setback.why);
          const bool passed_over =
              fault == Fault::kRefusal || setback.migration.id == MigrationId{};
          if (!passed_over && fault != Fault::kLeaseLost) {
            run.job.Failed(setback.migration.plan.key, setback.migration.stats.rows, setback.why);
          }
        }) {}

  absl::Status Run() {
    if (!run_.request.dry_run) {
      RETURN_IF_ERROR(ResumeOpenMigrations(project_, mover_, [&](const Migration& open) {
        return open.plan.discard != Discard::kNo && run_.shards.contains(open.source_shard);
      }));
    }
    RETURN_IF_ERROR(DiscardDeleted());
    RETURN_IF_ERROR(DiscardOrphans());
    RETURN_IF_ERROR(options_.retention > absl::ZeroDuration() ? Expire() : absl::OkStatus());
    return mover_.Finish(/*retry=*/true);
  }

 private:
  absl::Status DiscardDeleted() {
    DeletedPage page;
    do {
      ASSIGN_OR_RETURN(const Binding binding, project_.binding());
      ASSIGN_OR_RETURN(page, run_.estate.root->ListDeleted(binding, run_.due_by_ms(), page.next,
                                                           options_.batch_sessions));
      RETURN_IF_ERROR(Propose(page.generations, Discard::kIfDeleted, run_.due_by_ms()));
    } while (page.next != Generation{});
    return absl::OkStatus();
  }

  absl::Status DiscardOrphans() {
    for (Generation after{};;) {
      ASSIGN_OR_RETURN(const auto orphans, project_.journal().Get([&](JournalTxn& db) {
        return ListOrphans(db, project_.name(), after, Generation{INT64_MAX},
                           options_.batch_sessions);
      }));
      if (orphans.empty()) {
        return absl::OkStatus();
      }
      after = orphans.rbegin()->first;
      std::vector<Generation> due;
      for (const auto& [generation, found_at_ms] : orphans) {
        if (found_at_ms <= run_.due_by_ms()) {
          due.push_back(generation);
        }
      }
      RETURN_IF_ERROR(Propose(due, Discard::kIfDeleted, run_.due_by_ms()));
    }
  }

  // Generations are in order of age, so the walk ends at the first page that has none to expire.
  absl::Status Expire() {
    const int64_t archived_by_ms =
        project_.journal().NowMs() - absl::ToInt64Milliseconds(options_.retention);
    for (Generation after{};;) {
      ASSIGN_OR_RETURN(const std::vector<Location> page,
                       project_.journal().Get([&](JournalTxn& db) {
                         return ListLocations(db, project_.name(), after, options_.batch_sessions);
                       }));
      std::vector<Generation> expired;
      for (const Location& location : page) {
        after = location.generation;
        if (location.archived_at_ms <= archived_by_ms) {
          expired.push_back(location.generation);
        }
      }
      if (expired.empty()) {
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(Propose(expired, Discard::kExpire, archived_by_ms));
    }
  }

  absl::Status Propose(std::span<const Generation> generations, Discard discard, int64_t by_ms) {
    int64_t& count =
        discard == Discard::kExpire ? run_.report.expired_sessions : run_.report.deleted_sessions;
    std::vector<MovePlan> plans;
    for (const Generation& generation : generations) {
      ASSIGN_OR_RETURN(const auto location, project_.journal().Get([&](JournalTxn& db) {
        return FindLocation(db, project_.name(), generation);
      }));
      ASSIGN_OR_RETURN(const bool ready, location&& run_.shards.contains(location->shard)
                                             ? MayCollect(run_.estate, location->key, generation)
                                             : false);
      if (ready) {
        plans.push_back({.key = location->key,
                         .direction = Direction::kRestore,
                         .finished_by_ms = by_ms,
                         .renews_grace = false,
                         .discard = discard});
      }
      if (&generation == &generations.back() ||
          std::ssize(plans) == project_.sweep_options().group_sessions) {
        ASSIGN_OR_RETURN(const Group published,
                         run_.request.dry_run ? Group(plans.size()) : mover_.Start(plans));
        count += std::ssize(published);
        plans.clear();
      }
    }
    return absl::OkStatus();
  }

  CollectRun& run_;
  Project& project_;
  const GcOptions& options_;
  Mover mover_;
};

}  // namespace

absl::Status DiscardSessions(CollectRun& run) { return Discarder(run).Run(); }

}  // namespace coldshard

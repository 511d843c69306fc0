#include "server/rescue/recover.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "server/log.h"
#include "server/rescue/census.h"
#include "storage/journal/recovery.h"

namespace coldshard {
namespace {

void Count(const Verdict& verdict, RecoverReport& report) {
  report.unclaimed_copies += std::ssize(verdict.unclaimed);
  if (verdict.home) {
    ++report.archived_sessions;
    report.archived_rows += verdict.marker->stats.rows;
    report.interrupted_sessions += verdict.marker->rows_in_root > 0 ? 1 : 0;
  } else if (verdict.lost_rows() > 0) {
    ++report.lost_sessions;
    report.lost_rows += verdict.lost_rows();
  } else if (verdict.marker && (verdict.marker->standing == Standing::kLeaving ||
                                verdict.marker->standing == Standing::kArchived)) {
    ++report.released_sessions;
  }
}

void Tell(const Verdict& verdict, Job& job) {
  if (const int64_t rows = verdict.lost_rows(); rows > 0) {
    job.Failed(verdict.marker->key, rows,
               Error(Reason::kStoreMissing,
                     fmt::format("no shard has its copy, and the root lacks {} of its {} rows",
                                 rows, verdict.marker->stats.rows)));
  }
  for (const auto& [shard, copy] : verdict.unclaimed) {
    job.Blocked(copy.key, copy.stats.rows,
                Error(Reason::kStoreMismatch,
                      fmt::format("copy {} on shard {} is unclaimed: the root does not know it",
                                  Raw(copy.copy), shard)));
  }
}

class Recovery {
 public:
  Recovery(const Grounds& grounds, Job& job, const RecoverRequest& request)
      : grounds_(grounds), project_(*grounds.project), job_(job), request_(request) {}

  absl::StatusOr<RecoverReport> Run() {
    ASSIGN_OR_RETURN(Muster muster, MusterStores(grounds_, request_.lost_shards));
    witnesses_ = std::move(muster.witnesses);
    RETURN_IF_ERROR(Survey());
    if (!request_.dry_run) {
      RETURN_IF_ERROR(CheckConsent());
      RETURN_IF_ERROR(TakeOver());
      // Moves may have gone on during the survey. Now none can, so this count is the true one.
      RETURN_IF_ERROR(ForEachPage([&](const CensusPage& page) { return Apply(page); }));
      RETURN_IF_ERROR(Finish());
    }
    for (const auto& [shard, witness] : witnesses_) {
      if (witness.is_news && !IsLeftAlone(shard, witness)) {
        report_.found_shards.insert(shard);
      }
    }
    report_.projects_on_disk = std::move(muster.projects);
    return report_;
  }

 private:
  absl::Status ForEachPage(absl::FunctionRef<absl::Status(const CensusPage&)> visit) {
    report_ = {};
    return TakeCensus(witnesses_, project_.upkeep_options().gc.batch_sessions,
                      [&](const CensusPage& page) {
                        RETURN_IF_ERROR(job_.CheckCancelled());
                        for (const Verdict& verdict : page.verdicts) {
                          Count(verdict, report_);
                        }
                        return visit(page);
                      });
  }

  absl::Status Survey() {
    return ForEachPage([&](const CensusPage& page) {
      for (const Verdict& verdict : page.verdicts) {
        Tell(verdict, job_);
        if (verdict.home) {
          homes_.insert(verdict.home->shard);
        }
      }
      return absl::OkStatus();
    });
  }

  // A shard that was removed stays so, unless a session turns out to live there.
  bool IsLeftAlone(const std::string& shard, const Witness& witness) const {
    return witness.record.state == ShardState::kRemoved && !homes_.contains(shard);
  }

  absl::Status CheckConsent() const {
    if (report_.lost_sessions > 0 && !request_.accept_loss) {
      return Error(Reason::kStoreMissing,
                   fmt::format("no shard has {} row(s) of {} session(s) of project {}",
                               report_.lost_rows, report_.lost_sessions, project_.name()),
                   "put back the missing shard, or a newer root; or, to give those rows up for "
                   "good, add --accept-loss");
    }
    if (report_.unclaimed_copies > 0 && witnesses_.at("").credentials.store_id.empty() &&
        !request_.discard_unclaimed) {
      return Error(Reason::kStoreMismatch,
                   fmt::format("nothing was ever archived from the root of project {}, yet its "
                               "shards hold sessions",
                               project_.name()),
                   "check `root` in the config; or, to give the archive up, add "
                   "--discard-unclaimed");
    }
    return absl::OkStatus();
  }

  // The journal first: once a store has a new id, only a finished recovery may bind it.
  absl::Status TakeOver() {
    JournalDb& journal = project_.journal();
    RETURN_IF_ERROR(journal.Write([&](JournalTxn& db) {
      ASSIGN_OR_RETURN(highest_, BeginRecovery(db, project_.name(), run_, journal.NowMs()));
      return absl::OkStatus();
    }));
    // Again, since a store may have been claimed during the survey.
    ASSIGN_OR_RETURN(Muster muster, MusterStores(grounds_, request_.lost_shards));
    witnesses_ = std::move(muster.witnesses);
    std::erase_if(witnesses_,
                  [&](const auto& each) { return IsLeftAlone(each.first, each.second); });
    // The ids just read must not be those that a later run has given out.
    RETURN_IF_ERROR(
        journal.Read([&](JournalTxn& db) { return RequireRecovery(db, project_.name(), run_); }));
    for (auto& [shard, witness] : witnesses_) {
      if (!witness.credentials.store_id.empty()) {
        ASSIGN_OR_RETURN(witness.credentials,
                         witness.rescue->Adopt({journal.id(), witness.credentials.store_id}));
        highest_ = std::max(highest_, witness.credentials.highest_migration);
        stores_[shard].store_id = witness.credentials.store_id;
      }
    }
    // A call that was bound before this run, and is bound again after it, is then refused too.
    for (const auto& [shard, store] : stores_) {
      RETURN_IF_ERROR(Settle(shard, {}));
    }
    return absl::OkStatus();
  }

  absl::Status Settle(const std::string& shard, const Settlement& settlement) {
    const Witness& witness = witnesses_.at(shard);
    Binding binding = witness.binding();
    binding.oldest_open = MigrationId{Raw(highest_) + 1};
    ASSIGN_OR_RETURN(stores_.at(shard).revision, witness.rescue->Settle(binding, settlement));
    return absl::OkStatus();
  }

  std::map<std::string, Settlement> PlanSettlements(const CensusPage& page) const {
    std::map<std::string, Settlement> plans;
    const auto make = [&](const HeldCopy& copy, bool live) {
      if (copy.holding.standing != (live ? Standing::kLive : Standing::kSuperseded)) {
        Settlement& plan = plans[copy.shard];
        (live ? plan.live : plan.superseded).push_back(copy.holding.copy);
      }
    };
    for (const Verdict& verdict : page.verdicts) {
      if (verdict.home) {
        make(*verdict.home, /*live=*/true);
      } else if (verdict.marker) {
        plans[""].forgotten.push_back(verdict.marker->generation);
      }
      for (const HeldCopy& spare : verdict.spares) {
        make(spare, /*live=*/false);
      }
      // Live, because GC passes over such copies, and every later run finds them unclaimed again.
      for (const HeldCopy& copy : verdict.unclaimed) {
        make(copy, /*live=*/!request_.discard_unclaimed);
      }
    }
    return plans;
  }

  absl::Status Apply(const CensusPage& page) {
    RETURN_IF_ERROR(CheckConsent());
    std::vector<Location> locations;
    for (const Verdict& verdict : page.verdicts) {
      if (verdict.home) {
        const auto& [shard, copy] = *verdict.home;
        locations.push_back(
            {copy.key, shard, copy.copy, copy.generation, copy.stats, project_.journal().NowMs()});
        ++stores_.at(shard).totals.sessions;
        stores_.at(shard).totals.stats += copy.stats;
      } else if (verdict.lost_rows() > 0) {
        Log(LogLevel::kError, "rows_given_up",
            {{"project", project_.name()},
             {"session", verdict.marker->key.ToString()},
             {"rows", verdict.lost_rows()}});
      }
    }
    // The root last: its marker is what shows a later run that a copy is only a spare.
    const std::map<std::string, Settlement> plans = PlanSettlements(page);
    for (auto plan = plans.rbegin(); plan != plans.rend(); ++plan) {
      RETURN_IF_ERROR(Settle(plan->first, plan->second));
    }
    return WriteJournal([&](JournalTxn& db) {
      return ReplaceLocations(db, project_.name(), page.after, page.last, locations);
    });
  }

  absl::Status Finish() {
    const std::string& name = project_.name();
    RETURN_IF_ERROR(WriteJournal([&](JournalTxn& db) {
      for (const auto& [shard, witness] : witnesses_) {
        ShardRecord record = witness.record;
        record.state = record.state == ShardState::kRemoved ? ShardState::kOpen : record.state;
        RETURN_IF_ERROR(shard.empty() ? absl::OkStatus() : WriteShard(db, name, shard, record));
      }
      for (const std::string& shard : request_.lost_shards) {
        RETURN_IF_ERROR(WriteShard(db, name, shard, {.state = ShardState::kRemoved}));
      }
      return FinishRecovery(db, name, stores_, highest_);
    }));
    Log(LogLevel::kInfo, "recovered",
        {{"project", name},
         {"archived", report_.archived_sessions},
         {"lost", report_.lost_sessions},
         {"unclaimed", report_.unclaimed_copies}});
    return project_.LoadShards();
  }

  // Never redoable: the last write vouches for all the others.
  absl::Status WriteJournal(JournalDb::Body body) {
    return project_.journal().Write([&](JournalTxn& db) {
      RETURN_IF_ERROR(RequireRecovery(db, project_.name(), run_));
      return body(db);
    });
  }

  const Grounds& grounds_;
  Project& project_;
  Job& job_;
  const RecoverRequest& request_;
  const std::string run_ = RandomId();
  Witnesses witnesses_;
  std::set<std::string> homes_;
  std::map<std::string, RecoveredStore> stores_;
  MigrationId highest_{};
  RecoverReport report_;
};

}  // namespace

absl::StatusOr<RecoverReport> Recover(const Grounds& grounds, Job& job,
                                      const RecoverRequest& request) {
  return Recovery(grounds, job, request).Run();
}

}  // namespace coldshard

#include "server/coordinator/sweeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "server/coordinator/fault.h"
#include "server/coordinator/feed.h"
#include "server/coordinator/forecast.h"
#include "server/coordinator/paging.h"
#include "server/coordinator/placement.h"
#include "storage/journal/backlog.h"
#include "storage/journal/projects.h"

namespace coldshard {
namespace {

constexpr int64_t kRowsWorthAThread = 8192;
constexpr int64_t kRowsPerSession = 64;  // What a session's own steps cost, in rows.
// Counting a long backlog's rows at every tick would make its drain quadratic.
constexpr int64_t kWorkPerSurvey = 30;

}  // namespace

bool BreakerIsOpen(const Project& project, const ProjectState& state) {
  return state.poisoned_streak >= project.context().options.breaker_threshold;
}

absl::Status Sweeper::Tick(Job& job) {
  const int64_t now_ms = project_.journal().NowMs();
  std::erase_if(snubs_, [&](const auto& entry) { return entry.second.until_ms <= now_ms; });
  reported_.clear();
  detours_ = {};
  RETURN_IF_ERROR(RunTick(job, EligibleByMs(project_), /*draining=*/false).status());
  for (const Setback& waiting : detours_.waiting()) {
    job.Failed(waiting.migration.plan.key, waiting.migration.stats.rows, waiting.why);
  }
  return absl::OkStatus();
}

absl::Status Sweeper::Drain(Job& job) {
  const MoveOptions& options = project_.context().options;
  // Fixed, so that an application that keeps finishing sessions cannot keep this going for ever.
  const int64_t finished_by_ms = EligibleByMs(project_);
  int64_t busy_ticks = 0;
  detours_ = {};
  for (bool acted = true; acted;) {
    acted = false;
    RETURN_IF_ERROR(project_.journal().Write(
        [&](JournalTxn& db) { return RestartCycles(db, project_.name()); }, Durability::kRedoable));
    for (bool surveyed = false, audited = false, backlog = false;
         !surveyed || !audited || backlog;) {
      const int64_t rows_before = static_cast<int64_t>(job.tally().rows_done);
      const absl::StatusOr<Findings> found = RunTick(job, finished_by_ms, /*draining=*/true);
      busy_ticks = static_cast<int64_t>(job.tally().rows_done) > rows_before ? 0 : busy_ticks;
      if (Is(found.status(), Reason::kBusy) && ++busy_ticks < options.max_attempts) {
        RETURN_IF_ERROR(job.Sleep(options.retry_backoff * busy_ticks));
        acted = backlog = true;
        continue;
      }
      RETURN_IF_ERROR(found.status());
      acted |= found->acted;
      surveyed |= found->survey_ended;
      audited |= found->audit_ended;
      backlog = found->acted && job.tally().backlog.sessions > 0;
    }
    ASSIGN_OR_RETURN(const bool may_have_left_work, AwaitOthers(job));
    acted |= may_have_left_work;
  }
  return detours_.waiting().empty() ? absl::OkStatus() : detours_.waiting()[0].why;
}

// Waits for the migrations that other coordinators have open now, and takes over those whose lease
// runs out. True if any of them bears on what there is to archive.
absl::StatusOr<bool> Sweeper::AwaitOthers(Job& job) {
  constexpr absl::Duration kPoll = absl::Milliseconds(50);
  Context& context = project_.context();
  ASSIGN_OR_RETURN(const MigrationId newest, context.migrations.Newest(project_.name()));
  const auto is_others = [&](const Migration& open) {
    return open.id <= newest && !open.owner.empty() && !context.leases.Keeps(open.lease());
  };
  Mover mover(project_, job, [&](const Setback& each) { NoteSetback(job, each, true); });
  bool bears = false;
  for (bool waiting = context.journal.shared(); std::exchange(waiting, false);) {
    RETURN_IF_ERROR(ResumeOpenMigrations(project_, mover, [&](const Migration& open) {
      const bool others = is_others(open);
      waiting |= others;
      bears |= others && (open.plan.direction == Direction::kArchive || !open.plan.renews_grace);
      return others;
    }));
    RETURN_IF_ERROR(job.Sleep(waiting ? kPoll : absl::ZeroDuration()));
  }
  return bears;
}

absl::StatusOr<Sweeper::Findings> Sweeper::RunTick(Job& job, int64_t finished_by_ms,
                                                   bool draining) {
  const absl::MutexLock turn(&project_.sweep_mutex());
  const bool had_backlog = std::exchange(left_backlog_, false);
  JournalDb& journal = project_.journal();
  const std::string& name = project_.name();
  const int64_t deadline_ms =
      journal.NowMs() + absl::ToInt64Milliseconds(project_.sweep_options().wall_time);
  const auto tidy = [&] {
    ASSIGN_OR_RETURN(const Binding binding, project_.binding());
    return project_.root().Tidy(binding);
  };
  const auto read_state = [&] {
    return journal.Get([&](JournalTxn& db) { return ReadProject(db, name); });
  };
  const auto read_backlog = [&] {
    return journal.Get([&](JournalTxn& db) { return ReadBacklog(db, name); });
  };
  ASSIGN_OR_RETURN(const StoreInfo root, project_.Describe(""));
  // Not a detached root, which is frozen, and must be left without a trace of ours.
  RETURN_IF_ERROR(root.store_id.empty() ? absl::OkStatus() : tidy());
  TendFeed(project_);

  Findings findings;
  Mover mover(
      project_, job, [&](const Setback& setback) { NoteSetback(job, setback, draining); },
      [&](const Setback& setback) { detours_.Note(setback); });
  detours_.BeginTick();
  ASSIGN_OR_RETURN(ProjectState state, read_state());
  RETURN_IF_ERROR(ResumeOpen(job, mover, state, draining));
  RETURN_IF_ERROR(mover.Finish(draining));
  RETURN_IF_ERROR(detours_.Divert(project_, mover));
  ASSIGN_OR_RETURN(state, read_state());
  RETURN_IF_ERROR(RequireUnfrozen(name, state));
  RETURN_IF_ERROR(Reconcile(mover, state, findings));
  RETURN_IF_ERROR(mover.Finish(draining));
  const bool surveys_first = !had_backlog || journal.NowMs() >= survey_due_ms_;
  RETURN_IF_ERROR(surveys_first ? Survey(job, state, finished_by_ms, findings) : absl::OkStatus());

  ASSIGN_OR_RETURN(const bool probing, ConsultBreaker(state));
  ASSIGN_OR_RETURN(std::string stopped_by,
                   ArchiveCandidates(mover, finished_by_ms, deadline_ms, probing, findings));
  RETURN_IF_ERROR(mover.Finish(draining));
  RETURN_IF_ERROR(detours_.Divert(project_, mover));
  ASSIGN_OR_RETURN(Backlog backlog, read_backlog());
  if (!surveys_first && backlog.sessions == 0) {  // Or it would seem that there is no more work.
    ASSIGN_OR_RETURN(state, read_state());
    RETURN_IF_ERROR(Survey(job, state, finished_by_ms, findings));
    ASSIGN_OR_RETURN(backlog, read_backlog());
  }
  left_backlog_ = findings.acted && backlog.sessions > 0;
  job.EndWith(backlog, backlog.sessions > 0 ? std::move(stopped_by) : "");
  RETURN_IF_ERROR(tidy());
  RETURN_IF_ERROR(project_.context().migrations.Prune(
      name, journal.NowMs() - absl::ToInt64Milliseconds(project_.context().options.history)));
  return findings;
}

absl::Status Sweeper::ResumeOpen(Job& job, Mover& mover, const ProjectState& state, bool draining) {
  const int64_t now_ms = project_.journal().NowMs();
  const auto must_wait = [&](const Migration& open) {
    const bool poisoned = open.state == MigrationState::kPoisoned;
    const bool due = open.retry_at_ms <= now_ms;
    if (poisoned && !due && !IsSnubbed(open.plan.key)) {
      job.Blocked(
          open.plan.key, open.stats.rows,
          Annotate(Error(Reason::kLeaseHeld, open.error.substr(0, open.error.find('\n')),
                         fmt::format("fix that, then wait for moves.cooldown or run: coldshard "
                                     "abandon {} --reason TEXT",
                                     Raw(open.id))),
                   fmt::format("migration {} is poisoned", Raw(open.id))));
      SnubFor(open.plan.key, absl::Milliseconds(open.retry_at_ms - now_ms));
    }
    const bool frozen_out = state.frozen_reason && open.plan.direction != Direction::kRestore &&
                            open.outcome.empty() && open.state != MigrationState::kSealed &&
                            !IsPastPointOfNoReturn(open.state);
    // A drain does not wait out a back-off from before it began, but it tries only once.
    return frozen_out || (!due && (poisoned || !draining || IsSnubbed(open.plan.key)));
  };
  ASSIGN_OR_RETURN(const Backlog backlog, project_.journal().Get([&](JournalTxn& db) {
    return ReadBacklog(db, project_.name());
  }));
  return ForEachOpenMigration(project_, [&](std::vector<Migration>& page) {
    std::erase_if(page, must_wait);
    job.Expect(std::accumulate(
        page.begin(), page.end(), backlog.rows,
        [](int64_t rows, const Migration& open) { return rows + open.stats.rows; }));
    return mover.Resume(std::move(page));
  });
}

// An archived session with rows in the root is restored, to be archived afresh and whole.
absl::Status Sweeper::Reconcile(Mover& mover, const ProjectState& state, Findings& findings) {
  ASSIGN_OR_RETURN(const Binding binding, project_.binding());
  ASSIGN_OR_RETURN(
      const AuditPage page,
      project_.root().Audit(binding, state.audit_cursor, project_.sweep_options().survey_sessions));
  std::vector<MovePlan> plans;
  for (const SessionKey& key : page.to_restore) {
    ASSIGN_OR_RETURN(const auto open, project_.context().migrations.FindOpen(project_.name(), key));
    if (!open && !IsSnubbed(key)) {
      // Strays that keep coming back must not keep a drain going for ever.
      if (++snubs_[key].setbacks >= project_.context().options.max_attempts) {
        SnubFor(key, project_.context().options.cooldown);
      }
      plans.push_back({.key = key, .direction = Direction::kRestore, .renews_grace = false});
    }
  }
  const auto group_sessions = static_cast<size_t>(project_.sweep_options().group_sessions);
  for (std::span<const MovePlan> rest(plans); !rest.empty();) {
    const std::span<const MovePlan> group = rest.first(std::min(rest.size(), group_sessions));
    RETURN_IF_ERROR(mover.Start(group).status());
    findings.acted = true;
    rest = rest.subspan(group.size());
  }
  findings.audit_ended = page.next == Generation{};
  return project_.journal().Write(
      [&](JournalTxn& db) { return RecordAudit(db, project_.name(), state, page.next); },
      Durability::kRedoable);
}

absl::Status Sweeper::Survey(Job& job, const ProjectState& state, int64_t finished_by_ms,
                             Findings& findings) {
  ASSIGN_OR_RETURN(const Binding binding, project_.binding());
  const int64_t began_ms = project_.journal().NowMs();
  ASSIGN_OR_RETURN(SurveyPage page,
                   project_.root().Survey(binding, {finished_by_ms, state.survey_cursor,
                                                    project_.sweep_options().survey_sessions}));
  survey_due_ms_ = began_ms + kWorkPerSurvey * (project_.journal().NowMs() - began_ms);
  ASSIGN_OR_RETURN(std::vector<Candidate> candidates,
                   KeepSweepable(project_, std::exchange(page.candidates, {}), finished_by_ms));
  for (Candidate& candidate : candidates) {
    if (IsSnubbed(candidate.key)) {
      continue;
    }
    if (candidate.blocked.ok()) {
      page.candidates.push_back(std::move(candidate));
    } else if (reported_.insert(candidate.key).second) {
      job.Blocked(candidate.key, candidate.rows, candidate.blocked);
    }
  }
  return project_.journal().Write(
      [&](JournalTxn& db) {
        ASSIGN_OR_RETURN(const bool recorded,
                         RecordSurvey(db, project_.name(), state, page, finished_by_ms,
                                      project_.journal().NowMs()));
        findings.survey_ended = recorded && page.next.empty();
        findings.acted |= !recorded;
        ASSIGN_OR_RETURN(const Backlog backlog, ReadBacklog(db, project_.name()));
        job.Expect(backlog.rows);
        return absl::OkStatus();
      },
      Durability::kRedoable);
}

// True if the breaker is open and it is time for one session to test it.
absl::StatusOr<bool> Sweeper::ConsultBreaker(const ProjectState& state) {
  if (!BreakerIsOpen(project_, state)) {
    return false;
  }
  const int64_t now_ms = project_.journal().NowMs();
  if (absl::Milliseconds(now_ms - state.last_probe_ms) < project_.context().options.breaker_probe) {
    return Error(
        Reason::kFrozen,
        fmt::format("the breaker of project {} is open: {} sessions in a row were poisoned",
                    project_.name(), state.poisoned_streak),
        "see why with `coldshard migrations`; it probes again by itself, or at once after "
        "`coldshard unfreeze`");
  }
  RETURN_IF_ERROR(project_.journal().Write(
      [&](JournalTxn& db) { return NoteProbe(db, project_.name(), now_ms); }));
  return true;
}

// An estimate of the rows that must still go for the root to be under its target size.
absl::StatusOr<int64_t> Sweeper::RowsAboveTarget(Mover& mover, const TickBudget& spent,
                                                 int64_t& first_live_bytes) {
  const int64_t target_bytes = project_.sweep_options().target_root_bytes;
  RETURN_IF_ERROR(target_bytes == 0 ? absl::OkStatus() : mover.AwaitPurges());
  // Asked even with no target: a root that is down must end the tick, not poison every candidate.
  ASSIGN_OR_RETURN(const StoreInfo root, project_.Describe(""));
  if (target_bytes == 0) {
    return INT64_MAX;
  }
  const int64_t live_bytes = root.space.live_bytes;
  first_live_bytes = std::max(first_live_bytes, live_bytes);
  const int64_t row_bytes =
      std::max<int64_t>(1, (first_live_bytes - live_bytes) / (spent.rows() + 1));
  return live_bytes < target_bytes ? 0 : 1 + (live_bytes - target_bytes) / row_bytes;
}

// Returns the limit that stopped it.
absl::StatusOr<std::string> Sweeper::ArchiveCandidates(Mover& mover, int64_t finished_by_ms,
                                                       int64_t deadline_ms, bool probing,
                                                       Findings& findings) {
  const SweepOptions& options = project_.sweep_options();
  TickBudget spent(options);
  const auto charge = [&](const Group& published) {
    for (const Migration& migration : published) {
      spent.Charge(migration.stats.rows);  // Only work done is charged.
    }
  };
  std::vector<int64_t> under_way;  // The rows of each session that was last started aside.
  int64_t first_live_bytes = 0;
  // Groups start small, so that the purge has work early and a short tick can stop in time.
  for (int64_t group_size = 1;;) {
    ASSIGN_OR_RETURN(const std::vector<Candidate> candidates,
                     project_.journal().Get([&](JournalTxn& db) {
                       return TopCandidates(db, project_.name(), finished_by_ms, group_size);
                     }));
    if (candidates.empty()) {
      return "";
    }
    ASSIGN_OR_RETURN(const int64_t rows_wanted, RowsAboveTarget(mover, spent, first_live_bytes));
    if (rows_wanted == 0) {
      return "target size";
    }
    // With a group still under way, the budget must have room for that one too.
    TickBudget planned = spent;
    for (const int64_t rows : under_way) {
      planned.Charge(rows);
    }
    if (!planned.LimitOn(candidates[0].rows).empty()) {
      charge(mover.TakePublished());
      planned = spent;
    }
    if (const std::string_view limit = spent.LimitOn(candidates[0].rows); !limit.empty()) {
      return std::string(limit);
    }
    ASSIGN_OR_RETURN(const std::string shard, detours_.PickShard(project_));
    std::vector<MovePlan> plans;
    under_way.clear();
    int64_t rows = 0;
    for (const Candidate& candidate : candidates) {
      if (!planned.LimitOn(candidate.rows).empty() ||
          rows >= std::min(options.group_rows, rows_wanted)) {
        break;
      }
      planned.Charge(candidate.rows);
      rows += under_way.emplace_back(candidate.rows);
      plans.push_back({.key = candidate.key,
                       .target_shard = shard,
                       .finished_by_ms = finished_by_ms,
                       .from_backlog = true});
    }
    const bool is_slight = rows + kRowsPerSession * std::ssize(plans) < kRowsWorthAThread;
    // A probe and a target size each need this group's result before they can choose the next.
    const bool may_hurry = !probing && options.target_root_bytes == 0;
    group_size = std::min(group_size * (may_hurry && is_slight ? 8 : 2), options.group_sessions);
    const bool aside = may_hurry && !is_slight;
    if (!aside) {
      charge(mover.TakePublished());
      under_way.clear();
    }
    ASSIGN_OR_RETURN(const Group published, aside ? mover.StartAside(plans) : mover.Start(plans));
    findings.acted = true;
    charge(published);
    if (probing && published.empty()) {
      return "breaker";
    }
    if (project_.journal().NowMs() >= deadline_ms) {
      return "wall time";
    }
  }
}

void Sweeper::NoteSetback(Job& job, const Setback& setback, bool draining) {
  const MoveOptions& options = project_.context().options;
  const Migration& migration = setback.migration;
  const SessionKey& key = migration.plan.key;
  // One that was written to, or that someone else took, is worth another try, but not for ever.
  const bool taken = LostRace(setback);
  const bool passing = taken || Is(setback.why, Reason::kSessionChanged);
  const bool given_up = !passing || ++snubs_[key].setbacks >= options.max_attempts;
  if (given_up) {
    SnubFor(key, options.cooldown);
  } else if (draining || taken) {
    return;
  }
  if (passing || Classify(setback.why) == Fault::kRefusal) {
    job.Blocked(key, migration.stats.rows, setback.why);
  } else {
    job.Failed(key, migration.stats.rows, setback.why);
  }
}

bool Sweeper::IsSnubbed(const SessionKey& key) const {
  const auto found = snubs_.find(key);
  return found != snubs_.end() && found->second.until_ms != 0;
}

void Sweeper::SnubFor(const SessionKey& key, absl::Duration time) {
  snubs_[key].until_ms = project_.journal().NowMs() + absl::ToInt64Milliseconds(time);
}

}  // namespace coldshard

#include "server/coordinator/settle.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "server/coordinator/fault.h"
#include "server/log.h"

namespace coldshard {
namespace {

constexpr absl::Duration kLongestBackoff = absl::Minutes(5);

void Conclude(Context& context, const Migration& migration, const absl::Status& status) {
  context.leases.Drop(migration.lease());
  context.on_attempt(migration, status);
  LogLevel level = LogLevel::kInfo;
  if (!status.ok() && Classify(status) != Fault::kRefusal) {
    level = Classify(status) == Fault::kIntegrity || migration.state == MigrationState::kPoisoned
                ? LogLevel::kError
                : LogLevel::kWarning;
  }
  // The messages of these two quote a row's key or its constraint, and logs hold no row contents.
  const bool quotes_rows =
      Is(status, Reason::kRestoreConflict) || Is(status, Reason::kSchemaMismatch);
  Log(level, "migration",
      {{"project", migration.project},
       {"id", Raw(migration.id)},
       {"direction", NameOf(migration.plan)},
       {"state", NameOf(migration.state)},
       {"rows", migration.stats.rows},
       {"reason", ReasonName(status)},
       {"error", quotes_rows ? "" : MessageOf(status)}});
}

// Decides what is next for a migration that stays open, or whose purge is called off.
std::optional<MigrationEvent> Schedule(const Context& context, Setback& setback,
                                       bool made_progress) {
  Migration& migration = setback.migration;
  const Fault fault = Classify(setback.why);
  const bool unwinding = !migration.outcome.empty();
  if (!unwinding) {  // Otherwise `error` says why it is being abandoned.
    migration.error = MessageOf(setback.why);
  }
  if (fault == Fault::kLeaseLost || fault == Fault::kCapacity ||
      Is(setback.why, Reason::kPastPointOfNoReturn)) {
    return std::nullopt;
  }
  // The rows that a damaged copy cannot vouch for stay in the root. With the migration closed, the
  // sweep finds them there and restores the session around them.
  if (fault == Fault::kIntegrity && migration.state == MigrationState::kPublished &&
      migration.plan.direction != Direction::kRestore) {
    return MigrationEvent::kSourcePurged;
  }
  migration.attempts = made_progress ? 0 : migration.attempts + 1;
  const MoveOptions& options = context.options;
  const bool may_fail = !unwinding && Next(migration.state, MigrationEvent::kAttemptFailed).ok();
  const bool poison =
      may_fail && (fault == Fault::kIntegrity || migration.attempts >= options.max_attempts);
  const absl::Duration backoff = std::min(
      options.retry_backoff * (int64_t{1} << std::clamp<int64_t>(migration.attempts - 1, 0, 20)),
      kLongestBackoff);
  migration.retry_at_ms =
      context.journal.NowMs() + absl::ToInt64Milliseconds(poison ? options.cooldown : backoff);
  if (!may_fail) {
    return std::nullopt;
  }
  return poison ? MigrationEvent::kAttemptsExhausted : MigrationEvent::kAttemptFailed;
}

// If the journal cannot be written, the leases run out and the next holder finds the same fault.
void Park(Context& context, std::vector<Setback>& setbacks, bool made_progress) {
  Group parked;
  for (Setback& setback : setbacks) {
    if (const auto event = Schedule(context, setback, made_progress)) {
      context.migrations.Advance({&setback.migration, 1}, *event).IgnoreError();
    }
    parked.push_back(setback.migration);
  }
  if (!parked.empty()) {
    context.migrations.Release(parked).IgnoreError();
  }
}

bool ShouldUnwind(const Setback& setback) {
  const Fault fault = Classify(setback.why);
  // A damaged source will not heal, so half a restore is not left standing for a retry.
  return !IsPastPointOfNoReturn(setback.migration.state) &&
         (fault == Fault::kRefusal ||
          (fault == Fault::kIntegrity && setback.migration.plan.direction != Direction::kArchive));
}

// A store that has abandoned a migration can never go on with it. So none is told to until the
// journal has the outcome, for whoever holds the lease next.
std::vector<Setback> SaveAndUnwind(Project& project, Job& job, Group group) {
  const auto outcomes = project.context().migrations.Save(group);
  std::vector<Setback> results;
  Group saved;
  for (size_t i = 0; i < group.size(); ++i) {
    if (const absl::Status status = outcomes.ok() ? (*outcomes)[i] : outcomes.status();
        status.ok()) {
      saved.push_back(std::move(group[i]));
    } else {
      results.push_back({std::move(group[i]), status});
    }
  }
  std::ranges::move(Unwind(project, job, std::move(saved)), std::back_inserter(results));
  return results;
}

}  // namespace

std::vector<Setback> Unwind(Project& project, Job& job, Group group) {
  Attempt attempt(project, job, std::move(group));
  attempt.Abandon();
  std::vector<Setback> results = std::move(attempt.setbacks());
  for (Setback& setback : results) {
    if (Is(setback.why, Reason::kPastPointOfNoReturn)) {
      setback.migration.outcome.clear();
      setback.migration.retry_at_ms = 0;
      project.context()
          .migrations.Advance({&setback.migration, 1}, MigrationEvent::kSourceFinalized)
          .IgnoreError();  // Whoever resumes it asks the source again.
    }
  }
  Park(project.context(), results, /*made_progress=*/false);
  for (Migration& migration : attempt.group()) {
    results.push_back({std::move(migration), absl::OkStatus()});
  }
  for (const Setback& result : results) {
    project.context().leases.Drop(result.migration.lease());
  }
  return results;
}

std::vector<Setback> SettleSetbacks(Project& project, Job& job, Attempt& attempt) {
  Context& context = project.context();
  std::vector<Setback> settled;
  Group refused;
  std::map<MigrationId, absl::Status> refusals;
  for (Setback& setback : std::exchange(attempt.setbacks(), {})) {
    if (ShouldUnwind(setback)) {
      refusals[setback.migration.id] = setback.why;
      setback.migration.outcome = kUnwound;
      setback.migration.error = MessageOf(setback.why);
      refused.push_back(std::move(setback.migration));
    } else {
      settled.push_back(std::move(setback));
    }
  }
  Park(context, settled, attempt.copied_something());
  if (!refused.empty()) {
    for (Setback& each : SaveAndUnwind(project, job, std::move(refused))) {
      each.why.Update(refusals[each.migration.id]);
      settled.push_back(std::move(each));
    }
  }
  for (const Setback& setback : settled) {
    Conclude(context, setback.migration, setback.why);
  }
  return settled;
}

std::vector<Setback> SettleCompleted(Project& project, Job& job, Attempt& attempt) {
  for (const Migration& migration : attempt.group()) {
    job.Moved(migration.stats);
    Conclude(project.context(), migration, absl::OkStatus());
  }
  return SettleSetbacks(project, job, attempt);
}

}  // namespace coldshard

#include "server/coordinator/mover.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "base/async.h"
#include "server/coordinator/fault.h"
#include "server/coordinator/settle.h"

namespace coldshard {
namespace {

// How far the copy may run ahead of the purge, in groups. Enough for batches that span sessions.
constexpr int64_t kGroupsAhead = 3;

auto Route(const Migration& migration) {
  return std::tuple(migration.source_shard, migration.plan.target_shard, migration.outcome.empty());
}

// Gives back those that were poisoned after their caller had looked, and so may not be retried.
absl::Status PassOverPoisoned(Context& context, std::vector<absl::StatusOr<Migration>>& leased) {
  for (absl::StatusOr<Migration>& each : leased) {
    if (each.ok() && each->state == MigrationState::kPoisoned && each->outcome.empty()) {
      RETURN_IF_ERROR(context.migrations.Release({&*each, 1}));
      each = Error(Reason::kLeaseHeld, "it has just been poisoned");
    }
  }
  return absl::OkStatus();
}

// Keeps the leases that were granted, and sorts their migrations into groups.
std::vector<Group> Hold(Context& context, std::vector<absl::StatusOr<Migration>>& leased) {
  std::map<decltype(Route({})), Group> by_route;
  for (absl::StatusOr<Migration>& migration : leased) {
    if (migration.ok()) {
      context.leases.Keep(migration->lease());
      by_route[Route(*migration)].push_back(*migration);
    }
  }
  std::vector<Group> groups;
  groups.reserve(by_route.size());
  for (auto& [route, group] : by_route) {
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace

bool LostRace(const Setback& setback) {
  return setback.migration.id == MigrationId{} || Classify(setback.why) == Fault::kLeaseLost;
}

Mover::Mover(Project& project, Job& job, OnSetback on_setback, OnSetback on_full_disk)
    : project_(project),
      job_(job),
      on_setback_(std::move(on_setback)),
      on_full_disk_(std::move(on_full_disk)),
      purger_([this] { PurgeUntilStopped(); }) {}

Mover::~Mover() {
  TakePublished();
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  purger_.join();
}

absl::StatusOr<std::vector<Group>> Mover::Begin(std::span<const MovePlan> plans) {
  RETURN_IF_ERROR(job_.CheckCancelled());
  if (plans.empty()) {
    return std::vector<Group>();
  }
  if (plans[0].direction != Direction::kRestore) {
    // Begin decides, but a frozen project's root should not even be claimed.
    RETURN_IF_ERROR(project_.CheckUnfrozen());
  }
  RETURN_IF_ERROR(project_.Claim(plans[0].target_shard));
  RETURN_IF_ERROR(project_.Claim(""));
  ASSIGN_OR_RETURN(auto begun, project_.context().migrations.Begin(project_.name(), plans));
  for (size_t i = 0; i < plans.size(); ++i) {
    if (!begun[i].ok()) {
      on_setback_({{.plan = plans[i]}, begun[i].status()});
    }
  }
  return Hold(project_.context(), begun);
}

Group Mover::PublishAll(std::vector<Group> groups) {
  Group published;
  for (Group& group : groups) {
    Attempt attempt(project_, job_, std::move(group));
    std::ranges::move(Publish(attempt), std::back_inserter(published));
  }
  return published;
}

absl::StatusOr<Group> Mover::Start(std::span<const MovePlan> plans) {
  ASSIGN_OR_RETURN(std::vector<Group> groups, Begin(plans));
  Group published = PublishAll(std::move(groups));
  RETURN_IF_ERROR(Report());
  return published;
}

absl::StatusOr<Group> Mover::StartAside(std::span<const MovePlan> plans) {
  ASSIGN_OR_RETURN(std::vector<Group> groups, Begin(plans));
  std::future<Group> next =
      Async([this, groups = std::move(groups)]() mutable { return PublishAll(std::move(groups)); });
  Group published = TakePublished();
  aside_ = std::move(next);
  RETURN_IF_ERROR(Report());
  return published;
}

Group Mover::TakePublished() { return aside_.valid() ? aside_.get() : Group(); }

absl::Status Mover::Resume(std::vector<Migration> migrations) {
  RETURN_IF_ERROR(job_.CheckCancelled());
  if (migrations.empty()) {
    return absl::OkStatus();
  }
  for (Migration& migration : migrations) {
    if (migration.state == MigrationState::kPoisoned && migration.outcome.empty()) {
      migration.outcome = kUnwound;
    }
  }
  ASSIGN_OR_RETURN(auto acquired, project_.context().migrations.Acquire(migrations));
  for (size_t i = 0; i < migrations.size(); ++i) {
    // Our caller is waiting to hear of those that we were going to try again.
    if (!acquired[i].ok() && tries_.contains(migrations[i].id)) {
      on_setback_({migrations[i], acquired[i].status()});
    }
  }
  std::vector<Migration> must_go_forward;
  RETURN_IF_ERROR(PassOverPoisoned(project_.context(), acquired));
  for (Group& group : Hold(project_.context(), acquired)) {
    if (group[0].outcome.empty()) {
      Attempt attempt(project_, job_, std::move(group));
      attempt.TakeOver();
      Publish(attempt);
      continue;
    }
    for (Setback& result : Unwind(project_, job_, std::move(group))) {
      if (Is(result.why, Reason::kPastPointOfNoReturn) &&
          IsPastPointOfNoReturn(result.migration.state)) {
        must_go_forward.push_back(std::move(result.migration));
      } else if (!result.why.ok()) {
        Note({std::move(result)});
      }
    }
  }
  RETURN_IF_ERROR(Report());
  return Resume(std::move(must_go_forward));
}

Group Mover::Publish(Attempt& attempt) {
  attempt.Publish();
  Note(SettleSetbacks(project_, job_, attempt));
  const SweepOptions& options = project_.sweep_options();
  const auto has_room = [&] {
    mutex_.AssertReaderHeld();
    return queued_rows_ < kGroupsAhead * options.group_rows &&
           std::ssize(to_purge_) < kGroupsAhead * options.group_sessions;
  };
  const absl::MutexLock lock(&mutex_);
  for (const Migration& migration : attempt.group()) {
    to_purge_.push_back(migration);
    queued_rows_ += migration.stats.rows;
  }
  mutex_.Await(absl::Condition(&has_room));
  return std::move(attempt.group());
}

void Mover::PurgeUntilStopped() {
  const auto has_news = [&] {
    mutex_.AssertReaderHeld();
    return stopping_ || !to_purge_.empty();
  };
  for (;;) {
    Group group;
    {
      const absl::MutexLock lock(&mutex_);
      purging_ = false;
      mutex_.Await(absl::Condition(&has_news));
      while (!to_purge_.empty() && (group.empty() || Route(to_purge_.front()) == Route(group[0]))) {
        queued_rows_ -= to_purge_.front().stats.rows;
        group.push_back(std::move(to_purge_.front()));
        to_purge_.pop_front();
      }
      if (group.empty()) {
        return;
      }
      purging_ = true;
    }
    Attempt attempt(project_, job_, std::move(group));
    attempt.Purge();
    Note(SettleCompleted(project_, job_, attempt));
  }
}

void Mover::Note(std::vector<Setback> setbacks) {
  const absl::MutexLock lock(&mutex_);
  std::ranges::move(setbacks, std::back_inserter(setbacks_));
}

absl::Status Mover::Report() {
  std::vector<Setback> setbacks;
  {
    const absl::MutexLock lock(&mutex_);
    setbacks.swap(setbacks_);
  }
  absl::Status stop;
  for (Setback& setback : setbacks) {
    const Migration& migration = setback.migration;
    const Fault fault = Classify(setback.why);
    if (on_full_disk_ != nullptr && Is(setback.why, Reason::kDiskFull) &&
        (!setback.shard.empty() || migration.plan.direction == Direction::kRestore)) {
      on_full_disk_(setback);
    } else if (fault == Fault::kCapacity) {
      stop.Update(setback.why);
    } else if (fault == Fault::kTransient && !IsClosed(migration.state) &&
               migration.state != MigrationState::kPoisoned &&
               ++tries_[migration.id] <= project_.context().options.max_attempts) {
      to_retry_.push_back(std::move(setback));
    } else {
      on_setback_(setback);
    }
  }
  return stop;
}

absl::Status Mover::AwaitPurges() {
  TakePublished();
  {
    const auto idle = [&] {
      mutex_.AssertReaderHeld();
      return to_purge_.empty() && !purging_;
    };
    const absl::MutexLock lock(&mutex_, absl::Condition(&idle));
  }
  return Report();
}

absl::Status Mover::Finish(bool retry) {
  RETURN_IF_ERROR(AwaitPurges());
  // Longer waits are for the background sweep; a caller would rather hear of the failure.
  constexpr absl::Duration kLongestWait = absl::Seconds(10);
  while (!to_retry_.empty()) {
    std::vector<Migration> migrations;
    absl::Duration wait;
    for (Setback& setback : std::exchange(to_retry_, {})) {
      const auto due_in =
          absl::Milliseconds(setback.migration.retry_at_ms - project_.journal().NowMs());
      if (retry && due_in <= kLongestWait) {
        wait = std::max(wait, due_in);
        migrations.push_back(std::move(setback.migration));
      } else {
        on_setback_(setback);
      }
    }
    RETURN_IF_ERROR(job_.Sleep(wait));
    RETURN_IF_ERROR(Resume(std::move(migrations)));
    RETURN_IF_ERROR(AwaitPurges());
  }
  return absl::OkStatus();
}

}  // namespace coldshard

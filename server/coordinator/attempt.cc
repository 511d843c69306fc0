#include "server/coordinator/attempt.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "server/coordinator/feed.h"

namespace coldshard {
namespace {

using Event = MigrationEvent;

void IgnoreOutcome(Migration& /*migration*/, const Outcome& /*outcome*/) {}

auto InState(MigrationState state) {
  return [state](const Migration& migration) { return migration.state == state; };
}

bool Undecided(const Migration& migration) { return !IsPastPointOfNoReturn(migration.state); }

// For the progress bar: a root's purge is half the work of an archive, and a shard's is none.
double PurgeShare(const Group& group) {
  return !group.empty() && group[0].source_shard.empty() ? 0.5 : 0;
}

}  // namespace

Attempt::Attempt(Project& project, Job& job, Group group)
    : project_(project), job_(job), group_(std::move(group)) {}

void Attempt::TakeOver() {
  std::set<MigrationId> finalized;
  Call(Side::kSource, &Store::Inspect, job_.Meter(0),
       [&](Migration& migration, const Outcome& outcome) {
         if (outcome.finalized) {
           finalized.insert(migration.id);
         }
       });
  Only([&](const Migration& each) { return Undecided(each) && finalized.contains(each.id); },
       [&] { Record(Event::kSourceFinalized); });
  // Before the target is asked, so that the location is true even while the target is down.
  Only(InState(MigrationState::kFinalized), [&] { Record(Event::kLocationFlipped); });
  Call(Side::kTarget, &Store::Inspect);
  // Every step can be repeated, and Copy goes on from where the target stands.
  Only(Undecided, [&] { Record(Event::kRetried); });
}

void Attempt::Publish() {
  Only(InState(MigrationState::kLeased), [&] { CopyAndFinalize(); });
  Only(InState(MigrationState::kFinalized), [&] { Record(Event::kLocationFlipped); });
}

void Attempt::CopyAndFinalize() {
  if (!group_.empty() && group_[0].source_shard.empty()) {
    // These rows may have the keys of a deleted session's, whose tombstones must not come later.
    TendFeed(project_);
  }
  Call(Side::kSource, &Store::Prepare);
  Record(Event::kSourcePrepared);

  Record(Event::kCopyStarted);
  const Progress meter = job_.Meter(1 - PurgeShare(group_));
  const auto note_progress = [&](int64_t rows, int64_t bytes) {
    copied_something_ |= rows > 0;
    return meter(rows, bytes);
  };
  Call(Side::kTarget, &Store::Copy, note_progress, IgnoreOutcome);
  Call(Side::kSource, &Store::Hash, job_.Meter(0),
       [](Migration& migration, const Outcome& outcome) { migration.stats = outcome.stats; });
  Call(Side::kTarget, &Store::Seal, job_.Meter(0),
       [](Migration& migration, const Outcome& outcome) {
         migration.stats.stored_bytes =
             std::max(migration.stats.stored_bytes, outcome.stats.stored_bytes);
       });
  // The hash is in the journal before the source lets go, for whoever has to publish it.
  Record(Event::kTargetSealed);

  Call(Side::kSource, &Store::Finalize);
  Record(Event::kSourceFinalized);
}

void Attempt::Purge() {
  // Target first: a shard vouches for its copy once more before the source loses anything.
  Call(Side::kTarget, &Store::Activate);
  const absl::Status announced = AnnounceRehomes(project_, group_);
  Sift([&](size_t) { return absl::Status(announced); });
  Call(Side::kSource, &Store::Purge, job_.Meter(PurgeShare(group_)), IgnoreOutcome);
  for (Migration& migration : group_) {
    migration.error.clear();
  }
  Record(Event::kSourcePurged);
}

void Attempt::Abandon() {
  // Source first: only its lock can rule out a finalize racing with us.
  Call(Side::kSource, &Store::Abandon);
  const auto source_refusals = std::ssize(setbacks_);
  Call(Side::kTarget, &Store::Abandon);
  // A shard whose file is gone must not hold on to a session that is whole in its source.
  const auto lost = std::stable_partition(
      setbacks_.begin() + source_refusals, setbacks_.end(), [](const Setback& each) {
        return !Is(each.why, Reason::kStoreMissing) || each.migration.plan.target_shard.empty();
      });
  std::transform(lost, setbacks_.end(), std::back_inserter(group_),
                 [](const Setback& each) { return each.migration; });
  setbacks_.erase(lost, setbacks_.end());
  Record(Event::kBothSidesAbandoned);
}

void Attempt::Call(Side side, Store::Step step) { Call(side, step, job_.Meter(0), IgnoreOutcome); }

void Attempt::Call(Side side, Store::Step step, const Progress& progress, OnOutcome on_outcome) {
  if (group_.empty()) {
    return;
  }
  const auto result = [&]() -> absl::StatusOr<BatchResult> {
    const std::string& source = group_[0].source_shard;
    const std::string& target = group_[0].plan.target_shard;
    Batch batch{.side = side};
    ASSIGN_OR_RETURN(batch.peer, project_.store(side == Side::kSource ? target : source));
    for (const Migration& each : group_) {
      batch.moves.push_back({each.lease(), each.plan.key, each.generation, each.source_copy,
                             each.stats.hash, each.plan.finished_by_ms, each.plan.on_conflict,
                             each.plan.discard});
    }
    return project_.Call(side == Side::kSource ? source : target, step, std::move(batch), progress);
  }();
  const std::string shard =
      side == Side::kSource ? group_[0].source_shard : group_[0].plan.target_shard;
  const size_t earlier_setbacks = setbacks_.size();
  Sift([&](size_t i) {
    RETURN_IF_ERROR(result.status());
    RETURN_IF_ERROR(result->outcomes[i].status);
    on_outcome(group_[i], result->outcomes[i]);
    return absl::OkStatus();
  });
  for (size_t i = earlier_setbacks; i < setbacks_.size(); ++i) {
    setbacks_[i].shard = shard;
  }
}

void Attempt::Record(MigrationEvent event) {
  if (group_.empty()) {
    return;
  }
  const auto outcomes = project_.context().migrations.Advance(group_, event);
  Sift([&](size_t i) { return outcomes.ok() ? (*outcomes)[i] : outcomes.status(); });
}

void Attempt::Sift(absl::FunctionRef<absl::Status(size_t position)> status_of) {
  Group going_on;
  for (size_t i = 0; i < group_.size(); ++i) {
    if (absl::Status status = status_of(i); status.ok()) {
      going_on.push_back(std::move(group_[i]));
    } else {
      setbacks_.push_back({std::move(group_[i]), std::move(status)});
    }
  }
  group_ = std::move(going_on);
}

void Attempt::Only(absl::FunctionRef<bool(const Migration&)> test,
                   absl::FunctionRef<void()> steps) {
  const auto first_aside = std::stable_partition(group_.begin(), group_.end(), test);
  Group aside(std::make_move_iterator(first_aside), std::make_move_iterator(group_.end()));
  group_.erase(first_aside, group_.end());
  steps();
  std::ranges::move(aside, std::back_inserter(group_));
}

}  // namespace coldshard

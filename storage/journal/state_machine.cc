#include "storage/journal/state_machine.h"

#include <fmt/core.h>

#include <array>

#include "base/status.h"

namespace coldshard {

bool IsClosed(MigrationState state) {
  return state == MigrationState::kPurged || state == MigrationState::kAbandoned;
}

bool IsPastPointOfNoReturn(MigrationState state) {
  return state >= MigrationState::kFinalized && state <= MigrationState::kPurged;
}

absl::StatusOr<MigrationState> Next(MigrationState state, MigrationEvent event) {
  using State = MigrationState;
  const auto only_if = [&](bool allowed, State next) -> absl::StatusOr<State> {
    if (allowed) {
      return next;
    }
    return Error(Reason::kInternal,
                 fmt::format("a migration cannot go from {} to {}", NameOf(state), NameOf(next)));
  };
  const bool undecided = !IsClosed(state) && !IsPastPointOfNoReturn(state);
  const bool active = undecided && state != State::kPoisoned;
  switch (event) {
    case MigrationEvent::kSourcePrepared:
      return only_if(state == State::kLeased, State::kPrepared);
    case MigrationEvent::kCopyStarted:
      return only_if(state == State::kPrepared, State::kCopying);
    case MigrationEvent::kTargetSealed:
      return only_if(state == State::kCopying, State::kSealed);
    case MigrationEvent::kSourceFinalized:
      return only_if(undecided, State::kFinalized);
    case MigrationEvent::kLocationFlipped:
      return only_if(state == State::kFinalized, State::kPublished);
    case MigrationEvent::kSourcePurged:
      return only_if(state == State::kPublished, State::kPurged);
    case MigrationEvent::kAttemptFailed:
      return only_if(active, State::kFailed);
    case MigrationEvent::kAttemptsExhausted:
      return only_if(active, State::kPoisoned);
    case MigrationEvent::kRetried:
      return only_if(active, State::kLeased);
    case MigrationEvent::kBothSidesAbandoned:
      return only_if(undecided, State::kAbandoned);
  }
  return only_if(false, state);
}

std::string_view NameOf(MigrationState state) {
  constexpr std::array<std::string_view, 10> kNames{"leased",    "prepared",  "copying", "sealed",
                                                    "finalized", "published", "purged",  "failed",
                                                    "poisoned",  "abandoned"};
  return kNames.at(static_cast<size_t>(state) - 1);
}

}  // namespace coldshard

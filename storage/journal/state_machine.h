// The life of a migration. Archive, restore and rehome all follow it.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"

namespace coldshard {

// The numbers are stored in the journal, and are those of the API, which says what a restart does
// in each state.
//
//   leased -> prepared -> copying -> sealed -> finalized -> published -> purged
//      \_________\__________\_________/      ^ point of no return
//           -> failed (retried) -> poisoned     -> abandoned
enum class MigrationState {
  kLeased = 1,
  kPrepared = 2,
  kCopying = 3,
  kSealed = 4,
  kFinalized = 5,
  kPublished = 6,
  kPurged = 7,
  kFailed = 8,
  kPoisoned = 9,
  kAbandoned = 10,
};

enum class MigrationEvent {
  kSourcePrepared,
  kCopyStarted,
  kTargetSealed,
  kSourceFinalized,  // Also when a new lease holder finds that the source had done so.
  kLocationFlipped,
  kSourcePurged,
  kAttemptFailed,
  kAttemptsExhausted,
  kRetried,
  kBothSidesAbandoned,
};

// INTERNAL if `event` cannot happen in `state`.
absl::StatusOr<MigrationState> Next(MigrationState state, MigrationEvent event);

bool IsClosed(MigrationState state);

// As far as the journal knows. The source's own record is what decides.
bool IsPastPointOfNoReturn(MigrationState state);

std::string_view NameOf(MigrationState state);

}  // namespace coldshard

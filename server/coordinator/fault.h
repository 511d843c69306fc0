// What the failure of a step means for its migration.
#pragma once

#include "base/status.h"

namespace coldshard {

enum class Fault {
  kLeaseLost,  // Someone else has the migration. Leave it to them.
  kRefusal,    // The session may not move now. Unwind; nothing is wrong.
  kCapacity,   // A full disk, a long lock, a caller who has gone. Never an attempt; stop the work.
  kTransient,  // Back off and try again. Enough attempts with no progress poison the migration.
  kIntegrity,  // A copy is not what it should be. Stop and alert.
};

inline Fault Classify(const absl::Status& status) {
  switch (ReasonOf(status)) {
    case Reason::kStaleEpoch:
    case Reason::kLeaseHeld:
      return Fault::kLeaseLost;
    case Reason::kSessionNotFound:
    case Reason::kNotFinished:
    case Reason::kHoldsHighestId:
    case Reason::kSessionReferenced:
    case Reason::kSessionChanged:
    case Reason::kSessionArchived:
    case Reason::kRowTooLarge:
    case Reason::kRestoreConflict:
    case Reason::kSchemaMismatch:
    case Reason::kUnsafeSchema:
      return Fault::kRefusal;
    case Reason::kDiskFull:
    case Reason::kBusy:
    case Reason::kBadConfig:
      return Fault::kCapacity;
    case Reason::kDamaged:
      return Fault::kIntegrity;
    default:
      return absl::IsCancelled(status) ? Fault::kCapacity : Fault::kTransient;
  }
}

}  // namespace coldshard

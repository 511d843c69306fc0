// Whether a root's schema is safe to drain. `check` reports what every sweep enforces.
#pragma once

#include <vector>

#include "storage/root.h"
#include "storage/root/root_connection.h"

namespace coldshard {

// Inside a transaction. UNSAFE_SCHEMA for the first blocker, with its remedy.
absl::Status RequireSafeSchema(RootConnection& root, const StorageOptions& options);

// Inside a transaction. The blockers, and then advice.
absl::StatusOr<Checkup> CheckRoot(RootConnection& root, const StorageOptions& options);

}  // namespace coldshard

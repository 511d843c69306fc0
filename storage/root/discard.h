// A root as the target of a restore that brings back nothing. It never reads the copy.
//
// Nothing in the root changes before Activate, so until then a discard can simply be dropped.
#pragma once

#include "storage/root/root_connection.h"
#include "storage/store.h"

namespace coldshard {

// Inside a transaction. SESSION_CHANGED unless the condition of `move.discard` holds.
absl::Status CheckDiscard(RootConnection& root, const Move& move, const Marker& marker);

// For Activate, inside a transaction: removes the marker if the condition still holds. If it no
// longer does, the session's rows must be restored after all.
absl::Status TryDiscard(RootConnection& root, const Move& move);

}  // namespace coldshard

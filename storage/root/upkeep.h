// Housekeeping in a root: see Root::Tidy, Root::Compact and Root::Detach.
#pragma once

#include "storage/root.h"
#include "storage/root/root_file.h"

namespace coldshard {

absl::Status TidyRoot(RootFile& file, const Binding& binding);
absl::StatusOr<Compaction> CompactRoot(RootFile& file, const Binding& binding, bool dry_run);
absl::Status DetachRoot(RootFile& file, const Binding& binding);

}  // namespace coldshard

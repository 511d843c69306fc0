// Putting a copy's rows back into the root's live tables.
#pragma once

#include "storage/root/copy_stream.h"

namespace coldshard {

// Overwrites nothing. Each row is read back and compared with the copy's, projected onto today's
// schema, inside the transaction that inserted it. A row keeps its rowid if that is free, and its
// place in the session's order in any case. Not durable on return.
absl::Status RestoreRows(RootFile& file, const Batch& batch, Outcomes& outcomes,
                         const Progress& progress);

}  // namespace coldshard

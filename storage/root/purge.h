// Deleting a session's rows from the root: the only code that does.
#pragma once

#include "storage/root/copy_stream.h"

namespace coldshard {

// A row is deleted only if, inside the deleting transaction, it is byte for byte a row just read
// back from the copy, still belongs to the session, and nothing that stays refers to it. Fences can
// be dropped or bypassed, so nothing else is trusted. Any other row of the copy becomes void.
//
// `walk` is any that goes down. Not durable on return.
absl::Status PurgeRows(RootFile& file, const Batch& batch, Walk walk, Outcomes& outcomes,
                       const Progress& progress);

}  // namespace coldshard

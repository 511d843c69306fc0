// The feed's part in each step of a move. With the feed off, none of them does anything.
//
// A row's revision leaves the root with the row and comes back with it, so a move repeats nothing.
// Wherever that cannot be shown to hold, the row is sent again: a repeat is harmless, a gap is not.
#pragma once

#include <span>
#include <vector>

#include "storage/codec/row_run.h"
#include "storage/feed/copies.h"
#include "storage/root/copy_stream.h"

namespace coldshard {

// Fills in the revision side column of `run`, whose rows are the copy's from `first_row` on, and
// adds them to `spans`. Only with the feed on.
absl::Status AttachRevisions(RootConnection& root, int64_t first_row, RowRun& run, Spans& spans);

// In the transaction that finalizes an archive.
absl::Status NoteArchived(RootConnection& root, const Move& move, const Spans& spans);

// Runs `apply`, one transaction's work in a purge or a restore, and has the revisions follow.
absl::Status ApplyWithFeed(RootConnection& root, Walk walk, std::span<const Slice> slices,
                           std::vector<Marker>& markers, ApplySlices apply);

// Before the mover deletes for good the rows of `table`, as `t`, that pass `test`.
absl::Status NoteErased(RootConnection& root, const MovedTable& table, const std::string& test);

// In the transaction that abandons a restore, before the rows that it left out count again.
absl::Status NoteUnwound(RootConnection& root, const Marker& marker);

// In the transaction that removes the marker of a session that has left.
absl::Status NoteReturned(RootConnection& root, const Move& move);

}  // namespace coldshard

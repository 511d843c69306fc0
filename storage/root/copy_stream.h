// Feeds the rows of sealed copies, read back from their shard, to paced transactions on the root.
// A purge and a restore are the same walk, in opposite directions.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/codec/chunk.h"
#include "storage/outcomes.h"
#include "storage/root/root_file.h"

namespace coldshard {

// Consecutive rows of one table of one copy.
struct Slice {
  size_t move = 0;  // A position in the batch.
  std::shared_ptr<const ChunkDecoder::Rows> chunk;
  const RowRun* run = nullptr;
  size_t begin = 0;  // In `run`.
  size_t size = 0;
  int64_t first_row = 0;  // In the copy.

  const TableLayout& layout() const { return (*chunk->layout)[run->table()]; }
  std::string_view content(size_t row) const { return run->content(begin + row); }
  std::string_view side(size_t row) const { return run->side(begin + row); }
  int64_t end_row() const { return first_row + static_cast<int64_t>(size); }
};

enum class Walk {
  kPurge,    // From `rows_in_root` down, in the migration's own copy.
  kRestore,  // From `rows_in_root` up, in the source copy.
  kUnwind,   // From `rows_in_root` down, in the source copy.
  kRewind,   // As kUnwind, before a restore, for only the sessions that lack counted rows.
};

// Does one transaction's work. `markers` has the marker of each move among `slices`, by position in
// the batch; changes to it are saved. If it records a move's failure in the outcomes, the
// transaction is rolled back and run again without that move.
using ApplySlices = absl::FunctionRef<absl::Status(
    RootConnection& root, std::span<const Slice> slices, std::vector<Marker>& markers)>;

// Each transaction checks the leases and moves `rows_in_root` along with its rows, so after a crash
// the walk goes on exactly where it stopped.
absl::Status WalkCopies(RootFile& file, const Batch& batch, Walk walk, Outcomes& outcomes,
                        const Progress& progress, ApplySlices apply);

// Makes the root refuse the migration that archived `move`'s generation. It has closed, but while
// an older one is open the root cannot tell, and a late repeat of its purge would undo a restore.
absl::Status ShutOutArchiver(RootConnection& root, const Move& move);

// LOCATION_CHANGED unless the root has released this generation of the session.
absl::StatusOr<Marker> FindReleased(RootConnection& root, const Move& move);

}  // namespace coldshard

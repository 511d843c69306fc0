// Copying a whole journal, table by table, between databases of either kind.
#pragma once

#include <cstdint>
#include <filesystem>

#include "storage/journal/journal_db.h"

namespace coldshard {

// Makes every table of `to`, which is being written, hold exactly what it does in `from`; the
// journal's id too, so `to` must then be opened again. Reads each table back, and gives DAMAGED if
// it differs. Returns the number of rows.
absl::StatusOr<int64_t> CopyJournal(JournalTxn& from, JournalTxn& to);

// Writes one snapshot of `from`, which may be in use, to a new embedded journal at `path`. OK means
// that the file is complete by itself and survives power loss. Returns the number of rows.
absl::StatusOr<int64_t> SnapshotJournal(JournalDb& from, const std::filesystem::path& path);

}  // namespace coldshard

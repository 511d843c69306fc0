// Where an installation's journal lives: in its file, or in PostgreSQL, and never in both.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "storage/journal/journal_db.h"

namespace coldshard {

// The caller of each has the lock on the data directory that holds `file`.

// The journal at `options.url`, or else the one in `file`. BAD_CONFIG if that is the wrong one:
// `file` has been moved, or has yet to be.
absl::StatusOr<std::unique_ptr<JournalDb>> OpenJournal(const std::filesystem::path& file,
                                                       const JournalOptions& options);

// Copies `file` to `options.url`, reads it back, and retires the file. Returns the rows copied,
// which are none if an earlier call got that far. At no moment can both be used, and it can be
// repeated after any failure. ALREADY_EXISTS if the database has a journal that is in use.
absl::StatusOr<int64_t> MoveJournal(const std::filesystem::path& file,
                                    const JournalOptions& options);

}  // namespace coldshard

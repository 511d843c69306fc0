// The embedded journal: one SQLite file, which one process has to itself.
#pragma once

#include <filesystem>
#include <memory>

#include "storage/journal/journal_db.h"

namespace coldshard {

// The numbers are stored in the file.
enum class FileState {
  kInUse = 0,
  kLeaving = 1,  // PostgreSQL may or may not have committed its copy.
  kLeft = 2,
};

// As JournalDb::Open, whatever the file's state.
absl::StatusOr<std::unique_ptr<JournalDb>> OpenJournalFile(const std::filesystem::path& path,
                                                           Clock clock);

// Each takes a journal that came from OpenJournalFile.
absl::StatusOr<FileState> ReadFileState(JournalDb& file);
absl::Status WriteFileState(JournalDb& file, FileState state);

}  // namespace coldshard

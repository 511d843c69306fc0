// Copying a SQLite file that others are writing.
#pragma once

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "storage/rescue.h"
#include "storage/sql/database.h"

namespace coldshard {

// Copies the database at `source` to the new file `scratch`, page for page, sends that, and removes
// it. `check` sees the very state that is copied. While it copies, `sink` is given no bytes now and
// then.
//
// No writer waits for a copy of a database in WAL mode. Any other is locked for a few milliseconds
// at a time, and each write starts the copy again: BUSY if that keeps happening.
// DISK_FULL, before it starts, if the copy would leave little of the scratch disk.
absl::Status SendSnapshot(const std::filesystem::path& source, const std::filesystem::path& scratch,
                          absl::FunctionRef<absl::Status(Database&)> check, const ByteSink& sink);

// Sends a file that no connection has open.
absl::Status SendFile(const std::filesystem::path& path, const ByteSink& sink);

// A name under which SQLite may make files. Destroying this removes them.
class ScratchDatabase {
 public:
  explicit ScratchDatabase(std::filesystem::path path) : path_(std::move(path)) {}
  ScratchDatabase(const ScratchDatabase&) = delete;
  ScratchDatabase& operator=(const ScratchDatabase&) = delete;
  ~ScratchDatabase();

  const std::filesystem::path& path() const { return path_; }

 private:
  const std::filesystem::path path_;
};

}  // namespace coldshard

// Files that a user names on the command line.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace coldshard {

// BAD_CONFIG: the file cannot be read (with `remedy`), or is far too large to be a config.
absl::StatusOr<std::string> ReadConfigFile(const std::filesystem::path& path,
                                           std::string_view remedy);

// An owner-only file that appears whole or not at all, and never replaces another. Until it is
// committed it has a temporary name beside its final one, and destroying this removes it.
class NewFile {
 public:
  // ALREADY_EXISTS: something has that name.
  static absl::StatusOr<std::unique_ptr<NewFile>> Create(const std::filesystem::path& path);

  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  absl::Status Append(std::string_view bytes);

  // OK means that the file survives power loss. ALREADY_EXISTS: the name was taken meanwhile.
  absl::Status Commit();

 private:
  NewFile(std::filesystem::path path, std::string temporary, int descriptor);

  std::filesystem::path path_;
  std::string temporary_;
  int descriptor_;
};

// The same for a folder. Its temporary name is the final one with `.partial-` and six letters.
class NewFolder {
 public:
  // ALREADY_EXISTS: something has that name.
  static absl::StatusOr<std::unique_ptr<NewFolder>> Create(const std::filesystem::path& path);

  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder();

  // Makes the folders above it too. BAD_REQUEST if `relative` leads out of this one.
  absl::StatusOr<std::unique_ptr<NewFile>> AddFile(const std::filesystem::path& relative);

  // As NewFile's, once each file in it has been committed.
  absl::Status Commit();

 private:
  NewFolder(std::filesystem::path path, std::string temporary);

  std::filesystem::path path_;
  std::string temporary_;
};

}  // namespace coldshard

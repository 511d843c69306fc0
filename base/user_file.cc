#include "base/user_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

namespace coldshard {
namespace {

constexpr size_t kMaxConfigBytes = 4 << 20;

absl::Status NameTaken(const std::filesystem::path& path) {
  return Error(Reason::kAlreadyExists, fmt::format("{} already exists", Printable(path.string())),
               "move it away, or choose another name: coldshard overwrites no file");
}

absl::Status WriteError(const std::filesystem::path& path) {
  if (errno == EEXIST) {
    return NameTaken(path);
  }
  const absl::Status failure = FileError("write", path);
  return Error(ReasonOf(failure), MessageOf(failure), "choose a writable folder with free space");
}

absl::Status RequireFreeName(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::exists(std::filesystem::symlink_status(path, unknown)) ? NameTaken(path)
                                                                                 : absl::OkStatus();
}

// Renames `temporary`, and then clears it.
absl::Status GiveName(std::string& temporary, const std::filesystem::path& path) {
  if (renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
    return WriteError(path);
  }
  temporary.clear();
  const int folder = open((path.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) {
    return WriteError(path);
  }
  const absl::Cleanup close_folder = [folder] { close(folder); };
  return fsync(folder) == 0 ? absl::OkStatus() : WriteError(path);
}

}  // namespace

absl::StatusOr<std::string> ReadConfigFile(const std::filesystem::path& path,
                                           std::string_view remedy) {
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) {
    return Error(Reason::kBadConfig, MessageOf(FileError("read", path)), remedy);
  }
  const absl::Cleanup close_file = [file] { std::fclose(file); };
  std::string text(kMaxConfigBytes + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  if (std::ferror(file) != 0) {
    return Error(Reason::kBadConfig, MessageOf(FileError("read", path)), remedy);
  }
  if (text.size() > kMaxConfigBytes) {
    return Error(Reason::kBadConfig,
                 fmt::format("{} is too large to be a config", Printable(path.string())), remedy);
  }
  return text;
}

absl::StatusOr<std::unique_ptr<NewFile>> NewFile::Create(const std::filesystem::path& path) {
  RETURN_IF_ERROR(RequireFreeName(path));
  std::string temporary = path.parent_path() / ".coldshard-partial-XXXXXX";
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return WriteError(path);
  }
  return std::unique_ptr<NewFile>(new NewFile(path, std::move(temporary), descriptor));
}

NewFile::NewFile(std::filesystem::path path, std::string temporary, int descriptor)
    : path_(std::move(path)), temporary_(std::move(temporary)), descriptor_(descriptor) {}

NewFile::~NewFile() {
  close(descriptor_);
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());
  }
}

absl::Status NewFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) {
      return WriteError(path_);
    }
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status NewFile::Commit() {
  return fsync(descriptor_) == 0 ? GiveName(temporary_, path_) : WriteError(path_);
}

absl::StatusOr<std::unique_ptr<NewFolder>> NewFolder::Create(const std::filesystem::path& path) {
  const std::filesystem::path named = path.has_filename() ? path : path.parent_path();
  RETURN_IF_ERROR(RequireFreeName(named));
  std::string temporary = (named.is_absolute() ? named : "." / named).native() + ".partial-XXXXXX";
  if (mkdtemp(temporary.data()) == nullptr) {
    return WriteError(named);
  }
  return std::unique_ptr<NewFolder>(new NewFolder(named, std::move(temporary)));
}

NewFolder::NewFolder(std::filesystem::path path, std::string temporary)
    : path_(std::move(path)), temporary_(std::move(temporary)) {}

NewFolder::~NewFolder() {
  if (!temporary_.empty()) {
    std::error_code ignored;
    std::filesystem::remove_all(temporary_, ignored);
  }
}

absl::StatusOr<std::unique_ptr<NewFile>> NewFolder::AddFile(const std::filesystem::path& relative) {
  if (!relative.has_filename() || relative.is_absolute() ||
      std::count(relative.begin(), relative.end(), "..") > 0) {
    return Error(Reason::kBadRequest,
                 fmt::format("{} is no name for a file in {}", Printable(relative.native()),
                             Printable(path_.native())));
  }
  const std::filesystem::path path = temporary_ / relative;
  RETURN_IF_ERROR(CreatePrivateDirectory(path.parent_path()));
  return NewFile::Create(path);
}

absl::Status NewFolder::Commit() { return GiveName(temporary_, path_); }

}  // namespace coldshard

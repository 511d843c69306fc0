#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/status.h"
#include "base/text.h"

namespace coldshard {
namespace {

// Finishes the making of `path` by a call that returned `result`.
absl::Status SyncName(int result, const std::filesystem::path& path) {
  if (result != 0) {
    return errno == EEXIST ? absl::OkStatus() : FileError("create", path);
  }
  const int folder = open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  absl::Status status =
      folder >= 0 && fsync(folder) == 0 ? absl::OkStatus() : FileError("sync", path);
  close(folder);
  return status;
}

}  // namespace

absl::Status FileError(std::string_view verb, const std::filesystem::path& path) {
  const int error = errno;
  return Error(error == ENOSPC || error == EDQUOT ? Reason::kDiskFull : Reason::kIoError,
               fmt::format("cannot {} {}: {}", verb, Printable(path.native()),
                           std::generic_category().message(error)));
}

absl::Status CreatePrivateDirectory(const std::filesystem::path& path) {
  if (access(path.c_str(), F_OK) == 0 || path == path.parent_path()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(CreatePrivateDirectory(path.parent_path()));
  return SyncName(mkdir(path.c_str(), S_IRWXU), path);
}

absl::Status CreatePrivateFile(const std::filesystem::path& path) {
  RETURN_IF_ERROR(CreatePrivateDirectory(path.parent_path()));
  // Not open(): closing a descriptor would drop the locks that SQLite holds on the same file.
  return SyncName(mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0), path);
}

}  // namespace coldshard

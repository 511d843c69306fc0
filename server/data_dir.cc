#include "server/data_dir.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/files.h"
#include "base/status.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<DataDir>> DataDir::Open(const std::filesystem::path& path) {
  for (;;) {
    const bool is_new = access(path.c_str(), F_OK) != 0;
    RETURN_IF_ERROR(CreatePrivateDirectory(path));
    const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
      return std::unique_ptr<DataDir>(new DataDir(path, descriptor, is_new));
    }
    std::error_code unknown;
    if (const absl::Status failure = FileError("open the data directory", path);
        errno != ENOENT || std::filesystem::is_symlink(path, unknown)) {
      return Error(Reason::kBadConfig, MessageOf(failure), "check `data_dir` in the config");
    }
  }
}

DataDir::DataDir(std::filesystem::path path, int descriptor, bool is_new)
    : path_(std::move(path)), descriptor_(descriptor), is_new_(is_new) {}

DataDir::~DataDir() {
  close(descriptor_);
  if (node_lock_ >= 0) {
    close(node_lock_);
  }
}

absl::StatusOr<bool> DataDir::TryLock(const std::string& node) {
  if (!node.empty()) {
    node_lock_ = openat(descriptor_, (node + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC,
                        S_IRUSR | S_IWUSR);
  }
  if (flock(node.empty() ? descriptor_ : node_lock_, LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? absl::StatusOr<bool>(false) : FileError("lock", path_);
  }
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && status.st_nlink > 0;
}

std::string DataDir::socket_address() const {
  return fmt::format("unix:/proc/self/fd/{}/{}", descriptor_, kSocket);
}

void DataDir::RemoveIfNew() {
  if (!is_new_) {
    return;
  }
  std::error_code kept;  // Anything else in it keeps the directory.
  for (const auto& path : {journal_path(), path_ / "scratch", path_}) {
    std::filesystem::remove(path, kept);
  }
}

}  // namespace coldshard

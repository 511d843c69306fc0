#include "storage/root/reserve.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace coldshard {
namespace {

// Allows for a small root's growth between two ticks.
constexpr int64_t kMostTimesRootSize = 8;

std::filesystem::path ReservePath(const std::filesystem::path& root) {
  // SQLite follows links, and keeps its log beside the file that they lead to.
  std::error_code unknown;
  const std::filesystem::path file = std::filesystem::weakly_canonical(root, unknown);
  // Not a suffix, lest a backup's `root.db*` take it for one of the database's files.
  return file.parent_path() / ("coldshard-" + file.filename().native() + ".reserve");
}

}  // namespace

void HoldReserve(const std::filesystem::path& root, const Space& space, int64_t most_bytes) {
  if (most_bytes == 0) {
    ReleaseReserve(root);
    return;
  }
  const int file = open(ReservePath(root).c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                        S_IRUSR | S_IWUSR);
  if (file < 0) {
    return;
  }
  if (struct stat held{}; fstat(file, &held) == 0) {
    const int64_t bytes = std::min({most_bytes, kMostTimesRootSize * space.file_bytes,
                                    (held.st_size + space.disk_free_bytes) / 2});
    if (bytes > held.st_size) {
      posix_fallocate(file, 0, bytes);  // If this fails, the next tick tries again.
    }
  }
  close(file);
}

bool ReleaseReserve(const std::filesystem::path& root) {
  return unlink(ReservePath(root).c_str()) == 0;
}

int64_t BatchWeightThatFits(const std::filesystem::path& root) {
  // A row dirties a page of its table and of each index, and the application needs room too.
  constexpr uintmax_t kBytesForEachRow = 32 * 1024;
  // With less left, a failure is of more use than a crawl: it releases the reserve.
  constexpr uintmax_t kFewestRows = 32;
  std::error_code unknown;  // Which gives the largest number.
  return static_cast<int64_t>(
      std::max(kFewestRows, std::filesystem::space(root, unknown).available / kBytesForEachRow));
}

}  // namespace coldshard

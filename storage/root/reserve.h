// Disk space set aside in a file beside a root. Even a delete needs room in the log, so without
// this a root that has filled its disk could never be drained.
#pragma once

#include <cstdint>
#include <filesystem>

#include "base/status.h"
#include "storage/space.h"

namespace coldshard {

// Grows the reserve as far as it can towards `most_bytes`. A small root needs less, and the
// application is always left as much free space as the reserve takes.
void HoldReserve(const std::filesystem::path& root, const Space& space, int64_t most_bytes);

// Gives its space back to the disk. False if there was no reserve.
bool ReleaseReserve(const std::filesystem::path& root);

// The heaviest batch whose log is likely to fit in the disk's free space.
int64_t BatchWeightThatFits(const std::filesystem::path& root);

// Runs `step`, and once more if it met a full disk that the reserve can relieve. Only for what a
// drain needs: a restore, or a write of the application's, would just use the space up.
template <typename Step>
auto WithReserve(const std::filesystem::path& root, const Step& step) {
  auto result = step();
  if (Is(result.status(), Reason::kDiskFull) && ReleaseReserve(root)) {
    result = step();
  }
  return result;
}

}  // namespace coldshard

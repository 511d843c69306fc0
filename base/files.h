// Making files that only their owner can reach, and whose names survive power loss.
#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"

namespace coldshard {

// Each also makes any missing folder above `path`, and leaves what exists as it is.
absl::Status CreatePrivateDirectory(const std::filesystem::path& path);
absl::Status CreatePrivateFile(const std::filesystem::path& path);

// The failure to `verb` `path`, as errno describes it.
absl::Status FileError(std::string_view verb, const std::filesystem::path& path);

}  // namespace coldshard

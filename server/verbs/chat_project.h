// The built-in chat project, which `demo` uses, and `serve` where there is no config.
#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "storage/sql/database.h"

namespace coldshard {

// One project, "chat", on chat.db in `folder`. Environment overrides apply.
absl::StatusOr<Config> ChatConfig(const std::filesystem::path& folder);

// Incremental auto-vacuum lets a sweep give pages back to the disk with no `compact`.
enum class AutoVacuum { kOff, kIncremental };

// Makes whatever is missing of the owner-only file, its folder and its tables.
absl::StatusOr<std::unique_ptr<Database>> CreateChatDatabase(const std::filesystem::path& path,
                                                             AutoVacuum auto_vacuum);

}  // namespace coldshard

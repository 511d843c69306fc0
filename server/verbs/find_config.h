// Which config a command runs with.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace coldshard {

inline constexpr const char* kDefaultConfigFile = "coldshard.toml";

enum class BuiltInChat { kIfPresent, kCreate };

// The file that --config names in `flag`; else ./coldshard.toml; else the built-in chat project,
// whose root is chat.db in the data directory. BAD_CONFIG: there is none of these.
absl::StatusOr<Config> FindConfig(const std::string& flag, BuiltInChat built_in);

}  // namespace coldshard

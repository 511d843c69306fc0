// Project, shard and node names, which become file names.
#pragma once

#include <cstddef>

#include "absl/strings/ascii.h"

namespace coldshard {

inline constexpr size_t kMaxNameLength = 64;

inline bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; }

}  // namespace coldshard

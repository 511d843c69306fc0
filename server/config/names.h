// Project, shard and node names, which become file names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/strings/ascii.h"

namespace coldshard {

inline constexpr size_t kMaxNameLength = 64;

inline bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; }

inline bool IsValidName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameLength &&
         std::ranges::all_of(name, IsNameCharacter);
}

}  // namespace coldshard

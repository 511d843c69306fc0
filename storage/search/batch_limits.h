#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace coldshard {

// Where one transaction of indexing ends, at the latest.
struct BatchLimits {
  int64_t rows = 100'000;
  absl::Time deadline = absl::InfiniteFuture();
};

}  // namespace coldshard

#pragma once

#include <cstdint>

#include "server/coordinator/job.h"
#include "server/upkeep/estate.h"

namespace coldshard {

struct Erasure {
  int64_t root_rows = 0;
  int64_t copies = 0;
};

// See UpkeepService.Erase. `key` is as the caller gave it.
absl::StatusOr<Erasure> Erase(const Estate& estate, Job& job, const SessionKey& key);

}  // namespace coldshard

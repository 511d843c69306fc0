#pragma once

#include <cstdint>

namespace coldshard {

// The size of a SQLite database.
struct Space {
  int64_t live_bytes = 0;
  int64_t free_bytes = 0;
  int64_t file_bytes = 0;  // With the write-ahead log.
  int64_t disk_free_bytes = 0;
};

}  // namespace coldshard

// Made-up conversations for the demo.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "storage/sql/database.h"

namespace coldshard {

struct DemoData {
  int64_t sessions = 0;
  int64_t finished_sessions = 0;  // All ended well before the default grace period began.
  int64_t messages = 0;
  std::string finished_key;  // One of those.
};

// Fills an empty database that has the built-in chat schema. CANCELLED on a stop request.
absl::StatusOr<DemoData> WriteDemoData(Database& db, const std::stop_token& stop);

}  // namespace coldshard

#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace coldshard {

// [journal]
struct JournalOptions {
  // PostgreSQL's. Empty: the journal is embedded. It may hold a password, so it is never shown.
  std::string url;
  // The most connections that one coordinator opens. One of them writes.
  int64_t pool_size = 8;
  // How long calls wait for a server that has gone away, and how long a coordinator may stall
  // inside a transaction before it is cut off.
  absl::Duration timeout = absl::Seconds(10);
};

}  // namespace coldshard

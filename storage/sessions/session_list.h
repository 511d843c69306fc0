#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/root/root_connection.h"

namespace coldshard {

struct SessionList {
  struct Entry {
    SessionKey key;
    bool archived = false;
  };
  std::vector<Entry> sessions;
  std::string next_page_token;
};

// Inside a transaction. See SessionService.ListSessions.
absl::StatusOr<SessionList> ListSessions(RootConnection& root, int64_t page_size,
                                         const std::string& page_token);

}  // namespace coldshard

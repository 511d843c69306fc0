// What a read of the feed returns.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "storage/feed/plan.h"

namespace coldshard {

struct Change {
  int64_t revision = 0;
  const FeedKind* kind = nullptr;  // Null for a session event.
  std::string event;               // Its name.
  // Encoded tuples. An event's key is its session's, and only an upsert has a row.
  std::string key;
  std::string row;

  int64_t bytes() const { return std::ssize(key) + std::ssize(row); }
};

struct FeedPage {
  std::shared_ptr<const RootSchema> schema;  // What the kinds point into.
  std::vector<const FeedKind*> kinds;        // Those that were asked for.
  // In revision order. Archived ones are shared with other pages, and their kinds may be those of
  // an equal schema.
  std::vector<std::reference_wrapper<const Change>> changes;
  std::vector<std::shared_ptr<const void>> owners;  // Of the changes.
  std::string cursor;
  bool caught_up = false;
};

}  // namespace coldshard

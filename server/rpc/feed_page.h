#pragma once

#include <string>

#include "storage/feed/change.h"

namespace coldshard {

// As a v1::FeedPage. Its changes go straight from tuples to the wire format, because building a
// message for each value costs more than reading the row does.
std::string SerializeFeedPage(const FeedPage& page);

}  // namespace coldshard

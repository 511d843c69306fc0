// Rows in protobuf's wire format, written without building a message for each value.
#pragma once

#include <string>
#include <string_view>

#include "storage/feed/change.h"

namespace coldshard {

// A v1::FeedPage. See FeedQuery.by_column.
std::string SerializeFeedPage(const FeedPage& page, bool by_column);

// A v1::Row, from an encoded tuple.
std::string SerializeRow(std::string_view tuple);

}  // namespace coldshard

// Numbers and values as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "coldshard/v1/admin.pb.h"
#include "coldshard/v1/common.pb.h"
#include "coldshard/v1/feed.pb.h"

namespace coldshard::cli {

std::string FormatCount(int64_t count);                         // "1,234"
std::string FormatCount(int64_t count, std::string_view noun);  // "1 row", "1,234 rows"
std::string FormatBytes(int64_t bytes);                         // "1.5 MiB"
std::string FormatTimeSpan(absl::Duration duration);            // "80 ms", "4.2 s", "3 min 5 s"
std::string FormatMoment(int64_t unix_ms);                      // "2026-01-31T09:30:00Z"
std::string FormatSpace(const v1::Space& space);

// Neither escapes text. A key is a word a column, as the verbs take it.
std::string FormatValue(const v1::Value& value);
std::string FormatKey(const v1::SessionKey& key);

// "archive" for TIER_ARCHIVE. A value from a later release is given as its number.
std::string FormatEnum(const google::protobuf::EnumDescriptor& type, int number);
template <typename Enum>
std::string FormatEnum(Enum value) {
  return FormatEnum(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

// A line in the two columns of `status`.
std::string Labelled(std::string_view label, std::string_view text = {});

std::vector<std::string> SplitLines(const std::string& text);

// Appends `label` and the failure's message, with its remedy indented below.
void AppendFailure(std::string_view label, const v1::Failure& failure,
                   std::vector<std::string>& lines);

// Appends `label`, and where the consumer stands.
void AppendConsumer(std::string_view label, const v1::FeedConsumer& consumer,
                    std::vector<std::string>& lines);

// Appends `label` and the shard's sessions, size and state.
void AppendShard(std::string_view label, const v1::ShardStatus& shard,
                 std::vector<std::string>& lines);

}  // namespace coldshard::cli

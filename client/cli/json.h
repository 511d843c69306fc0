// The CLI's JSON, as docs/cli.md describes it. Output is one line of ASCII, safe on a terminal.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "coldshard/v1/feed.pb.h"
#include "coldshard/v1/sessions.pb.h"

namespace coldshard::cli {

// Any reply, by reflection.
std::string ToJson(const google::protobuf::Message& message);

// {"table":..., "columns":{...}}
std::string RowToJson(const std::string& table,
                      const google::protobuf::RepeatedPtrField<std::string>& columns,
                      const v1::Row& row);

// {"op":..., "table":..., "key":[...], "revision":...}, with "columns":{...} if it has values.
std::string ChangeToJson(const v1::FeedChange& change,
                         const google::protobuf::RepeatedPtrField<std::string>& columns);

// {"op":..., "table":..., "values":{...}, "where":{...}}, with values as RowToJson prints them.
// BAD_REQUEST: it is anything else.
absl::StatusOr<v1::Mutation> MutationFromJson(std::string_view line);

}  // namespace coldshard::cli

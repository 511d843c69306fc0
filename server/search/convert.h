// Search's types to and from their messages.
#pragma once

#include "coldshard/v1/search_storage.pb.h"
#include "storage/search/index_report.h"
#include "storage/search/rebuild.h"
#include "storage/search/search.h"

namespace coldshard {

// LIMIT_EXCEEDED for a mark that is too long.
absl::StatusOr<SearchRequest> FromProto(const v1::SearchRequest& request);
void ToProto(const SearchResult& result, v1::SearchResponse& out);

void ToProto(const MatchRequest& request, v1::FindMatchesRequest& out);
MatchRequest FromProto(const v1::FindMatchesRequest& request);
void ToProto(const IndexMark& mark, v1::IndexPosition& out);
IndexMark FromProto(const v1::IndexPosition& position);
void ToProto(const ShardMatches& found, v1::FindMatchesResponse& out);
ShardMatches FromProto(const v1::FindMatchesResponse& response);

// The run's time starts now.
RebuildOptions FromProto(const v1::RebuildIndexRequest& request);
void ToProto(const RebuildProgress& progress, v1::RebuildProgress& out);
void ToProto(const IndexReport& report, v1::IndexStatus& out);

}  // namespace coldshard

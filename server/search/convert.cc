#include "server/search/convert.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "client/wire.h"
#include "server/rpc/convert.h"

namespace coldshard {
namespace {

constexpr size_t kMostMarkBytes = 64;

void PlaceToProto(const Place& place, v1::IndexMatch& out) {
  out.set_score(place.score);
  out.set_session(place.session.bytes());
  out.set_table(place.table);
}

Place PlaceOf(const v1::IndexMatch& match) {
  return {match.score(), SessionKey(match.session()), match.table()};
}

void HitToProto(const Hit& hit, v1::SearchHit& out) {
  ToProto(hit.session, *out.mutable_session());
  out.set_table(AsProtoString(hit.table));
  for (const Value& value : hit.row_key.values()) {
    ToProto(value, *out.add_key());
  }
  out.set_snippet(AsProtoString(hit.snippet));
  out.set_score(hit.score);
  out.set_tier(hit.shard.empty() ? v1::TIER_ROOT : v1::TIER_ARCHIVE);
  out.set_shard(hit.shard);
}

void RebuildToProto(const RebuildReport& report, v1::RebuildStatus& out) {
  const RebuildLease& lease = report.lease;
  out.set_generation(Raw(lease.index));
  out.set_roll_back(report.is_rollback);
  out.set_host(AsProtoString(lease.host));
  out.set_pid(lease.pid);
  out.set_build(AsProtoString(lease.build));
  out.set_epoch(Raw(lease.epoch));
  out.set_liveness(static_cast<v1::Liveness>(report.liveness));
  out.set_heartbeat_ms(lease.heartbeat_ms);
  out.set_cursor(Raw(lease.cursor));
  out.set_snapshot(Raw(lease.snapshot));
  out.set_indexed_copies(report.indexed_copies);
  out.set_pending_copies(report.pending_copies);
  out.set_arrived_copies(report.arrived_copies);
  out.set_error(AsProtoString(lease.error));
}

}  // namespace

absl::StatusOr<SearchRequest> FromProto(const v1::SearchRequest& request) {
  if (std::max(request.mark_before().size(), request.mark_after().size()) > kMostMarkBytes) {
    return Error(Reason::kLimitExceeded, fmt::format("a mark may have {} bytes", kMostMarkBytes));
  }
  return SearchRequest{.query = request.query(),
                       .session = FromProto(request.session()),
                       .page_size = request.page_size(),
                       .page_token = request.page_token(),
                       .marks = {request.has_mark_before() ? request.mark_before() : "[",
                                 request.has_mark_after() ? request.mark_after() : "]"}};
}

void ToProto(const SearchResult& result, v1::SearchResponse& out) {
  for (const Hit& hit : result.hits) {
    HitToProto(hit, *out.add_hits());
  }
  out.set_next_page_token(result.next_page_token);
  for (const ShardAnswer& shard : result.shards) {
    v1::ShardAnswer& answer = *out.add_shards();
    answer.set_shard(shard.name);
    answer.set_warning(shard.warning);
    if (!shard.status.ok()) {
      ToProto(Annotate(shard.status, "shard " + shard.name), *answer.mutable_failure());
    }
  }
}

void ToProto(const MatchRequest& request, v1::FindMatchesRequest& out) {
  out.set_query(request.query);
  out.set_session(request.session.bytes());
  out.set_limit(request.limit);
  if (request.from) {
    PlaceToProto(*request.from, *out.mutable_start());
  }
}

MatchRequest FromProto(const v1::FindMatchesRequest& request) {
  return {.query = request.query(),
          .session = SessionKey(request.session()),
          .from = request.has_start() ? std::optional(PlaceOf(request.start())) : std::nullopt,
          .limit = std::max<int64_t>(request.limit(), 1)};
}

void ToProto(const IndexMark& mark, v1::IndexPosition& out) {
  out.set_index(Raw(mark.index));
  out.set_next_doc(mark.next_doc);
}

IndexMark FromProto(const v1::IndexPosition& position) {
  return {IndexId{position.index()}, position.next_doc()};
}

void ToProto(const ShardMatches& found, v1::FindMatchesResponse& out) {
  for (const Match& match : found.matches) {
    v1::IndexMatch& sent = *out.add_matches();
    PlaceToProto(match.place, sent);
    sent.set_generation(Raw(match.generation));
    sent.set_row(match.row);
    sent.set_superseded(match.superseded);
  }
  out.set_more(found.more);
  ToProto(found.mark, *out.mutable_position());
  out.set_warning(found.warning);
}

ShardMatches FromProto(const v1::FindMatchesResponse& response) {
  ShardMatches found{.more = response.more(),
                     .mark = FromProto(response.position()),
                     .warning = response.warning()};
  for (const v1::IndexMatch& match : response.matches()) {
    found.matches.push_back({.place = PlaceOf(match),
                             .generation = Generation{match.generation()},
                             .row = match.row(),
                             .superseded = match.superseded()});
  }
  return found;
}

RebuildOptions FromProto(const v1::RebuildIndexRequest& request) {
  RebuildOptions options{.roll_back = request.roll_back(),
                         .start_over = request.start_over(),
                         .skip_damaged = request.skip_damaged(),
                         .take_over = LeaseEpoch{request.take_over_epoch()}};
  if (request.batch_rows() > 0) {
    options.limits.rows = request.batch_rows();
  }
  if (request.max_duration_ms() > 0) {
    options.limits.deadline = absl::Now() + absl::Milliseconds(request.max_duration_ms());
  }
  return options;
}

void ToProto(const RebuildProgress& progress, v1::RebuildProgress& out) {
  out.set_generation(Raw(progress.index));
  out.set_rows(progress.rows);
  out.set_bytes(progress.bytes);
  out.set_copies(progress.copies);
  out.set_total_copies(progress.total_copies);
  out.set_promoted(progress.promoted);
}

void ToProto(const IndexReport& report, v1::IndexStatus& out) {
  out.set_schema_version(kSearchSchemaVersion);
  out.set_active_generation(Raw(report.active));
  out.set_previous_generation(Raw(report.previous));
  out.set_indexed_rows(report.documents);
  out.set_drifted(report.drifted);
  out.set_damage(AsProtoString(report.damage));
  out.set_skipped_copies(report.skipped_copies);
  out.set_recovery(report.recovery);
  if (report.rebuild) {
    RebuildToProto(*report.rebuild, *out.mutable_rebuild());
  }
}

}  // namespace coldshard

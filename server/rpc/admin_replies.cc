#include "server/rpc/admin_replies.h"

#include <algorithm>

#include "client/wire.h"
#include "server/rpc/convert.h"

namespace coldshard {

void ToProto(const Migration& migration, v1::Migration& out) {
  out.set_id(Raw(migration.id));
  ToProto(migration.plan.key, *out.mutable_key());
  out.set_direction(migration.plan.discard == Discard::kNo
                        ? static_cast<v1::Direction>(migration.plan.direction)
                        : v1::DIRECTION_DISCARD);
  out.set_state(static_cast<v1::MigrationState>(migration.state));
  out.set_source_shard(migration.source_shard);
  out.set_target_shard(migration.plan.target_shard);
  out.set_epoch(Raw(migration.epoch));
  out.set_owner(migration.owner);
  out.set_attempts(static_cast<int32_t>(migration.attempts));
  out.set_rows(migration.stats.rows);
  out.set_error(AsProtoString(migration.error));
  out.set_outcome(migration.outcome);
  out.set_created_at_ms(migration.created_at_ms);
  out.set_updated_at_ms(migration.updated_at_ms);
}

void ToProto(const FeedReport& report, v1::FeedStatus& out) {
  out.set_epoch(report.epoch);
  out.set_head(report.head);
  out.set_logged_writes(report.logged_writes);
  for (const ConsumerReport& each : report.consumers) {
    v1::FeedConsumer& consumer = *out.add_consumers();
    consumer.set_name(each.consumer.name);
    consumer.mutable_tables()->Add(each.kinds.begin(), each.kinds.end());
    consumer.set_revision(each.revision);
    consumer.set_lag(each.lag);
    consumer.set_committed_at_ms(each.consumer.committed_at_ms);
    if (!each.status.ok()) {
      ToProto(each.status, *consumer.mutable_failure());
    }
  }
}

void ToProto(const std::string& name, const ShardReport& shard, v1::ShardStatus& out) {
  out.set_name(name);
  out.set_sessions(shard.totals.sessions);
  if (shard.info.ok()) {
    ToProto(shard.info->space, *out.mutable_space());
  } else {
    ToProto(shard.info.status(), *out.mutable_failure());
  }
  out.set_stored_bytes(shard.totals.stats.stored_bytes);
  out.set_draining(shard.draining);
  out.set_full(shard.full);
}

void ToProto(const UpkeepReport& report, v1::UpkeepStatus& out) {
  const Collection& collection = report.collection;
  out.set_collected_at_ms(collection.ran_at_ms);
  out.set_collection_failure(AsProtoString(collection.failure));
  out.set_waiting_copies(collection.waiting_copies);
  out.set_waiting_bytes(collection.waiting_bytes);
  out.set_kept_copies(collection.kept_copies);
  out.set_collected_copies(collection.collected_copies);
  out.set_collected_bytes(collection.collected_bytes);
  out.set_orphans(report.orphans);
  out.set_scrub_started_at_ms(report.scrub.started_at_ms);
  out.set_scrub_under_way(report.scrub.after != Generation{});
  out.set_damaged_sessions(report.damaged_sessions);
  for (const SessionKey& key : report.some_damaged) {
    ToProto(key, *out.add_damaged()->mutable_key());
  }
}

void ToProto(const ProjectReport& report, v1::GetStatusResponse& out) {
  if (report.feed) {
    ToProto(*report.feed, *out.mutable_feed());
  }
  if (report.root.ok()) {
    ToProto(report.root->space, *out.mutable_root());
    out.set_anchorless_sessions(report.root->anchorless_sessions);
  } else {
    ToProto(report.root.status(), *out.mutable_root_failure());
  }
  for (const auto& [name, shard] : report.shards) {
    ToProto(name, shard, *out.add_shards());
  }
  out.set_archived_sessions(report.archived.sessions);
  out.set_archived_rows(report.archived.stats.rows);
  out.set_archived_bytes(report.archived.stats.bytes);
  out.set_stored_bytes(report.archived.stats.stored_bytes);
  out.set_backlog_sessions(report.backlog.sessions);
  out.set_backlog_rows(report.backlog.rows);
  out.set_drained_rows(report.flow.drained_rows);
  out.set_inflow_rows(report.flow.inflow_rows);
  for (const auto& [state, count] : report.open_migrations) {
    (*out.mutable_open_migrations())[std::string(NameOf(state))] = count;
  }
  out.set_frozen(report.frozen_reason.has_value());
  out.set_frozen_reason(report.frozen_reason.value_or(""));
  out.set_breaker_open(report.breaker_open);
  ToProto(report.upkeep, *out.mutable_upkeep());
}

void ToProto(const Tally& tally, v1::Progress& out) {
  out.set_sessions(tally.sessions);
  out.set_rows(static_cast<int64_t>(tally.rows_done));
  out.set_bytes(static_cast<int64_t>(tally.bytes_done));
  out.set_total_rows(std::max(tally.rows_expected, out.rows()));
}

void ToProto(const Tally& tally, v1::Summary& out) {
  out.set_sessions(tally.sessions);
  out.set_rows(tally.moved.rows);
  out.set_bytes(tally.moved.bytes);
  out.set_stored_bytes(tally.moved.stored_bytes);
  out.set_blocked_sessions(tally.blocked_sessions);
  out.set_failed_sessions(tally.failed_sessions);
  out.set_backlog_sessions(tally.backlog.sessions);
  out.set_backlog_rows(tally.backlog.rows);
  out.set_stopped_by(tally.stopped_by);
}

void ToProto(const SessionKey& key, int64_t rows, const absl::Status& status,
             v1::SessionReport& out) {
  ToProto(key, *out.mutable_key());
  out.set_rows(rows);
  if (!status.ok()) {
    ToProto(status, *out.mutable_failure());
  }
}

}  // namespace coldshard

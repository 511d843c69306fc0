#include "storage/journal/locations.h"

namespace coldshard {
namespace {

const std::string kFrom = R"(SELECT session_key, shard, copy, generation,
  hash, row_count, bytes, stored_bytes, archived_at_ms FROM locations )";
const std::string kSelect = kFrom + "WHERE project = ? AND ";
// With no statistics, the planner takes a project's part of the primary key to be short.
const std::string kSelectByGeneration =
    kFrom + "INDEXED BY locations_by_generation WHERE project = ? AND ";

Location ReadLocation(const JournalRow& row) {
  return {SessionKey(row.String(0)),
          row.String(1),
          row.As<CopyId>(2),
          row.As<Generation>(3),
          CopyStats{row.String(4), row.Int(5), row.Int(6), row.Int(7)},
          row.Int(8)};
}

JournalQuery ByKey(JournalTxn& db, const std::string& project, const SessionKey& key) {
  return db.Sql(kSelect + "session_key = ?", project, key);
}

absl::Status AddToTotals(JournalTxn& db, const Migration& migration, const std::string& shard,
                         int sign) {
  if (shard.empty()) {
    return absl::OkStatus();
  }
  const CopyStats& stats = migration.stats;
  return db
      .Sql(R"(UPDATE stores SET sessions = sessions + ?1, row_count = row_count + ?1 * ?2,
                bytes = bytes + ?1 * ?3, stored_bytes = stored_bytes + ?1 * ?4
              WHERE project = ?5 AND shard = ?6)",
           sign, stats.rows, stats.bytes, stats.stored_bytes, migration.project, shard)
      .Run();
}

}  // namespace

absl::StatusOr<std::optional<Location>> FindLocation(JournalTxn& db, const std::string& project,
                                                     const SessionKey& key) {
  return ByKey(db, project, key).First(ReadLocation);
}

absl::StatusOr<std::vector<std::optional<Location>>> FindLocations(
    JournalTxn& db, const std::string& project, std::span<const MovePlan> plans) {
  ASSIGN_OR_RETURN(
      const std::vector<JournalAnswer> answers,
      db.Batch(plans, [&](const MovePlan& plan) { return ByKey(db, project, plan.key); }));
  std::vector<std::optional<Location>> locations;
  locations.reserve(answers.size());
  for (const JournalAnswer& answer : answers) {
    locations.push_back(answer.First(ReadLocation));
  }
  return locations;
}

absl::StatusOr<std::vector<Location>> ListLocations(JournalTxn& db, const std::string& project,
                                                    const SessionKey& after, int64_t limit) {
  return db.Sql(kSelect + "session_key > ? ORDER BY session_key LIMIT ?", project, after, limit)
      .All(ReadLocation);
}

absl::StatusOr<std::optional<Location>> FindLocation(JournalTxn& db, const std::string& project,
                                                     Generation generation) {
  return db.Sql(kSelectByGeneration + "generation = ?", project, generation).First(ReadLocation);
}

absl::StatusOr<std::vector<Location>> ListLocations(JournalTxn& db, const std::string& project,
                                                    Generation after, int64_t limit) {
  return db
      .Sql(kSelectByGeneration + "generation > ? ORDER BY generation LIMIT ?", project, after,
           limit)
      .All(ReadLocation);
}

absl::StatusOr<std::map<std::string, ShardTotals>> ReadTotals(JournalTxn& db,
                                                              const std::string& project) {
  std::map<std::string, ShardTotals> totals;
  RETURN_IF_ERROR(
      db.Sql(R"(SELECT shard, sessions, row_count, bytes, stored_bytes FROM stores
                            WHERE project = ? AND shard <> '')",
             project)
          .Each([&](const JournalRow& row) {
            totals[row.String(0)] = {row.Int(1), {"", row.Int(2), row.Int(3), row.Int(4)}};
          }));
  return totals;
}

absl::Status FlipLocation(JournalTxn& db, const Migration& migration, int64_t now_ms) {
  const MovePlan& plan = migration.plan;
  const CopyStats& stats = migration.stats;
  RETURN_IF_ERROR(AddToTotals(db, migration, migration.source_shard, -1));
  RETURN_IF_ERROR(AddToTotals(db, migration, plan.target_shard, +1));
  if (plan.direction == Direction::kRestore) {
    return db
        .Sql("DELETE FROM locations WHERE project = ? AND session_key = ?", migration.project,
             plan.key)
        .Run();
  }
  return db
      .Sql(R"(INSERT INTO locations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
              ON CONFLICT (project, session_key) DO UPDATE
              SET shard = excluded.shard, copy = excluded.copy)",
           migration.project, plan.key, plan.target_shard, migration.id, migration.generation,
           Value::Blob(stats.hash), stats.rows, stats.bytes, stats.stored_bytes, now_ms)
      .Run();
}

}  // namespace coldshard

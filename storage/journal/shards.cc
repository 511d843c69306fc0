#include "storage/journal/shards.h"

#include "storage/journal/projects.h"

namespace coldshard {

absl::StatusOr<ShardRecords> ReadShards(JournalTxn& db, const std::string& project) {
  ShardRecords shards;
  RETURN_IF_ERROR(db.Sql("SELECT name, node, state FROM shards WHERE project = ?", project)
                      .Each([&](const JournalRow& row) {
                        shards[row.String(0)] = {
                            row[1].is_null() ? std::nullopt : std::optional(row.String(1)),
                            row.As<ShardState>(2)};
                      }));
  return shards;
}

absl::StatusOr<ShardState> ReadShardState(JournalTxn& db, const std::string& project,
                                          const std::string& shard) {
  ASSIGN_OR_RETURN(
      const int64_t state,
      db.Sql("SELECT state FROM shards WHERE project = ? AND name = ?", project, shard).Int());
  return static_cast<ShardState>(state);
}

absl::Status WriteShard(JournalTxn& db, const std::string& project, const std::string& shard,
                        const ShardRecord& record) {
  RETURN_IF_ERROR(NoteCatalogChange(db));
  return db
      .Sql(R"(INSERT INTO shards VALUES (?1, ?2, ?3, ?4)
              ON CONFLICT (project, name) DO UPDATE
              SET node = coalesce(shards.node, ?3), state = ?4)",
           project, shard, record.node, record.state)
      .Run();
}

absl::StatusOr<bool> IsShardInUse(JournalTxn& db, const std::string& project,
                                  const std::string& shard) {
  return db
      .Sql(R"(SELECT 1 FROM locations WHERE project = ?1 AND shard = ?2
              UNION ALL SELECT 1 FROM migrations
              WHERE project = ?1 AND closed = 0 AND ?2 IN (source_shard, target_shard))",
           project, shard)
      .Exists();
}

absl::Status UnbindShard(JournalTxn& db, const std::string& project, const std::string& shard) {
  return db.Sql("DELETE FROM stores WHERE project = ? AND shard = ?", project, shard).Run();
}

}  // namespace coldshard

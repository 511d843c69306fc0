#include "storage/shard/copies.h"

#include <fmt/core.h>

#include <utility>

#include "storage/search/unindex.h"

namespace coldshard {
namespace {

constexpr int64_t kChunksPerRead = 2;
constexpr int64_t kChunksPerDrop = 64;

Manifest ReadManifest(const Row& row) {
  return {.id = row.As<CopyId>(0),
          .key = SessionKey(row.String(1)),
          .generation = row.As<Generation>(2),
          .layout = row.String(3),
          .state = row.As<CopyState>(4),
          .stats = {row.String(5), row.Int(6), row.Int(7), row.Int(8)},
          .leaving_by = row.As<MigrationId>(9),
          .table_rows = Tuple(row.String(10))};
}

Chunk ReadChunk(const Row& row) {
  return {row.Int(0), row.Int(1), row.Int(2), row.String(3), row.String(4)};
}

}  // namespace

absl::StatusOr<std::optional<Manifest>> Copies::Find(CopyId id) {
  return db_
      .Sql(R"(SELECT c.id, session_key, generation, l.layout, state,
                     hash, row_count, bytes, stored_bytes, leaving_by, table_rows
              FROM copies c LEFT JOIN layouts l ON l.id = c.layout WHERE c.id = ?)",
           id)
      .First(ReadManifest);
}

absl::StatusOr<CopyId> Copies::FindGeneration(Generation generation) {
  ASSIGN_OR_RETURN(const int64_t id,
                   db_.Sql("SELECT max(id) FROM copies WHERE generation = ? AND state >= ?",
                           generation, CopyState::kSealed)
                       .Int());
  if (id == 0) {
    return Error(Reason::kLocationChanged, "the session is not on this shard");
  }
  return CopyId{id};
}

absl::StatusOr<Manifest> Copies::FindSealed(CopyId id, const SessionKey& key,
                                            Generation generation) {
  ASSIGN_OR_RETURN(std::optional<Manifest> manifest, Find(id));
  if (!manifest || manifest->state == CopyState::kCopying || manifest->key != key ||
      manifest->generation != generation) {
    return Error(Reason::kDamaged, "its manifest is missing");
  }
  return *std::move(manifest);
}

absl::Status Copies::Append(const Move& move, const std::string& layout, const Chunk& chunk) {
  const CopyId id = move.target_copy();
  if (chunk.first_row == 0) {
    RETURN_IF_ERROR(db_.Sql("INSERT INTO layouts(layout) VALUES (?) ON CONFLICT DO NOTHING",
                            Value::Blob(layout))
                        .Run());
    RETURN_IF_ERROR(db_.Sql(R"(INSERT INTO copies(id, session_key, generation, state, layout)
                               SELECT ?, ?, ?, ?, id FROM layouts WHERE layout = ?
                               ON CONFLICT DO NOTHING)",
                            id, move.key, move.generation, CopyState::kCopying, Value::Blob(layout))
                        .Run());
  }
  if (chunk.row_count == 0) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(
      const int64_t extended,
      db_.Sql(R"(UPDATE copies SET row_count = row_count + ?, stored_bytes = stored_bytes + ?
                 WHERE id = ? AND state = ? AND row_count = ?)",
              chunk.row_count, chunk.data.size(), id, CopyState::kCopying, chunk.first_row)
          .Changes());
  if (extended == 0) {
    return Error(Reason::kBusy, fmt::format("another call has moved copy {} on from row {}",
                                            Raw(id), chunk.first_row));
  }
  return db_
      .Sql(R"(INSERT INTO chunks(copy, first_row, row_count, bytes, checksum, data)
              VALUES (?, ?, ?, ?, ?, ?))",
           id, chunk.first_row, chunk.row_count, chunk.bytes, Value::Blob(chunk.checksum),
           Value::Blob(chunk.data))
      .Run();
}

absl::StatusOr<std::vector<Chunk>> Copies::ReadChunks(CopyId id, int64_t first_row, int64_t end_row,
                                                      bool backwards) {
  return db_
      .Sql(fmt::format(R"(SELECT first_row, row_count, bytes, data, checksum FROM chunks
                          WHERE copy = ?1 AND first_row < ?3 AND first_row >= (
                            SELECT max(first_row) FROM chunks WHERE copy = ?1 AND first_row <= ?2)
                          ORDER BY first_row {} LIMIT {})",
                       backwards ? "DESC" : "ASC", kChunksPerRead),
           id, first_row, end_row)
      .All(ReadChunk);
}

absl::Status Copies::Seal(CopyId id, const CopyStats& stats, const Tuple& table_rows) {
  return db_
      .Sql(R"(UPDATE copies SET state = ?, hash = ?, bytes = ?, table_rows = ?
              WHERE id = ? AND state = ?)",
           CopyState::kSealed, Value::Blob(stats.hash), stats.bytes, table_rows, id,
           CopyState::kCopying)
      .Run();
}

absl::Status Copies::SetState(CopyId id, CopyState state) {
  return db_.Sql("UPDATE copies SET state = ? WHERE id = ?", state, id).Run();
}

absl::Status Copies::SetLeavingBy(CopyId id, MigrationId migration) {
  return db_.Sql("UPDATE copies SET leaving_by = nullif(?, 0) WHERE id = ?", migration, id).Run();
}

absl::Status Copies::Supersede(CopyId id, int64_t now_ms) {
  return db_
      .Sql("UPDATE copies SET state = ?, superseded_at_ms = ? WHERE id = ?", CopyState::kSuperseded,
           now_ms, id)
      .Run();
}

absl::StatusOr<bool> Copies::DropSome(CopyId id) {
  RETURN_IF_ERROR(SetState(id, CopyState::kCopying));
  ASSIGN_OR_RETURN(const bool unindexed, UnindexSome(db_, id));
  if (!unindexed) {
    return false;
  }
  ASSIGN_OR_RETURN(
      const int64_t dropped,
      db_.Sql("DELETE FROM chunks WHERE id IN (SELECT id FROM chunks WHERE copy = ? LIMIT ?)", id,
              kChunksPerDrop)
          .Changes());
  if (dropped == kChunksPerDrop) {
    return false;
  }
  RETURN_IF_ERROR(db_.Sql("DELETE FROM copies WHERE id = ?", id).Run());
  return true;
}

}  // namespace coldshard

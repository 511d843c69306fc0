#include "storage/root/markers.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {

std::pair<int64_t, int64_t> Marker::RowsOf(std::string_view table) const {
  int64_t first = 0;
  for (ByteReader in(table_rows.bytes()); !in.empty();) {
    const std::string_view name = ReadValue(in).bytes;
    const int64_t count = ReadValue(in).integer;
    if (SameName(name, table)) {
      return {first, first + count};
    }
    first += count;
  }
  return {first, first};
}

bool Marker::HasTable(std::string_view table) const {
  return std::ranges::any_of(table_rows.values(),
                             [&](const Value& each) { return SameName(each.bytes, table); });
}

Markers::Markers(Database& db, const RootSchema& schema)
    : db_(db), schema_(schema), select_(R"(
        SELECT generation, session_key, state, schema_version, hash, row_count, rows_in_root,
          table_rows, restricts_anchor, last_rowid, cascaded, k1 ISNULL, anchor_deleted_at_ms NOTNULL
        FROM coldshard_sessions WHERE )") {
  const size_t columns = schema.key.size();
  select_by_key_ = fmt::format("{}({}) = ({})", select_, KeyNames(columns), Parameters(1, columns));
  if (schema.anchor != nullptr) {
    select_anchor_ = fmt::format("SELECT 1 FROM {} a WHERE {}", InMain(schema.anchor->name),
                                 EqualsParameters("a", schema.key));
  }
}

Marker Markers::Read(const Row& row) const {
  std::vector<Value> table_rows = DecodeTuple(row[7].bytes);
  for (size_t i = 0; i < table_rows.size(); i += 2) {
    if (const MovedTable* table = schema_.FindSealedTable(table_rows[i].bytes); table != nullptr) {
      table_rows[i] = Value::Text(table->info->name);
    }
  }
  return {.generation = row.As<Generation>(0),
          .key = SessionKey(row.String(1)),
          .state = row.As<MarkerState>(2),
          .schema_version = row.Int(3),
          .hash = row.String(4),
          .rows = row.Int(5),
          .rows_in_root = row.Int(6),
          .table_rows = Tuple(table_rows),
          .restricts_anchor = row.Int(8) != 0,
          .last_rowid = row.Int(9),
          .cascaded = row.Int(10) != 0,
          .disowned = row.Int(11) != 0,
          .anchor_deleted = row.Int(12) != 0};
}

absl::StatusOr<std::optional<Marker>> Markers::Find(Generation generation) {
  if (!schema_.claimed()) {
    return std::nullopt;
  }
  return db_.Sql(select_ + "generation = ?", generation).First([this](const Row& row) {
    return Read(row);
  });
}

absl::StatusOr<std::optional<Marker>> Markers::Find(const SessionKey& key) {
  if (!schema_.claimed()) {
    return std::nullopt;
  }
  return db_.Sql(select_by_key_, Spread(key)).First([this](const Row& row) { return Read(row); });
}

absl::StatusOr<std::vector<Marker>> Markers::List(Generation after, int64_t limit) {
  if (!schema_.claimed()) {
    return std::vector<Marker>();
  }
  return db_.Sql(select_ + "generation > ? ORDER BY generation LIMIT ?", after, limit)
      .All([this](const Row& row) { return Read(row); });
}

absl::Status Markers::Insert(const Marker& marker) {
  const size_t columns = schema_.key.size();
  return db_
      .Sql(fmt::format("INSERT INTO coldshard_sessions(generation, session_key, state, "
                       "schema_version, {}) VALUES ({})",
                       KeyNames(columns), Parameters(1, 4 + columns)),
           marker.generation, marker.key, marker.state, marker.schema_version, Spread(marker.key))
      .Run();
}

absl::Status Markers::Update(const Marker& marker) {
  return db_
      .Sql(R"(UPDATE coldshard_sessions SET state = ?, hash = ?, row_count = ?, rows_in_root = ?,
                table_rows = ?, restricts_anchor = ?, last_rowid = ?, cascaded = ?
              WHERE generation = ?)",
           marker.state, Value::Blob(marker.hash), marker.rows, marker.rows_in_root,
           marker.table_rows, marker.restricts_anchor, marker.last_rowid,
           marker.cascaded && marker.rows_in_root > 0, marker.generation)
      .Run();
}

absl::Status Markers::Remove(Generation generation) {
  RETURN_IF_ERROR(db_.Sql("DELETE FROM coldshard_ids WHERE generation = ?", generation).Run());
  return db_.Sql("DELETE FROM coldshard_sessions WHERE generation = ?", generation).Run();
}

absl::StatusOr<bool> Markers::HasAnchor(const SessionKey& key) {
  if (schema_.anchor == nullptr) {
    return true;
  }
  return db_.Sql(select_anchor_, Spread(key)).Exists();
}

absl::StatusOr<int64_t> Markers::CountAnchorless() {
  if (!schema_.claimed()) {
    return 0;
  }
  return db_
      .Sql(
          "SELECT count(*) FROM coldshard_sessions WHERE anchor_deleted_at_ms NOTNULL AND state >= "
          "?",
          MarkerState::kArchived)
      .Int();
}

absl::StatusOr<bool> Markers::IsDeleted(const Marker& marker) {
  // A missing anchor is not enough, since its table is empty for a moment while the application
  // rebuilds it. Nor is our trigger's word, since a later trigger can skip the delete.
  if (marker.disowned || !schema_.AnchorCascades()) {
    return marker.disowned;
  }
  ASSIGN_OR_RETURN(const bool has_anchor, HasAnchor(marker.key));
  if (has_anchor || marker.anchor_deleted) {
    return !has_anchor;
  }
  ASSIGN_OR_RETURN(const bool unfenced, WasUnfenced(marker.generation));
  return unfenced ? db_.Sql("SELECT 1 FROM " + InMain(schema_.anchor->name)).Exists() : false;
}

absl::StatusOr<bool> Markers::WasUnfenced(Generation generation) {
  return db_.Sql("SELECT 1 FROM coldshard_repairs WHERE generation >= ?", generation).Exists();
}

absl::StatusOr<bool> Markers::LacksCountedRows(const Marker& marker) {
  ASSIGN_OR_RETURN(const bool deleted, IsDeleted(marker));
  return marker.cascaded && marker.rows_in_root > 0 && !deleted;
}

absl::StatusOr<std::vector<bool>> Markers::Voids(Generation generation, int64_t first_row,
                                                 size_t rows) {
  const int64_t end_row = first_row + static_cast<int64_t>(rows);
  std::vector<bool> flags(rows);
  RETURN_IF_ERROR(db_.Sql(R"(SELECT max(first_row, ?2), min(end_row, ?3) FROM coldshard_voids
                 WHERE generation = ?1 AND first_row < ?3 AND first_row >= coalesce((
                   SELECT max(first_row) FROM coldshard_voids
                   WHERE generation = ?1 AND first_row <= ?2), 0))",
                          generation, first_row, end_row)
                      .Each([&](const Row& range) {
                        for (int64_t row = range.Int(0); row < range.Int(1); ++row) {
                          flags[row - first_row] = true;
                        }
                      }));
  return flags;
}

absl::Status Markers::AddVoids(Generation generation, int64_t first_row,
                               const std::vector<bool>& flags, bool left_out) {
  auto first = std::find(flags.begin(), flags.end(), true);
  while (first != flags.end()) {
    const auto end = std::find(first, flags.end(), false);
    RETURN_IF_ERROR(db_.Sql("INSERT INTO coldshard_voids VALUES (?, ?, ?, ?)", generation,
                            first_row + (first - flags.begin()), first_row + (end - flags.begin()),
                            left_out)
                        .Run());
    first = std::find(end, flags.end(), true);
  }
  return absl::OkStatus();
}

absl::Status Markers::ForgetLeftOut(const Marker& marker) {
  return db_
      .Sql("DELETE FROM coldshard_voids WHERE generation = ? AND first_row >= ? AND left_out",
           marker.generation, marker.rows_in_root)
      .Run();
}

absl::StatusOr<Tuple> Markers::RowidEra() {
  ASSIGN_OR_RETURN(
      const int64_t renumberings,
      schema_.claimed() ? db_.Sql("SELECT renumberings FROM coldshard_repairs").Int() : 0);
  return Tuple{Value::Integer(schema_.version), Value::Integer(renumberings)};
}

absl::Status Markers::NoteRenumbering() {
  return db_.Sql("UPDATE coldshard_repairs SET renumberings = renumberings + 1").Run();
}

std::vector<std::pair<std::string, std::string>> Markers::Satellites() const {
  std::vector<std::pair<std::string, std::string>> satellites{
      {"coldshard_voids", "first_row"}, {"coldshard_renumbered", "table_name, old_id"}};
  for (const MovedTable& table : schema_.tables) {
    if (table.parent != nullptr) {
      satellites.emplace_back(LinkTable(table), KeyNames(table.owner.key.size()));
    }
  }
  return satellites;
}

absl::StatusOr<Generation> Markers::NextGeneration(Generation after) {
  if (!schema_.claimed()) {
    return Generation{};
  }
  constexpr const char* kNext = "SELECT min(generation) AS next FROM {} WHERE generation > ?1";
  std::string each = fmt::format(kNext, "coldshard_sessions");
  for (const auto& [table, key] : Satellites()) {
    if (FindNamed(schema_.catalog.ours, table) != nullptr) {
      each += " UNION ALL " + fmt::format(kNext, Quote(table));
    }
  }
  ASSIGN_OR_RETURN(const int64_t next,
                   db_.Sql(fmt::format("SELECT min(next) FROM ({})", each), after).Int());
  return Generation{next};
}

absl::Status Markers::ForgetSome(Generation generation, int64_t& room) {
  for (const auto& [table, key] : Satellites()) {
    ASSIGN_OR_RETURN(const int64_t deleted,
                     db_.Sql(fmt::format(R"(DELETE FROM {0} WHERE (generation, {1}) IN (
                                              SELECT generation, {1} FROM {0}
                                              WHERE generation = ? LIMIT ?))",
                                         Quote(table), key),
                             generation, room)
                         .Changes());
    room -= deleted;
  }
  return absl::OkStatus();
}

}  // namespace coldshard

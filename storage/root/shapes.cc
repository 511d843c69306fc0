#include "storage/root/shapes.h"

namespace coldshard {
namespace {

// A rebuild drops a table's triggers.
bool KeptItsFence(const RootSchema& schema, const MovedTable& table) {
  const SchemaObject* fence =
      FindNamed(schema.catalog.ours, "coldshard_insert_" + table.info->name);
  return fence != nullptr && SameName(fence->table, table.info->name);
}

}  // namespace

absl::Status ReadShapes(Database& db, RootSchema& schema) {
  for (MovedTable& table : schema.tables) {
    if (FindNamed(schema.catalog.ours, kShapeTable) == nullptr || !KeptItsFence(schema, table)) {
      continue;
    }
    RETURN_IF_ERROR(
        db.Sql("SELECT shape FROM coldshard_shapes WHERE table_name = ?", table.info->name)
            .Each([&](const Row& row) {
              // One that cannot be read describes no copy that can.
              for (const TableLayout& shape : DecodeLayout(row[0].bytes).value_or(Layout())) {
                table.altered_from.push_back(shape.columns);
              }
            }));
  }
  return absl::OkStatus();
}

absl::Status NoteShapes(Database& db, const RootSchema& schema) {
  for (const TableLayout& table : schema.layout) {
    RETURN_IF_ERROR(db.Sql("INSERT OR IGNORE INTO coldshard_shapes VALUES (?, ?)", table.name,
                           Value::Blob(EncodeLayout({{table.name, table.columns}})))
                        .Run());
  }
  return absl::OkStatus();
}

absl::Status ForgetRebuiltShapes(Database& db, const RootSchema& schema) {
  for (const MovedTable& table : schema.tables) {
    if (!KeptItsFence(schema, table)) {
      RETURN_IF_ERROR(
          db.Sql("DELETE FROM coldshard_shapes WHERE table_name = ?", table.info->name).Run());
    }
  }
  return absl::OkStatus();
}

}  // namespace coldshard

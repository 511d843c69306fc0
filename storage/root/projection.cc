#include "storage/root/projection.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace coldshard {
namespace {

// Follows the config's renames, however many there have been, to a column that exists.
const ColumnInfo* FindRenamed(const MovedTable& table, const std::string& name) {
  const auto exists = [&](const std::string& each) {
    return table.info->FindColumn(each) != nullptr;
  };
  const std::optional<std::string> renamed = FollowRenames(*table.spec, name, exists);
  return renamed ? table.info->FindColumn(*renamed) : nullptr;
}

// The mark of RENAME COLUMN and then ADD COLUMN under the old name: a new name stands in the
// column's place, and the columns after it have not made way.
bool NameWasReused(const TableLayout& sealed, const TableInfo& today, size_t position) {
  const size_t count = sealed.columns.size();
  return today.columns.size() > count &&
         FindNamed(sealed.columns, today.columns[position].name) == nullptr &&
         (position + 1 == count ||
          SameName(sealed.columns[position + 1].name, today.columns[position + 1].name));
}

// Where today's columns begin to be ones that were dropped and added again (shapes.h).
size_t FirstReAdded(const TableLayout& sealed, const MovedTable& today) {
  const std::vector<ColumnInfo>& columns = today.info->columns;
  // A rename can give a column another's name, and is for the config to explain.
  const bool renamed = std::ranges::any_of(sealed.columns, [&](const ColumnLayout& old) {
    const ColumnInfo* column = FindRenamed(today, old.name);
    return column != nullptr && today.info->FindColumn(old.name) != nullptr;
  });
  if (renamed || std::ranges::count(today.altered_from, sealed.columns) == 0) {
    return columns.size();
  }
  const ColumnLayout* previous = sealed.columns.data();
  for (size_t i = 0; i < columns.size(); ++i) {
    if (const ColumnLayout* old = FindNamed(sealed.columns, columns[i].name); old != nullptr) {
      if (old < std::exchange(previous, old) || old->affinity != columns[i].affinity) {
        return i;
      }
    }
  }
  return columns.size();
}

}  // namespace

absl::StatusOr<const MovedTable*> FindTodaysTable(const RootSchema& schema,
                                                  const TableLayout& sealed) {
  const MovedTable* table = schema.FindSealedTable(sealed.name);
  if (table == nullptr) {
    return Error(Reason::kSchemaMismatch,
                 fmt::format("the copy has rows of {}, which the config no longer moves",
                             Printable(sealed.name)),
                 "put that table back in the config, or list the name under its `renamed_from`");
  }
  return table;
}

absl::Status CheckTablesStillMove(const RootSchema& schema, const Marker& marker) {
  for (ByteReader in(marker.table_rows.bytes()); !in.empty();) {
    const TableLayout sealed{.name = std::string(ReadValue(in).bytes)};
    if (ReadValue(in).integer > 0) {
      RETURN_IF_ERROR(FindTodaysTable(schema, sealed).status());
    }
  }
  return absl::OkStatus();
}

Projection::Projection(const TableLayout& sealed, const MovedTable& today)
    : sealed_(sealed), today_(today), sources_(today.info->columns.size()) {
  const ColumnInfo* const re_added = today.info->columns.data() + FirstReAdded(sealed, today);
  for (size_t i = 0; i < sealed.columns.size(); ++i) {
    const ColumnLayout& old = sealed.columns[i];
    // A copy that already has the new name was made after the rename, so its old name is another
    // column's.
    const ColumnInfo* column = FindRenamed(today, old.name);
    if (column == nullptr && NameWasReused(sealed, *today.info, i)) {
      // The config has to say where its values belong.
    } else if (column == nullptr || FindNamed(sealed.columns, column->name) != nullptr) {
      column = today.info->FindColumn(old.name);
      column = column != nullptr && column < re_added ? column : nullptr;
    }
    if (column != nullptr) {
      sources_[column - today.info->columns.data()] = i;
    }
    const bool has_home = column != nullptr && !column->generated;
    if (!has_home && !old.generated && !HasName(today.spec->dropped_columns, old.name)) {
      homeless_.push_back(i);
    }
  }
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i] && !today.info->columns[i].generated) {
      inserted_columns_.push_back(i);
    }
  }
}

absl::Status Projection::Explain(const absl::Status& insert) const {
  if (!Is(insert, Reason::kConstraintFailed)) {
    return insert;
  }
  return Error(Reason::kSchemaMismatch,
               fmt::format("today's {} refuses an archived row: {}", Printable(sealed_.name),
                           MessageOf(insert)),
               "give a new column a default, or loosen the constraint");
}

bool Projection::keeps_value(size_t position) const {
  const std::optional<size_t> from = sources_[position];
  return from && sealed_.columns[*from].affinity == today_.info->columns[position].affinity;
}

absl::Status Projection::CheckNothingIsDropped(const std::vector<Value>& row) const {
  for (const size_t column : homeless_) {
    if (!row[column].is_null()) {
      const std::string name = Printable(sealed_.columns[column].name);
      return Error(
          Reason::kSchemaMismatch,
          fmt::format("the copy has values in {}.{}, a column that has been renamed or dropped",
                      Printable(sealed_.name), name),
          fmt::format("under that table in the config, add renamed_columns = {{ \"{0}\" = "
                      "\"NEW_NAME\" }}, or dropped_columns = [\"{0}\"] to discard them",
                      name));
    }
  }
  return absl::OkStatus();
}

}  // namespace coldshard

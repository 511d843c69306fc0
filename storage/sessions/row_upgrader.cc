#include "storage/sessions/row_upgrader.h"

#include <fmt/core.h>

#include <utility>

#include "storage/sql/quote.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<RowUpgrader>> RowUpgrader::Make(const TableLayout& sealed,
                                                               const MovedTable& today) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> twin,
                   Database::Open(":memory:", Database::Mode::kCreate));
  RETURN_IF_ERROR(twin->Script("PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON"));
  RETURN_IF_ERROR(twin->Sql(today.info->sql).Run());
  return std::unique_ptr<RowUpgrader>(new RowUpgrader(sealed, today, std::move(twin)));
}

RowUpgrader::RowUpgrader(const TableLayout& sealed, const MovedTable& today,
                         std::unique_ptr<Database> twin)
    : projection_(sealed, today), twin_(std::move(twin)), table_(Quote(today.info->name)) {
  const std::vector<size_t>& columns = projection_.inserted_columns();
  for (const size_t column : columns) {
    sources_.push_back(*projection_.source(column));
  }
  if (today.info->has_integer_key) {
    const size_t id = PositionsOf(*today.info, today.row_key)[0];
    unassigned_id_ = projection_.source(id) ? SIZE_MAX : id;
  }
  insert_ =
      fmt::format("INSERT OR ABORT INTO {}({}) VALUES ({})", table_,
                  Join(columns, ", ", [&](size_t i) { return Quote(today.info->columns[i].name); }),
                  Parameters(1, columns.size()));
}

absl::StatusOr<std::string> RowUpgrader::Upgrade(std::string_view content) {
  const std::vector<Value> values = DecodeTuple(content);
  RETURN_IF_ERROR(projection_.CheckNothingIsDropped(values));
  RETURN_IF_ERROR(twin_->Sql("DELETE FROM " + table_).Run());
  RETURN_IF_ERROR(projection_.Explain(twin_->Sql(insert_, Pick(values, sources_)).Run()));
  std::string upgraded;
  RETURN_IF_ERROR(twin_->Sql("SELECT * FROM " + table_).Each([&](const Row& row) {
    for (int i = 0; i < row.size(); ++i) {
      PutValue(std::cmp_equal(i, unassigned_id_) ? Value{} : row[i], upgraded);
    }
  }));
  return upgraded;
}

}  // namespace coldshard

#include "storage/root/index_scan.h"

#include <fmt/core.h>

#include <span>

#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

std::vector<IndexColumn> EntryOrder(const MovedTable& table) {
  const IndexInfo* index = table.owner.index;
  if (index == nullptr) {
    return table.row_key;
  }
  std::vector<IndexColumn> order(
      index->columns.begin() + static_cast<ptrdiff_t>(table.owner.index_prefix),
      index->columns.end());
  const std::vector<IndexColumn>& last = table.info->without_rowid ? index->suffix : table.row_key;
  order.insert(order.end(), last.begin(), last.end());
  return order.empty() ? table.row_key : order;
}

}  // namespace

IndexScan::IndexScan(const MovedTable& table)
    : table_(table.info),
      owner_columns_(table.owner.columns.size()),
      row_key_columns_(table.row_key.size()),
      order_(EntryOrder(table)),
      select_(fmt::format("SELECT {}, {} FROM {} WHERE {}", ColumnList("t", table.row_key),
                          ColumnList("t", order_), SeekingTable(table.owner, "t"),
                          NamesParameters(table.owner, "t"))),
      first_page_(Statement(0, "")) {}

std::string IndexScan::CursorValue(size_t level) const {
  return fmt::format("?{} COLLATE {}", owner_columns_ + 2 + level, Quote(order_[level].collation));
}

// The entries that equal the cursor before `level`, and whose column at `level` is in `range`.
std::string IndexScan::Statement(size_t level, const std::string& range) const {
  std::string sql = select_;
  for (size_t i = 0; i < level; ++i) {
    sql += fmt::format(" AND {} IS {}", Qualified("t", order_[i].name), CursorValue(i));
  }
  if (!range.empty()) {
    sql += fmt::format(" AND {} {}", Qualified("t", order_[level].name), range);
  }
  const std::string order = Join(std::span(order_).subspan(level), ", ", [](const auto& column) {
    return fmt::format("{} COLLATE {}{}", Qualified("t", column.name), Quote(column.collation),
                       column.descending ? " DESC" : "");
  });
  return fmt::format("{} ORDER BY {} LIMIT ?{}", sql, order, owner_columns_ + 1);
}

std::vector<std::string> IndexScan::StatementsAfter(const Tuple& cursor) const {
  if (cursor.empty()) {
    return {first_page_};
  }
  const std::vector<Value> values = cursor.values();
  std::vector<std::string> statements;
  for (size_t level = order_.size(); level-- > 0;) {
    // NULL sorts lowest: first in an ascending column, last in a descending one.
    const bool at_null = values[level].is_null();
    const ColumnInfo* column = table_->FindColumn(order_[level].name);  // Null for the rowid.
    if (!at_null) {
      statements.push_back(
          Statement(level, (order_[level].descending ? "< " : "> ") + CursorValue(level)));
    }
    if (column == nullptr || column->not_null || at_null == order_[level].descending) {
      continue;
    }
    // NOTNULL does not seek in an index whose collation is not the column's; the lowest value does.
    const std::string not_null =
        fmt::format(">= {} COLLATE {}", column->affinity == Affinity::kText ? "''" : "-9e999",
                    Quote(order_[level].collation));
    statements.push_back(Statement(level, at_null ? not_null : "ISNULL"));
  }
  return statements;
}

absl::StatusOr<int64_t> IndexScan::NextPage(
    Database& db, const Tuple& owner, Tuple& cursor, int64_t limit,
    absl::FunctionRef<absl::Status(std::string_view row_key)> visit) const {
  const Tuple start = cursor;
  const auto key_columns = static_cast<int>(row_key_columns_);
  int64_t count = 0;
  std::string row_key;
  for (const std::string& sql : StatementsAfter(start)) {
    RETURN_IF_ERROR(
        db.Sql(sql, Spread(owner), limit - count, Spread(start)).Each([&](const Row& row) {
          if (++count == limit) {
            cursor = row.Columns(key_columns, static_cast<int>(order_.size()));
          }
          row_key.clear();
          row.Encode(0, key_columns, row_key);
          return visit(row_key);
        }));
    if (count == limit) {
      break;
    }
  }
  return count;
}

}  // namespace coldshard

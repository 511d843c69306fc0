#include "storage/codec/session_hash.h"

#include <utility>

#include "storage/codec/bytes.h"

namespace coldshard {
namespace {

constexpr std::string_view kHashVersion = "coldshard rows 1\n";

// No value starts with this byte, so a table's heading cannot be mistaken for a row.
constexpr char kTableMark = '\xff';

std::string Heading(const TableLayout& table) {
  std::string heading(1, kTableMark);
  PutString(table.name, heading);
  PutVarint(table.columns.size(), heading);
  for (const ColumnLayout& column : table.columns) {
    PutString(column.name, heading);
  }
  return heading;
}

}  // namespace

SessionHasher::SessionHasher(const Layout& layout) : layout_(&layout) {
  sha_.Update(kHashVersion);
  digest_.table_rows.resize(layout.size());
}

void SessionHasher::Add(const RowRun& run) {
  if (run.size() == 0) {
    return;
  }
  const TableLayout& table = (*layout_)[run.table()];
  if (std::exchange(current_table_, &table) != &table) {
    sha_.Update(Heading(table));
  }
  sha_.Update(run.all_content());
  const auto rows = static_cast<int64_t>(run.size());
  digest_.rows += rows;
  digest_.table_rows[run.table()] += rows;
  digest_.bytes += static_cast<int64_t>(run.all_content().size());
}

SessionDigest SessionHasher::Finish() {
  digest_.hash = sha_.Finish();
  return std::move(digest_);
}

}  // namespace coldshard

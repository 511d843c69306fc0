#include "storage/codec/layout.h"

#include "base/status.h"
#include "storage/codec/bytes.h"

namespace coldshard {
namespace {

constexpr uint8_t kLayoutVersion = 1;

// Of tables or of columns. No SQLite has more columns.
size_t ReadCount(ByteReader& in) {
  constexpr size_t kMost = 32'767;
  const size_t count = in.Count();
  if (count > kMost) {
    in.Fail();
  }
  return in.ok() ? count : 0;
}

}  // namespace

std::string EncodeLayout(const Layout& layout) {
  std::string out(1, kLayoutVersion);
  PutVarint(layout.size(), out);
  for (const TableLayout& table : layout) {
    PutString(table.name, out);
    PutVarint(table.columns.size(), out);
    for (const ColumnLayout& column : table.columns) {
      PutString(column.name, out);
      out.push_back(static_cast<char>(column.affinity));
      out.push_back(static_cast<char>(column.generated));
    }
    PutVarint(table.side_columns.size(), out);
    for (const std::string& name : table.side_columns) {
      PutString(name, out);
    }
  }
  return out;
}

absl::StatusOr<Layout> DecodeLayout(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.Byte() > kLayoutVersion) {
    return Error(Reason::kNewerFormat, "a later release wrote this copy", "upgrade coldshard");
  }
  Layout layout(ReadCount(in));
  for (TableLayout& table : layout) {
    table.name = in.String();
    table.columns.resize(ReadCount(in));
    for (ColumnLayout& column : table.columns) {
      column.name = in.String();
      column.affinity = static_cast<Affinity>(in.Byte());
      column.generated = in.Byte() != 0;
      if (column.affinity > Affinity::kReal) {
        in.Fail();
      }
    }
    table.side_columns.resize(ReadCount(in));
    for (std::string& name : table.side_columns) {
      name = in.String();
    }
    if (table.columns.empty()) {
      in.Fail();
    }
  }
  if (!in.ok() || !in.empty()) {
    return Error(Reason::kDamaged, "the copy's table layout is malformed");
  }
  return layout;
}

}  // namespace coldshard

#include "tests/audit/rows.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

namespace coldshard::audit {
namespace {

constexpr const char* kTables = R"(
SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'
  AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'coldshard_*' ORDER BY name)";

std::string Surplus(const std::vector<Cells>& more, const std::vector<Cells>& fewer) {
  std::vector<Cells> surplus;
  std::set_difference(more.begin(), more.end(), fewer.begin(), fewer.end(),
                      std::back_inserter(surplus));
  return surplus.empty() ? "none" : fmt::format("{}, such as {}", surplus.size(), Show(surplus[0]));
}

// Rowids themselves are not compared: unless a column names one, SQLite does not keep them either.
std::string SelectInOrder(File& file, const std::string& table, const Twin& twin) {
  std::vector<std::string> order;
  if (const auto session = twin.session_of.find(table); session != twin.session_of.end()) {
    order.push_back(session->second);
  }
  if (file.Rows("SELECT 1 FROM pragma_table_list(?1) WHERE wr", table).empty()) {
    order.emplace_back("_rowid_");
  }
  for (const std::string& column :
       file.Column("SELECT name FROM pragma_table_info(?1) WHERE pk ORDER BY pk", table)) {
    order.push_back(Quoted(column));
  }
  return fmt::format("SELECT * FROM {} ORDER BY {}", Quoted(table), fmt::join(order, ", "));
}

// Each term, with how many rows have it and how often. It does not depend on rowids.
std::vector<Cells> Vocabulary(File& file, const std::string& table) {
  const std::string terms = "temp." + Quoted("terms of " + table);
  file.Rows(
      fmt::format("CREATE VIRTUAL TABLE {} USING fts5vocab(main, {}, row)", terms, Quoted(table)));
  return file.Rows("SELECT * FROM " + terms);
}

}  // namespace

void CompareRows(const std::string& what, std::vector<Cells> found, std::vector<Cells> expected,
                 Findings& findings) {
  if (found == expected) {
    return;
  }
  std::ranges::sort(found);
  std::ranges::sort(expected);
  findings.push_back(found == expected
                         ? what + " has its rows in another order"
                         : fmt::format("{} differs from the twin; missing: {}; unexpected: {}",
                                       what, Surplus(expected, found), Surplus(found, expected)));
}

void CompareWithTwin(File& root, const Twin& twin, Findings& findings) {
  File expected(twin.file);
  const std::vector<std::string> tables = expected.Column(kTables);
  const std::vector<std::string> indexes = expected.FullTextTables();
  if (root.Column(kTables) != tables || root.FullTextTables() != indexes) {
    findings.emplace_back("the root does not have the twin's tables");
    return;
  }
  for (const std::string& table : tables) {
    const std::string select = SelectInOrder(expected, table, twin);
    CompareRows("table " + table, root.Rows(select), expected.Rows(select), findings);
  }
  for (const std::string& index : indexes) {
    // An index that the application itself has left stale is not coldshard's to keep.
    if (!expected.IsSound(index, /*against_content=*/true)) {
      continue;
    }
    if (!root.IsSound(index, /*against_content=*/true)) {
      findings.push_back(fmt::format("full-text index {} does not match its rows", index));
    }
    CompareRows("full-text index " + index, Vocabulary(root, index), Vocabulary(expected, index),
                findings);
  }
}

}  // namespace coldshard::audit

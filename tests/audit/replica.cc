#include "tests/audit/replica.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/audit/rows.h"

namespace coldshard::audit {

void Replica::Apply(const Change& change) {
  if (change.revision <= revision_) {
    disorder_.push_back(
        fmt::format("the feed gave revision {} after {}", change.revision, revision_));
  }
  revision_ = change.revision;
  if (change.op == "upsert") {
    tables_[change.table][change.key] = change.columns;
  } else if (change.op == "delete") {
    tables_[change.table].erase(change.key);
  }
}

Findings Replica::Check(const Twin& twin) const {
  Findings findings = disorder_;
  auto tables = tables_;
  try {
    File file(twin.file);
    for (const auto& [table, session] : twin.session_of) {
      const auto names = file.Column("SELECT name FROM pragma_table_xinfo(?1)", table);
      std::vector<Cells> replayed;
      for (auto& [key, columns] : tables[table]) {
        Cells& row = replayed.emplace_back();
        for (const std::string& name : names) {
          row.push_back(columns[name]);  // NULL if it was added since.
        }
      }
      std::vector<Cells> expected = file.Rows("SELECT * FROM " + Quoted(table));
      std::ranges::sort(replayed);
      std::ranges::sort(expected);
      CompareRows("the feed of " + table, std::move(replayed), std::move(expected), findings);
    }
  } catch (const Unreadable& error) {
    findings.emplace_back(error.what());
  }
  return findings;
}

}  // namespace coldshard::audit

#include "storage/journal/copy.h"

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/text.h"
#include "storage/journal/schema.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr int64_t kPageRows = 4096;

struct Table {
  std::string name;
  std::vector<std::string> columns;  // The key's come first.
  size_t key_size = 0;
};

// Does not depend on the order of the rows, in which two databases may differ.
struct Checksum {
  int64_t rows = 0;
  size_t sum = 0;

  bool operator==(const Checksum&) const = default;
};

// Asks SQLite what the schema says, so that a new table is copied without being listed here.
absl::StatusOr<std::vector<Table>> ListTables() {
  ASSIGN_OR_RETURN(const auto db, OpenModelJournal());
  std::vector<Table> tables;
  RETURN_IF_ERROR(db->Sql(R"(SELECT t.name, c.name, c.pk > 0
                             FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
                             WHERE t.type = 'table' ORDER BY t.name, c.pk = 0, c.pk, c.cid)")
                      .Each([&](const Row& row) {
                        if (tables.empty() || tables.back().name != row.String(0)) {
                          tables.push_back({row.String(0)});
                        }
                        tables.back().columns.push_back(row.String(1));
                        tables.back().key_size += row.Int(2);
                      }));
  return tables;
}

std::string FirstColumns(const Table& table, size_t count) {
  return JoinIndexed(count, ", ", [&](size_t i) { return Quote(table.columns[i]); });
}

absl::StatusOr<Checksum> ForEachRow(JournalTxn& db, const Table& table,
                                    absl::FunctionRef<absl::Status(const Tuple& row)> visit) {
  const std::string key = FirstColumns(table, table.key_size);
  Checksum checksum;
  for (Tuple last;;) {
    std::vector<Value> after = last.values();
    after.resize(last.empty() ? 0 : table.key_size);
    const std::string where =
        last.empty() ? "" : fmt::format("WHERE ({}) > ({})", key, Parameters(1, table.key_size));
    ASSIGN_OR_RETURN(JournalAnswer page,
                     db.Sql(fmt::format("SELECT {} FROM {} {} ORDER BY {} LIMIT {}",
                                        FirstColumns(table, table.columns.size()),
                                        Quote(table.name), where, key, kPageRows),
                            after)
                         .Answer());
    for (const Tuple& row : page.rows) {
      RETURN_IF_ERROR(visit(row));
      ++checksum.rows;
      checksum.sum += std::hash<std::string>()(row.bytes());
    }
    if (std::ssize(page.rows) < kPageRows) {
      return checksum;
    }
    last = std::move(page.rows.back());
  }
}

absl::StatusOr<int64_t> CopyTable(JournalTxn& from, JournalTxn& to, const Table& table) {
  RETURN_IF_ERROR(to.Sql("DELETE FROM " + Quote(table.name)).Run());
  const std::string insert =
      fmt::format("INSERT INTO {}({}) VALUES ({})", Quote(table.name),
                  FirstColumns(table, table.columns.size()), Parameters(1, table.columns.size()));
  ASSIGN_OR_RETURN(const Checksum sent, ForEachRow(from, table, [&](const Tuple& row) {
                     return to.Sql(insert, row.values()).Run();
                   }));
  int64_t checked = 0;
  ASSIGN_OR_RETURN(const Checksum stored, ForEachRow(to, table, [&](const Tuple&) {
                     // A server cuts off a transaction that stays silent.
                     return ++checked % kPageRows == 0 ? from.Sql("SELECT 1").Int().status()
                                                       : absl::OkStatus();
                   }));
  if (stored != sent) {
    return Error(Reason::kDamaged,
                 fmt::format("the copy of the journal's table {} differs from it", table.name));
  }
  return sent.rows;
}

}  // namespace

absl::StatusOr<int64_t> CopyJournal(JournalTxn& from, JournalTxn& to) {
  ASSIGN_OR_RETURN(const std::vector<Table> tables, ListTables());
  int64_t rows = 0;
  for (const Table& table : tables) {
    ASSIGN_OR_RETURN(const int64_t copied, CopyTable(from, to, table));
    rows += copied;
  }
  return rows;
}

absl::StatusOr<int64_t> SnapshotJournal(JournalDb& from, const std::filesystem::path& path) {
  if (std::error_code unknown; std::filesystem::exists(path, unknown)) {
    return Error(Reason::kAlreadyExists, Printable(path.native()) + " already exists");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<JournalDb> to, JournalDb::Open(path, absl::Now));
  absl::StatusOr<int64_t> rows;
  RETURN_IF_ERROR(to->Write([&](JournalTxn& target) {
    rows = from.Get([&](JournalTxn& source) { return CopyJournal(source, target); });
    return rows.status();
  }));
  RETURN_IF_ERROR(to->Wipe());  // Which empties the log into the file.
  return rows;
}

}  // namespace coldshard

#include "storage/root/key_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// Starting a statement costs more than inserting a key.
constexpr size_t kKeysPerStatement = 32;
constexpr size_t kMostRowidsHeld = 32'768;

std::string TableName(const MovedTable& table) {
  return fmt::format("temp.coldshard_keys_{}", table.position);
}

absl::Status CreateTable(Database& db, const MovedTable& table) {
  if (!table.info->without_rowid) {
    return db.Script(fmt::format("CREATE TABLE {}(k1 INTEGER PRIMARY KEY)", TableName(table)));
  }
  const std::vector<IndexColumn>& key = table.row_key;
  const std::string columns = JoinIndexed(key.size(), ", ", [&](size_t i) {
    return fmt::format("k{} COLLATE {}", i + 1, Quote(key[i].collation));
  });
  return db.Script(fmt::format("CREATE TABLE {}({}, PRIMARY KEY ({})) WITHOUT ROWID",
                               TableName(table), columns, KeyNames(key.size())));
}

}  // namespace

absl::Status KeySet::CreateTables(Database& db, const RootSchema& schema) {
  // On disk, this journal costs each transaction a truncation. It stays small: a set is only ever
  // emptied and filled again, and free pages are not journaled.
  RETURN_IF_ERROR(db.Script("PRAGMA temp.journal_mode = MEMORY"));
  for (const MovedTable& table : schema.tables) {
    RETURN_IF_ERROR(CreateTable(db, table));
  }
  return schema.anchor_table == nullptr ? absl::OkStatus() : CreateTable(db, *schema.anchor_table);
}

KeySet::KeySet(Database& db, const MovedTable& table)
    : db_(db), table_(table), name_(TableName(table)) {}

absl::Status KeySet::Clear() {
  rowids_.clear();
  pending_.clear();
  pending_keys_ = 0;
  return db_.Sql("DELETE FROM " + name_).Run();
}

absl::Status KeySet::Add(std::string_view row_key) {
  if (table_.info->without_rowid) {
    pending_.append(row_key);
    return ++pending_keys_ < kKeysPerStatement ? absl::OkStatus() : InsertPending();
  }
  ByteReader in(row_key);
  rowids_.push_back(ReadValue(in).integer);
  return rowids_.size() < kMostRowidsHeld ? absl::OkStatus() : Flush();
}

absl::Status KeySet::Flush() {
  // A b-tree takes keys in order at a fraction of the cost.
  std::ranges::sort(rowids_);
  for (const int64_t rowid : std::exchange(rowids_, {})) {
    PutValue(Value::Integer(rowid), pending_);
    RETURN_IF_ERROR(++pending_keys_ < kKeysPerStatement ? absl::OkStatus() : InsertPending());
  }
  return InsertPending();
}

absl::Status KeySet::InsertPending() {
  if (pending_keys_ == 0) {
    return absl::OkStatus();
  }
  std::string& insert = inserts_[pending_keys_];
  if (insert.empty()) {
    const std::string row =
        '(' + JoinIndexed(table_.row_key.size(), ",", [](size_t) { return "?"; }) + ')';
    insert = fmt::format("INSERT OR IGNORE INTO {} VALUES {}", name_,
                         JoinIndexed(pending_keys_, ",", [&](size_t) { return row; }));
  }
  absl::Status status = db_.Sql(insert, Spread(pending_)).Run();
  pending_.clear();
  pending_keys_ = 0;
  return status;
}

std::string KeySet::AddAll(std::string_view from) const {
  return fmt::format("INSERT OR IGNORE INTO {} SELECT {} {}", name_,
                     ColumnList("t", table_.row_key), from);
}

std::string KeySet::Contains(std::string_view alias) const {
  if (!table_.info->without_rowid) {
    return fmt::format("{} IN {}", ColumnList(alias, table_.row_key), name_);
  }
  return fmt::format("({}) IN (SELECT {} FROM {})", ColumnList(alias, table_.row_key),
                     JoinIndexed(table_.row_key.size(), ", ",
                                 [&](size_t i) {
                                   return fmt::format("+k{} COLLATE {}", i + 1,
                                                      Quote(table_.row_key[i].collation));
                                 }),
                     name_);
}

std::string KeySet::Page(std::string_view test, size_t first, bool resuming) const {
  const std::vector<IndexColumn>& key = table_.row_key;
  const std::string order =
      JoinIndexed(key.size(), ", ", [](size_t i) { return fmt::format("k.k{}", i + 1); });
  const std::string joined = JoinIndexed(key.size(), " AND ", [&](size_t i) {
    return fmt::format("{} = +k.k{} COLLATE {}", Qualified("t", key[i].name), i + 1,
                       Quote(key[i].collation));
  });
  const std::string after =
      resuming ? fmt::format(" AND ({}) > ({})", order, Parameters(first + 1, key.size())) : "";
  // The unary plus keeps the planner from preferring an index that `test` could use.
  return fmt::format("FROM {} k CROSS JOIN {} t ON {} WHERE +{}{} ORDER BY {} LIMIT ?{}", name_,
                     InMain(table_.info->name), joined, test, after, order, first);
}

}  // namespace coldshard

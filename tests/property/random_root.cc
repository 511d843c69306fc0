#include "tests/property/random_root.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/audit/file.h"

namespace coldshard {
namespace {

using audit::Quoted;

// With the table's name as {0}, and its trigger and index names numbered by {1}.
constexpr const char* kFullText = R"(
CREATE VIRTUAL TABLE search_{1} USING fts5(owner, content = {0});
CREATE TRIGGER index_{1} AFTER INSERT ON {0} BEGIN
  INSERT INTO search_{1}(rowid, owner) VALUES (NEW.rowid, NEW.owner);
END;
CREATE TRIGGER unindex_{1} AFTER DELETE ON {0} BEGIN
  INSERT INTO search_{1}(search_{1}, rowid, owner) VALUES ('delete', OLD.rowid, OLD.owner);
END;
)";

// A move must fire neither.
constexpr const char* kCounters = R"(
CREATE TRIGGER count_new_{1} AFTER INSERT ON {0} BEGIN UPDATE counter SET n = n + 1; END;
CREATE TRIGGER count_old_{1} BEFORE DELETE ON {0} BEGIN UPDATE counter SET n = n + 1000; END;
)";

std::string AnyName(Dice& dice, std::string_view kind, size_t number) {
  const char* const awkward =
      dice.Pick({"", "", "", " by", "\"", "'", "{}", "?1", "--", "\xc3\xa9", "]", "%s", "."});
  return fmt::format("{}{}{}", kind, awkward, number);
}

template <typename Columns>
std::string NamesOf(const Columns& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const auto& column : columns) {
    names.push_back(Quoted(column.name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

template <typename Columns>
std::string DefinitionsOf(const Columns& columns) {
  std::string sql;
  for (const auto& column : columns) {
    sql += fmt::format(", {} {}", Quoted(column.name), column.type);
  }
  return sql;
}

}  // namespace

RandomRoot::RandomRoot(Dice& dice) : dice_(dice), anchor_(AnyName(dice, "sessions", 0)) {
  for (size_t left = dice.Pick({1, 1, 2, 3}); left > 0; --left) {
    key_.push_back({AnyName(dice, "key", left),
                    dice.Pick({"TEXT", "TEXT COLLATE NOCASE", "INTEGER", "BLOB"})});
  }
  for (int64_t left = 1 + dice.Below(4); left > 0; --left) {
    tables_.push_back(DrawTable(tables_.size()));
  }
}

RandomRoot::Table RandomRoot::DrawTable(size_t position) {
  Table table{.name = AnyName(dice_, "table", position)};
  if (position > 0 && dice_.OneIn(2)) {
    const int64_t parent = dice_.Below(std::ssize(tables_));
    table.parent = tables_[parent].id == Id::kNone ? -1 : parent;
  }
  table.id = dice_.Pick({Id::kNone, Id::kRowid, Id::kAutoincrement, Id::kText, Id::kWithoutRowid});
  table.strict = dice_.OneIn(5);
  table.full_text = table.id != Id::kWithoutRowid && dice_.OneIn(5);
  for (size_t left = dice_.Below(5); left > 0; --left) {
    table.values.push_back({AnyName(dice_, "value", left),
                            table.strict ? "ANY"
                                         : dice_.Pick({"", "TEXT", "TEXT COLLATE NOCASE", "REAL",
                                                       "COLLATE RTRIM", "INTEGER", "NUMERIC"})});
  }
  return table;
}

std::vector<RandomRoot::Column> RandomRoot::LinkColumns(const Table& table) const {
  if (table.parent < 0) {
    return key_;
  }
  const Id id = tables_[table.parent].id;
  return {{"parent", id == Id::kRowid || id == Id::kAutoincrement ? "INTEGER" : "TEXT"}};
}

void RandomRoot::Describe(ProjectSpec& spec) const {
  spec.sessions = {.table = anchor_, .finished_at_ms = "nullif(owner, 0)"};
  for (const Column& column : key_) {
    spec.sessions.key.push_back(column.name);
  }
  spec.tables.clear();
  for (const Table& table : tables_) {
    spec.tables.push_back(table.parent < 0
                              ? TableSpec{.name = table.name, .session_key = spec.sessions.key}
                              : TableSpec{.name = table.name,
                                          .parent = tables_[table.parent].name,
                                          .parent_key = {{"parent", "id"}}});
  }
}

bool RandomRoot::HasKeys() const { return std::ranges::count(tables_, Id::kNone, &Table::id) == 0; }

std::string RandomRoot::CreateTable(const Table& table) {
  constexpr std::array kIds{"", ", id INTEGER PRIMARY KEY",
                            ", id INTEGER PRIMARY KEY AUTOINCREMENT", ", id TEXT PRIMARY KEY",
                            ", id TEXT PRIMARY KEY DESC"};
  const std::vector<Column> link = LinkColumns(table);
  std::string sql = fmt::format("CREATE TABLE {}(owner INTEGER", Quoted(table.name));
  if (dice_.OneIn(4)) {
    sql += fmt::format(", twice INTEGER AS (2 * owner) {}", dice_.Pick({"STORED", "VIRTUAL"}));
  }
  sql += DefinitionsOf(table.values) + kIds[static_cast<size_t>(table.id)] + DefinitionsOf(link);
  if (!dice_.OneIn(3)) {
    sql += fmt::format(", FOREIGN KEY ({}) REFERENCES {} ON DELETE {}", NamesOf(link),
                       Quoted(table.parent < 0 ? anchor_ : tables_[table.parent].name),
                       dice_.Pick({"CASCADE", "RESTRICT", "NO ACTION"}));
  }
  const bool clustered = table.id == Id::kWithoutRowid;
  sql += fmt::format(") {}{}{};\n", clustered ? "WITHOUT ROWID" : "",
                     clustered && table.strict ? ", " : "", table.strict ? "STRICT" : "");
  const auto number = &table - tables_.data();
  sql += table.full_text ? fmt::format(kFullText, Quoted(table.name), number) : "";
  sql += dice_.OneIn(3) ? fmt::format(kCounters, Quoted(table.name), number) : "";
  return sql + (dice_.OneIn(5) ? "" : CreateIndex(table));
}

// Its later columns have NULLs, ties and mixed types for the edges of pages to fall on.
std::string RandomRoot::CreateIndex(const Table& table) {
  std::string columns = NamesOf(LinkColumns(table));
  for (const Column& column : table.values) {
    if (dice_.OneIn(2)) {
      columns +=
          fmt::format(", {} {}", Quoted(column.name), dice_.Pick({"", "DESC", "COLLATE NOCASE"}));
    }
  }
  return fmt::format("CREATE INDEX by_link_{} ON {}({});\n", &table - tables_.data(),
                     Quoted(table.name), columns);
}

// Sessions differ in the last column, and some share the others.
std::string RandomRoot::KeyOf(int64_t owner) {
  std::vector<std::string> values;
  for (const Column& column : key_) {
    const int64_t n = &column == &key_.back() ? owner : owner / 3;
    if (n == kNobody) {
      values.emplace_back("NULL");
    } else if (column.type == "INTEGER") {
      values.push_back(std::to_string(-n));  // So that the live session has the highest.
    } else if (column.type == "BLOB") {
      values.push_back(fmt::format("x'00{:02}ff'", n));
    } else {
      values.push_back(
          fmt::format("'{}''{}'", column.type == "TEXT" || dice_.OneIn(2) ? 'k' : 'K', n));
    }
  }
  return fmt::format("{}", fmt::join(values, ", "));
}

std::string RandomRoot::AnyValue() {
  if (dice_.OneIn(2)) {
    return dice_.Pick({"NULL",
                       "NULL",
                       "'NULL'",
                       "''",
                       "x''",
                       "0",
                       "1",
                       "1.0",
                       "'1'",
                       "'a'",
                       "'A'",
                       "'a '",
                       "-0.0",
                       "0.1 + 0.2",
                       "9e999",
                       "-9e999",
                       "9223372036854775807",
                       "-9223372036854775808",
                       "char(0, 233, 128512)",
                       "zeroblob(5000)"});
  }
  const auto number = static_cast<int64_t>(dice_.Bits());
  std::string hex;
  for (int64_t left = dice_.Below(dice_.Pick({4, 40, 1000})); left > 0; --left) {
    hex += fmt::format("{:04x}", dice_.Below(0x10000));
  }
  const int64_t shift = dice_.Below(64);
  return dice_.Pick({std::to_string(number >> shift),
                     fmt::format("{:e}", std::ldexp(number, 30 * static_cast<int>(shift) - 1000)),
                     fmt::format("x'{}'", hex), fmt::format("CAST(x'{}' AS TEXT)", hex)});
}

std::string RandomRoot::Insert(Table& table, int64_t owner) {
  std::string values = fmt::format("{}, ", owner);
  if (table.parent < 0) {
    values += KeyOf(owner);
  } else if (const auto& parents = tables_[table.parent].ids[owner + 1]; !parents.empty()) {
    values += dice_.Pick(parents);
  } else {
    return "";
  }
  std::vector<Column> columns = LinkColumns(table);
  for (const Column& column : table.values) {
    columns.push_back(column);
    values += ", " + AnyValue();
  }
  if (table.id != Id::kNone) {
    last_id_ += 1 + dice_.Below(3);
    // As text, they are in no order.
    const std::string id = table.id == Id::kRowid || table.id == Id::kAutoincrement
                               ? std::to_string(last_id_)
                               : fmt::format("'{}-{}'", dice_.Below(100), last_id_);
    columns.push_back({"id"});
    values += ", " + table.ids[owner + 1].emplace_back(id);
  }
  const std::string sql = fmt::format("INSERT INTO {}(owner, {}) VALUES ({});\n",
                                      Quoted(table.name), NamesOf(columns), values);
  return table.id == Id::kNone && dice_.OneIn(4) ? sql + sql : sql;
}

std::string RandomRoot::Create() {
  std::string sql = fmt::format("PRAGMA encoding = '{}';\n",
                                dice_.Pick({"UTF-8", "UTF-8", "UTF-8", "UTF-16le", "UTF-16be"}));
  sql += fmt::format("PRAGMA page_size = {};\n", dice_.Pick({512, 4096}));
  sql += fmt::format("PRAGMA auto_vacuum = {};\n", dice_.Below(3));
  sql += fmt::format("PRAGMA journal_mode = {};\nBEGIN;\n", dice_.Pick({"WAL", "WAL", "DELETE"}));
  sql += "CREATE TABLE counter AS SELECT 0 AS n;\n";
  sql += fmt::format("CREATE TABLE {}(owner INTEGER{}, PRIMARY KEY ({})) {};\n", Quoted(anchor_),
                     DefinitionsOf(key_), NamesOf(key_), dice_.Pick({"", "WITHOUT ROWID"}));
  for (int64_t owner = kLive; owner < kSessions; ++owner) {
    sql += fmt::format("INSERT INTO {} VALUES ({}, {});\n", Quoted(anchor_), owner, KeyOf(owner));
  }
  for (Table& table : tables_) {
    sql += CreateTable(table);
    for (int64_t left = dice_.Below(dice_.Pick({10, 80})); left > 0; --left) {
      sql += Insert(table, kNobody + dice_.Below(kSessions + 1));
    }
    sql += Insert(table, kSessions - 1);  // So that every table has something to move.
    sql += Insert(table, kLive);
  }
  return sql + "COMMIT;\n";
}

std::string RandomRoot::Grow() {
  std::string sql;
  for (Table& table : tables_) {
    for (int64_t left = dice_.Below(8); left > 0; --left) {
      sql += Insert(table, kLive);
    }
  }
  return sql;
}

std::string RandomRoot::Migrate() {
  // A VACUUM may renumber rows, which would break the application's own full-text index.
  if (dice_.OneIn(2) && std::ranges::none_of(tables_, &Table::full_text)) {
    return "VACUUM;\n";
  }
  Table& table = tables_[dice_.Below(std::ssize(tables_))];
  const Column& added = table.values.emplace_back(
      Column{AnyName(dice_, "added", table.values.size()),
             table.strict ? "ANY" : dice_.Pick({"", "TEXT", "REAL", "INTEGER"})});
  return fmt::format("ALTER TABLE {} ADD COLUMN {} {} DEFAULT {};\n", Quoted(table.name),
                     Quoted(added.name), added.type,
                     dice_.Pick({"NULL", "7", "'7'", "-1.5", "x'00'", "'it''s'"}));
}

}  // namespace coldshard

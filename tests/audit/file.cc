#include "tests/audit/file.h"

#include <fmt/core.h>

#include <utility>

namespace coldshard::audit {
namespace {

Cell ReadCell(sqlite3_stmt* statement, int column) {
  Cell cell{sqlite3_column_type(statement, column)};
  if (cell.type == SQLITE_INTEGER) {
    return Cell::Integer(sqlite3_column_int64(statement, column));
  }
  if (cell.type == SQLITE_FLOAT) {
    return Cell::Real(sqlite3_column_double(statement, column));
  }
  // Asking for a blob leaves text in the database's own encoding.
  if (const void* bytes = sqlite3_column_blob(statement, column); bytes != nullptr) {
    cell.bytes.assign(static_cast<const char*>(bytes), sqlite3_column_bytes(statement, column));
  }
  return cell;
}

}  // namespace

Cell Cell::Real(double value) { return {SQLITE_FLOAT, fmt::format("{:a}", value)}; }

std::string Show(const Cells& cells) {
  constexpr size_t kMostBytes = 40;
  std::string shown;
  for (const Cell& cell : cells) {
    std::string text;
    for (const unsigned char byte : cell.bytes.substr(0, kMostBytes)) {
      text += byte >= ' ' && byte <= '~' ? std::string(1, byte) : fmt::format("\\x{:02x}", byte);
    }
    text += cell.bytes.size() > kMostBytes ? "..." : "";
    shown += shown.empty() ? "" : ", ";
    shown += cell.type == SQLITE_NULL   ? "NULL"
             : cell.type == SQLITE_TEXT ? "'" + text + "'"
             : cell.type == SQLITE_BLOB ? "b'" + text + "'"
                                        : text;
  }
  return "(" + shown + ")";
}

std::string Quoted(std::string_view identifier) {
  std::string quoted = "\"";
  for (const char each : identifier) {
    quoted.append(each == '"' ? 2 : 1, each);
  }
  return quoted + '"';
}

File::File(std::filesystem::path path) : path_(std::move(path)) {
  sqlite3* db = nullptr;
  // Not read-only, since FTS5's check is spelled as an INSERT.
  const int result = sqlite3_open_v2(path_.c_str(), &db, SQLITE_OPEN_READWRITE, nullptr);
  db_.reset(db);
  if (result != SQLITE_OK) {
    Fail();
  }
  sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(db, 60'000);
}

void File::Fail() {
  throw Unreadable(fmt::format("{} cannot be read: {}", name(), sqlite3_errmsg(db_.get())));
}

void File::ForEachRow(const std::string& sql, std::string_view parameter,
                      const std::function<void(sqlite3_stmt*)>& visit) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
    Fail();
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared,
                                                                             sqlite3_finalize);
  if (sqlite3_bind_parameter_count(prepared) > 0) {
    sqlite3_bind_text(prepared, 1, parameter.data(), static_cast<int>(parameter.size()), nullptr);
  }
  int result = SQLITE_OK;
  while ((result = sqlite3_step(prepared)) == SQLITE_ROW) {
    visit(prepared);
  }
  if (result != SQLITE_DONE) {
    Fail();
  }
}

std::vector<Cells> File::Rows(const std::string& sql, std::string_view parameter) {
  std::vector<Cells> rows;
  ForEachRow(sql, parameter, [&](sqlite3_stmt* statement) {
    Cells& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement); ++i) {
      row.push_back(ReadCell(statement, i));
    }
  });
  return rows;
}

std::vector<std::string> File::Column(const std::string& sql, std::string_view parameter) {
  std::vector<std::string> values;
  ForEachRow(sql, parameter, [&](sqlite3_stmt* statement) {
    values.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(statement, 0)));
  });
  return values;
}

bool File::Has(std::string_view table) {
  return !Rows("SELECT 1 FROM sqlite_schema WHERE name = ?1", table).empty();
}

std::vector<std::string> File::FullTextTables() {
  return Column(
      "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING fts5%' "
      "ORDER BY name");
}

bool File::IsSound(const std::string& full_text_table, bool against_content) {
  const std::string check =
      fmt::format("BEGIN; INSERT INTO {0}({0}, rank) VALUES ('integrity-check', {1:d})",
                  Quoted(full_text_table), against_content);
  const int result = sqlite3_exec(db_.get(), check.c_str(), nullptr, nullptr, nullptr);
  sqlite3_exec(db_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  return result == SQLITE_OK;
}

}  // namespace coldshard::audit

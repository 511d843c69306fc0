// A SQLite file as the audit reads it.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace coldshard::audit {

// A value's storage class and its exact bits.
struct Cell {
  static Cell Integer(int64_t value) { return {SQLITE_INTEGER, std::to_string(value)}; }
  static Cell Real(double value);

  int64_t integer() const { return type == SQLITE_INTEGER ? std::stoll(bytes) : 0; }
  auto operator<=>(const Cell&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.

  int type = SQLITE_NULL;
  std::string bytes;  // A number's are its digits.
};

using Cells = std::vector<Cell>;

// For a finding: escaped, and cut short.
std::string Show(const Cells& cells);

std::string Quoted(std::string_view identifier);

// Thrown by File, and caught by each check, for which it is one more finding.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Never checkpoints, so that whoever opens the file next finds the log that a crash left.
class File {
 public:
  explicit File(std::filesystem::path path);

  // `parameter` is bound to the statement's ?1, if it has one.
  std::vector<Cells> Rows(const std::string& sql, std::string_view parameter = {});
  // Each row's first cell, which is not NULL, as UTF-8 text.
  std::vector<std::string> Column(const std::string& sql, std::string_view parameter = {});

  bool Has(std::string_view table);

  // Its FTS5 tables.
  std::vector<std::string> FullTextTables();
  // Whether the index is well formed and, if `against_content`, matches the rows that it is over.
  bool IsSound(const std::string& full_text_table, bool against_content);

  std::string name() const { return path_.filename(); }

 private:
  void ForEachRow(const std::string& sql, std::string_view parameter,
                  const std::function<void(sqlite3_stmt*)>& visit);
  [[noreturn]] void Fail();

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db_{nullptr, sqlite3_close};
};

}  // namespace coldshard::audit

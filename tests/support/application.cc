#include "tests/support/application.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace coldshard {

Application::Application(const std::filesystem::path& file) {
  EXPECT_EQ(sqlite3_open(file.c_str(), &db_), SQLITE_OK);
  sqlite3_busy_timeout(db_, 60'000);
  Run("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF");
}

Application::~Application() { sqlite3_close(db_); }

std::string Application::Try(const std::string& sql) {
  return sqlite3_exec(db_, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK
             ? ""
             : sqlite3_errmsg(db_);
}

void Application::Run(const std::string& sql) { EXPECT_EQ(Try(sql), "") << sql; }

std::vector<std::string> Application::Rows(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  EXPECT_EQ(sqlite3_prepare_v2(db_, sql.c_str(), -1, &statement, nullptr), SQLITE_OK)
      << sqlite3_errmsg(db_);
  std::vector<std::string> rows;
  while (sqlite3_step(statement) == SQLITE_ROW) {
    std::string& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement); ++i) {
      const int type = sqlite3_column_type(statement, i);
      row += fmt::format("{}:", " ifTBn"[type]);
      if (type == SQLITE_FLOAT) {
        row += fmt::format("{:a}", sqlite3_column_double(statement, i));
      } else if (const void* bytes = sqlite3_column_blob(statement, i); bytes != nullptr) {
        row.append(static_cast<const char*>(bytes), sqlite3_column_bytes(statement, i));
      }
      row += '|';
    }
  }
  EXPECT_EQ(sqlite3_finalize(statement), SQLITE_OK) << sqlite3_errmsg(db_);
  return rows;
}

int64_t Application::Int(const std::string& sql) { return std::stoll(Rows(sql).at(0).substr(2)); }

}  // namespace coldshard

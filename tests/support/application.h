// The application: plain SQLite calls, sharing no code with the product. Tests judge by what it
// sees.
#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <string>
#include <vector>

namespace coldshard {

class Application {
 public:
  explicit Application(const std::filesystem::path& file);
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application();

  // SQLite's message if it fails, and otherwise nothing.
  std::string Try(const std::string& sql);
  // Fails the test if it fails.
  void Run(const std::string& sql);

  // Each row as its values' storage classes and exact bytes.
  std::vector<std::string> Rows(const std::string& sql);
  int64_t Int(const std::string& sql);

  sqlite3* handle() { return db_; }

 private:
  sqlite3* db_ = nullptr;
};

}  // namespace coldshard

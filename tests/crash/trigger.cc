// Puts a crash point before and after every commit to every SQLite file, through SQLite's own
// hooks. The product has no part in this, so it can neither forget a point nor ship one.
//
// $CRASH_LOG names a file that all of a test's processes share. Each adds the points that it
// passes, as "before NAME" or "after NAME". The test writes the first line, "SKIP POINT": once that
// point has been passed SKIP times, the next process to reach it is killed, and no other after it.
// Its NAME may be "any".
#define SQLITE_ENABLE_PREUPDATE_HOOK

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <utility>

#include "tests/crash/points.h"

namespace coldshard {
namespace {

bool Fires(std::ifstream log, const std::string& point) {
  int skip = 0;
  std::string wanted;
  std::getline(log >> skip >> std::ws, wanted);
  const auto is_wanted = [&](const std::string& each) {
    return each == wanted || each.substr(0, each.find(' ')) + " any" == wanted;
  };
  for (std::string passed; std::getline(log, passed);) {
    if (passed.starts_with("killed")) {
      return false;
    }
    skip -= is_wanted(passed) ? 1 : 0;
  }
  return is_wanted(point) && skip == 0;
}

void Pass(const std::string& point) {
  const char* const log = std::getenv("CRASH_LOG");
  const int lock = log == nullptr ? -1 : open(log, O_RDONLY | O_CLOEXEC);
  if (lock < 0) {
    return;
  }
  flock(lock, LOCK_EX);
  const bool fires = Fires(std::ifstream(log), point);
  std::ofstream(log, std::ios::app) << (fires ? "killed " : "") + point + "\n";
  if (fires) {
    std::raise(SIGKILL);
  }
  close(lock);
}

// Follows one connection's transactions, and ends with it.
class Watcher {
 public:
  static int Attach(sqlite3* db, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    if (*sqlite3_db_filename(db, "main") == '\0') {
      return SQLITE_OK;
    }
    auto* const watcher = new Watcher(db);
    sqlite3_preupdate_hook(
        db,
        [](void* self, sqlite3*, int operation, const char* schema, const char* table, auto...) {
          if (std::string_view(schema) == "main") {
            static_cast<Watcher*>(self)->OnChange(operation, table);
          }
        },
        watcher);
    sqlite3_commit_hook(
        db, [](void* self) { return static_cast<Watcher*>(self)->OnCommit(); }, watcher);
    sqlite3_rollback_hook(
        db, [](void* self) { static_cast<Watcher*>(self)->OnRollback(); }, watcher);
    return sqlite3_trace_v2(
        db, SQLITE_TRACE_PROFILE | SQLITE_TRACE_CLOSE,
        [](unsigned event, void* self, auto...) {
          if (event == SQLITE_TRACE_CLOSE) {
            delete static_cast<Watcher*>(self);
          } else {
            static_cast<Watcher*>(self)->OnStatementEnd();
          }
          return 0;
        },
        watcher);
  }

 private:
  explicit Watcher(sqlite3* db) : db_(db) {}

  bool IsWriting() const { return sqlite3_txn_state(db_, "main") == SQLITE_TXN_WRITE; }

  // -1 if the table has no such column.
  int StateColumn(const std::string& table) {
    const auto [known, is_new] = state_columns_.emplace(table, -1);
    sqlite3_stmt* select = nullptr;
    if (is_new) {
      sqlite3_prepare_v2(db_, ("SELECT * FROM \"" + table + '"').c_str(), -1, &select, nullptr);
    }
    for (int i = 0; i < sqlite3_column_count(select); ++i) {
      known->second =
          std::string_view(sqlite3_column_name(select, i)) == "state" ? i : known->second;
    }
    sqlite3_finalize(select);
    return known->second;
  }

  void OnChange(int operation, const std::string& table) {
    changes_.insert((operation == SQLITE_INSERT   ? "insert "
                     : operation == SQLITE_UPDATE ? "update "
                                                  : "delete ") +
                    table);
    const int column = StateColumn(table);
    if (column < 0 || operation == SQLITE_DELETE) {
      return;
    }
    const auto state = [&](auto read) {
      sqlite3_value* value = nullptr;
      read(db_, column, &value);
      return sqlite3_value_int(value);
    };
    if (operation == SQLITE_INSERT ||
        state(sqlite3_preupdate_old) != state(sqlite3_preupdate_new)) {
      changes_.insert(table + " " + std::to_string(state(sqlite3_preupdate_new)));
    }
  }

  int OnCommit() {
    if (IsWriting()) {
      const std::filesystem::path file = sqlite3_db_filename(db_, "main");
      committing_ = NameOfCommit(file.filename().native(), std::exchange(changes_, {}));
      Pass("before " + committing_);
    }
    return 0;
  }

  void OnRollback() {
    changes_.clear();
    committing_.clear();
  }

  void OnStatementEnd() {
    if (!committing_.empty() && !IsWriting()) {
      Pass("after " + std::exchange(committing_, {}));
    }
  }

  sqlite3* const db_;
  std::map<std::string, int> state_columns_;
  Changes changes_;
  std::string committing_;
};

[[maybe_unused]] const int kAttached =
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(Watcher::Attach));

}  // namespace
}  // namespace coldshard

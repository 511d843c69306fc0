// A SQLite connection, with cached statements and transactions that cannot be left open.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "storage/space.h"
#include "storage/sql/query.h"

struct sqlite3;

namespace coldshard {

class ResetGuard;

enum class Durability {
  kPowerLoss,  // The commit, and every one before it, is on disk when it returns.
  kRedoable,   // A power cut may undo the commit, whole. Only for work that is then done again.
};

// When a transaction takes the write lock.
enum class Locking {
  kAtOnce,
  kAtFirstWrite,  // Which is BUSY, with no wait, if anyone has written since its first read.
};

// One thread at a time. Failures carry a reason (BUSY, DISK_FULL, DAMAGED, ...) and name the file.
// Its writes and checkpoints are safe from SQLite's WAL-reset race (reset_guard.h).
class Database {
 public:
  enum class Mode { kExisting, kCreate };

  // STORE_MISSING if kExisting finds no file; BAD_CONFIG if the file is not a database.
  static absl::StatusOr<std::unique_ptr<Database>> Open(
      const std::filesystem::path& path, Mode mode, absl::Duration busy_timeout = absl::Seconds(5));

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // One statement, with `arguments` bound to its parameters in order.
  template <typename... Arguments>
  Query Sql(std::string_view sql, const Arguments&... arguments) {
    Query query(*this, Acquire(sql));
    (query.Bind(arguments), ...);
    return query;
  }

  // Finds out whether one statement would run, without running it.
  absl::Status Compile(std::string_view sql);

  // Any number of statements, not cached.
  absl::Status Script(const std::string& sql);

  // Each commits if `body` returns OK, and rolls back otherwise.
  absl::Status Read(absl::FunctionRef<absl::Status()> body);
  absl::Status Write(Durability durability, absl::FunctionRef<absl::Status()> body,
                     Locking locking = Locking::kAtOnce);

  // Inside Write: undoes what `body` did if it fails. Some failures make SQLite roll back the
  // whole transaction, so check in_transaction() before going on after one.
  absl::Status Savepoint(absl::FunctionRef<absl::Status()> body);
  bool in_transaction() const;

  absl::StatusOr<bool> HasTable(std::string_view name);

  absl::StatusOr<Space> MeasureSpace();

  // Whether the file has been deleted or replaced since it was opened.
  bool HasMoved();

  // The status for the SQLite result `code` that this connection has just returned.
  absl::Status Failure(int code) const;

  sqlite3* handle() const { return handle_; }
  const std::filesystem::path& path() const { return path_; }
  bool utf16() const { return utf16_; }
  // As of the last Write. No one can change that under an open connection.
  bool in_wal_mode() const { return in_wal_mode_; }

 private:
  friend class Query;

  Database(sqlite3* handle, std::filesystem::path path, absl::Duration busy_timeout);

  absl::StatusOr<Query::Statement*> Acquire(std::string_view sql);
  static void Release(Query::Statement* statement);
  void ForgetIdleStatements();
  absl::Status Transaction(std::string_view begin, absl::FunctionRef<absl::Status()> body);
  absl::Status SetDurability(Durability durability);
  static int OnBusy(void* self, int tries);

  sqlite3* handle_;
  std::unique_ptr<ResetGuard> reset_guard_;
  std::filesystem::path path_;
  const absl::Duration busy_timeout_;
  absl::Time busy_since_;
  bool utf16_ = false;
  bool in_wal_mode_ = false;
  std::optional<Durability> durability_;
  absl::node_hash_map<std::string, Query::Statement> statements_;
};

}  // namespace coldshard

#include "storage/sql/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/time/clock.h"
#include "base/text.h"
#include "storage/sql/frame_gatherer.h"
#include "storage/sql/reset_guard.h"
#include "storage/sql/wal_format.h"

namespace coldshard {
namespace {

constexpr std::string_view kBeginRead = "BEGIN";
constexpr size_t kMostCachedStatements = 512;

int64_t FileSize(const std::filesystem::path& path) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path, missing);
  return missing ? 0 : static_cast<int64_t>(size);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& path,
                                                         Mode mode, absl::Duration busy_timeout) {
  // SQLite's allocation statistics take a process-wide lock on every malloc.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE |
                    (mode == Mode::kCreate ? SQLITE_OPEN_CREATE : 0);
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &handle, flags, nullptr);
  std::unique_ptr<Database> database(new Database(handle, path, busy_timeout));
  if (code != SQLITE_OK) {
    return database->Failure(code);
  }
  database->reset_guard_ = std::make_unique<ResetGuard>(handle);
  sqlite3_busy_handler(handle, OnBusy, database.get());
  // Reads the header, and so finds out whether this is a database at all.
  RETURN_IF_ERROR(database->Sql("SELECT 1 FROM sqlite_schema LIMIT 1").Run());
  ASSIGN_OR_RETURN(database->utf16_, database->Sql("SELECT length(CAST('a' AS BLOB)) > 1").Int());
  return database;
}

Database::Database(sqlite3* handle, std::filesystem::path path, absl::Duration busy_timeout)
    : handle_(handle), path_(std::move(path)), busy_timeout_(busy_timeout) {}

Database::~Database() {
  ForgetIdleStatements();
  reset_guard_.reset();
  sqlite3_close_v2(handle_);
}

// Polls more often than SQLite's own handler, whose sleeps outlast the gaps in a busy database.
int Database::OnBusy(void* self, int tries) {
  auto& database = *static_cast<Database*>(self);
  if (tries == 0) {
    database.busy_since_ = absl::Now();
  }
  if (absl::Now() - database.busy_since_ >= database.busy_timeout_) {
    return 0;
  }
  absl::SleepFor(absl::Microseconds(500));
  return 1;
}

absl::StatusOr<Query::Statement*> Database::Acquire(std::string_view sql) {
  const auto found = statements_.find(absl::string_view(sql.data(), sql.size()));
  if (found != statements_.end() && !found->second.running) {
    found->second.running = true;
    return &found->second;
  }
  sqlite3_stmt* handle = nullptr;
  if (const int code = sqlite3_prepare_v3(handle_, sql.data(), static_cast<int>(sql.size()),
                                          SQLITE_PREPARE_PERSISTENT, &handle, nullptr);
      code != SQLITE_OK) {
    return Failure(code);
  }
  if (found != statements_.end()) {
    return new Query::Statement{.handle = handle, .cached = false, .running = true};
  }
  if (statements_.size() >= kMostCachedStatements) {
    ForgetIdleStatements();
  }
  return &(statements_[std::string(sql)] = {.handle = handle, .cached = true, .running = true});
}

void Database::Release(Query::Statement* statement) {
  if (statement->cached) {
    sqlite3_reset(statement->handle);
    sqlite3_clear_bindings(statement->handle);
    statement->running = false;
  } else {
    sqlite3_finalize(statement->handle);
    delete statement;
  }
}

void Database::ForgetIdleStatements() {
  absl::erase_if(statements_, [](const auto& entry) {
    if (!entry.second.running) {
      sqlite3_finalize(entry.second.handle);
    }
    return !entry.second.running;
  });
}

absl::Status Database::Compile(std::string_view sql) {
  ASSIGN_OR_RETURN(Query::Statement* const statement, Acquire(sql));
  Release(statement);
  return absl::OkStatus();
}

absl::Status Database::Script(const std::string& sql) {
  const int code = sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : Failure(code);
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(handle_) == 0; }

absl::Status Database::Transaction(std::string_view begin, absl::FunctionRef<absl::Status()> body) {
  RETURN_IF_ERROR(Sql(begin).Run());
  absl::Status status = body();
  if (status.ok()) {
    const FrameGatherer gatherer(begin != kBeginRead && in_wal_mode_ ? wal::LogFile(handle_)
                                                                     : nullptr);
    status = Sql("COMMIT").Run();
  }
  if (in_transaction()) {
    Sql("ROLLBACK").Run().IgnoreError();  // The first failure is the one to report.
  }
  return status;
}

absl::Status Database::Read(absl::FunctionRef<absl::Status()> body) {
  return Transaction(kBeginRead, body);
}

absl::Status Database::SetDurability(Durability durability) {
  // With a rollback journal, anything under FULL risks corruption, and only EXTRA makes the
  // journal's deletion, which is the commit, durable.
  ASSIGN_OR_RETURN(const auto mode, Sql("PRAGMA main.journal_mode").First(FirstString));
  in_wal_mode_ = mode == "wal";
  if (!in_wal_mode_) {
    durability = Durability::kPowerLoss;
  }
  if (durability_ != durability) {
    RETURN_IF_ERROR(Script(durability == Durability::kPowerLoss
                               ? "PRAGMA main.synchronous = EXTRA"
                               : "PRAGMA main.synchronous = NORMAL"));
    durability_ = durability;
  }
  return absl::OkStatus();
}

absl::Status Database::Write(Durability durability, absl::FunctionRef<absl::Status()> body,
                             Locking locking) {
  RETURN_IF_ERROR(SetDurability(durability));
  return Transaction(locking == Locking::kAtOnce ? "BEGIN IMMEDIATE" : "BEGIN DEFERRED", body);
}

absl::Status Database::Savepoint(absl::FunctionRef<absl::Status()> body) {
  RETURN_IF_ERROR(Sql("SAVEPOINT coldshard").Run());
  absl::Status status = body();
  if (!in_transaction()) {
    return status;
  }
  absl::Status ended = status.ok() ? absl::OkStatus() : Sql("ROLLBACK TO coldshard").Run();
  if (ended.ok()) {
    ended = Sql("RELEASE coldshard").Run();
  }
  if (!ended.ok()) {
    Sql("ROLLBACK").Run().IgnoreError();  // Half of `body` must never be committed.
    return ended;
  }
  return status;
}

absl::StatusOr<bool> Database::HasTable(std::string_view name) {
  return Sql("SELECT 1 FROM main.sqlite_schema WHERE name = ? AND type = 'table'", name).Exists();
}

absl::StatusOr<Space> Database::MeasureSpace() {
  ASSIGN_OR_RETURN(const int64_t page_bytes, Sql("PRAGMA main.page_size").Int());
  ASSIGN_OR_RETURN(const int64_t pages, Sql("PRAGMA main.page_count").Int());
  ASSIGN_OR_RETURN(const int64_t free_pages, Sql("PRAGMA main.freelist_count").Int());
  std::error_code unknown;
  const auto disk = std::filesystem::space(path_, unknown);
  return Space{
      .live_bytes = (pages - free_pages) * page_bytes,
      .free_bytes = free_pages * page_bytes,
      .file_bytes =
          FileSize(path_) + FileSize(sqlite3_filename_wal(sqlite3_db_filename(handle_, "main"))),
      .disk_free_bytes = unknown ? 0 : static_cast<int64_t>(disk.available),
  };
}

bool Database::HasMoved() {
  int moved = 0;
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

absl::Status Database::Failure(int code) const {
  const std::string detail = Printable(sqlite3_errmsg(handle_));
  const std::string file = Printable(path_.native());
  const std::string message = fmt::format("{}: {}", file, detail);
  const int primary = code & 0xff;
  const int os_error = sqlite3_system_errno(handle_);
  if (primary == SQLITE_FULL || ((primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN) &&
                                 (os_error == ENOSPC || os_error == EDQUOT))) {
    return Error(Reason::kDiskFull, fmt::format("the disk that holds {} is full", file),
                 "free some space there; nothing is lost, and the work resumes where it stopped");
  }
  if (code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY ||
      code == SQLITE_CONSTRAINT_ROWID) {
    return Error(Reason::kAlreadyExists, detail);
  }
  // A commit hook's veto says nothing against what was written.
  switch (code == SQLITE_CONSTRAINT_COMMITHOOK ? SQLITE_IOERR : primary) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return Error(Reason::kBusy, message, "try again once the long transaction on it has ended");
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
      return Error(Reason::kConstraintFailed, detail);
    case SQLITE_TOOBIG:
      return Error(Reason::kRowTooLarge, detail);
    case SQLITE_CANTOPEN:
      return Error(Reason::kStoreMissing, message, "check that it exists and is writable");
    case SQLITE_NOTADB:
      return Error(Reason::kBadConfig, fmt::format("{} is not a SQLite database", file),
                   "check the path; an encrypted database cannot be used");
    case SQLITE_CORRUPT:
      return Error(Reason::kDamaged, message);
    case SQLITE_IOERR:
    case SQLITE_READONLY:
    case SQLITE_PERM:
    case SQLITE_PROTOCOL:
    case SQLITE_NOMEM:
      return Error(Reason::kIoError, message);
    default:
      return Error(Reason::kInternal, detail);
  }
}

}  // namespace coldshard

#include "storage/journal/sqlite_journal.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
#include "base/text.h"
#include "storage/journal/schema.h"
#include "storage/journal/upgrade.h"
#include "storage/secure_delete.h"
#include "storage/sql/pool.h"
#include "storage/sql/write_ahead_log.h"

namespace coldshard {
namespace {

absl::StatusOr<std::unique_ptr<Database>> OpenFile(const std::filesystem::path& path) {
  auto db = Database::Open(path, Database::Mode::kExisting);
  if (Is(db.status(), Reason::kBadConfig)) {
    return Error(Reason::kDamaged,
                 fmt::format("the journal {} is not a database", Printable(path.native())),
                 "move it away, and run `coldshard recover`");
  }
  return db;
}

// Runs each statement as it is sent.
class SqliteTxn final : public JournalTxn {
 public:
  explicit SqliteTxn(Database& db) : db_(db) {}

 private:
  absl::Status Send(const std::string& sql, const Tuple& arguments,
                    JournalAnswer* answer) override {
    if (answer == nullptr) {
      return db_.Sql(sql, Spread(arguments)).Run();
    }
    ASSIGN_OR_RETURN(answer->rows, db_.Sql(sql, Spread(arguments)).All(WholeRow));
    answer->changes = sqlite3_changes64(db_.handle());
    return absl::OkStatus();
  }

  absl::Status Await() override { return absl::OkStatus(); }

  Database& db_;
};

class SqliteJournal final : public JournalDb {
 public:
  SqliteJournal(std::unique_ptr<Database> writer, std::string id, Clock clock)
      : JournalDb(std::move(id)),
        path_(writer->path()),
        clock_(std::move(clock)),
        writer_(std::move(writer)) {}

  bool shared() const override { return false; }

  int64_t NowMs() const override { return absl::ToUnixMillis(clock_()); }

  absl::Status Read(Body body) override {
    std::unique_ptr<Database> db = readers_.Take();
    if (db == nullptr) {
      ASSIGN_OR_RETURN(db, OpenFile(path_));
    }
    SqliteTxn txn(*db);
    absl::Status status = db->Read([&] { return body(txn); });
    readers_.Return(std::move(db));
    return status;
  }

  absl::Status Wipe() override {
    const absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(writer_->Script("VACUUM"));
    return EmptyLog(*writer_);
  }

 private:
  absl::Status RunWrite(Body body, Durability durability) override {
    const absl::MutexLock lock(&mutex_);
    // What is written to a deleted file is lost with the process.
    if (writer_->HasMoved()) {
      return Error(Reason::kStoreMismatch,
                   fmt::format("the journal {} was deleted or replaced", Printable(path_.native())),
                   "restart coldshard, with the journal put back or else to `coldshard recover`");
    }
    SqliteTxn txn(*writer_);
    return writer_->Write(durability, [&] { return body(txn); });
  }

  const std::filesystem::path path_;
  const Clock clock_;
  absl::Mutex mutex_;
  std::unique_ptr<Database> writer_ ABSL_GUARDED_BY(mutex_);
  Pool<Database> readers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<JournalDb>> OpenJournalFile(const std::filesystem::path& path,
                                                           Clock clock) {
  RETURN_IF_ERROR(CreatePrivateFile(path));
  ASSIGN_OR_RETURN(std::unique_ptr<Database> db, OpenFile(path));
  ASSIGN_OR_RETURN(const int64_t format, db->Sql("PRAGMA user_version").Int());
  RETURN_IF_ERROR(CheckJournalFormat(format, Printable(path.native())));
  if (format == 0) {
    RETURN_IF_ERROR(db->Script("PRAGMA journal_mode = WAL"));
    RETURN_IF_ERROR(db->Write(Durability::kPowerLoss, [&] {
      RETURN_IF_ERROR(
          db->Script(fmt::format("{} PRAGMA user_version = {}", kJournalSchema, kJournalFormat)));
      return db->Sql("INSERT INTO journal(id) VALUES (?)", RandomId()).Run();
    }));
  } else if (format < kJournalFormat) {
    RETURN_IF_ERROR(db->Write(Durability::kPowerLoss, [&] {
      RETURN_IF_ERROR(UpgradeJournal(*db));
      return db->Script(fmt::format("PRAGMA user_version = {}", kJournalFormat));
    }));
  }
  ASSIGN_OR_RETURN(const auto id, db->Sql("SELECT id FROM journal").First(FirstString));
  // A process that was killed may have left a commit unsynced, and callers are about to hear of it.
  ASSIGN_OR_RETURN(const auto mode, db->Sql("PRAGMA journal_mode").First(FirstString));
  RETURN_IF_ERROR(mode == "wal" ? WriteAheadLog(*db).Sync() : absl::OkStatus());
  return std::make_unique<SqliteJournal>(std::move(db), id.value_or(""), std::move(clock));
}

absl::StatusOr<FileState> ReadFileState(JournalDb& file) {
  ASSIGN_OR_RETURN(const int64_t state,
                   file.Get([](JournalTxn& db) { return db.Sql("PRAGMA application_id").Int(); }));
  return static_cast<FileState>(state);
}

absl::Status WriteFileState(JournalDb& file, FileState state) {
  return file.Write([&](JournalTxn& db) {
    return db.Sql(fmt::format("PRAGMA application_id = {}", static_cast<int>(state))).Run();
  });
}

absl::StatusOr<std::unique_ptr<JournalDb>> JournalDb::Open(const std::filesystem::path& path,
                                                           Clock clock) {
  ASSIGN_OR_RETURN(std::unique_ptr<JournalDb> file, OpenJournalFile(path, std::move(clock)));
  ASSIGN_OR_RETURN(const FileState state, ReadFileState(*file));
  if (state != FileState::kInUse) {
    return Error(
        Reason::kBadConfig,
        fmt::format("the journal has moved from {} to PostgreSQL", Printable(path.native())),
        "set `url` under [journal], or COLDSHARD_JOURNAL_URL");
  }
  return file;
}

}  // namespace coldshard

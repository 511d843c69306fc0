// The shared journal: the schema `coldshard` of a PostgreSQL database.
//
// Writers take turns under one lock and readers see snapshots, just as on SQLite, so the logic
// above needs no second argument for why it is right.
#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "base/text.h"
#include "storage/journal/journal_db.h"
#include "storage/journal/postgres/address.h"
#include "storage/journal/postgres/connections.h"
#include "storage/journal/postgres/write_lock.h"
#include "storage/journal/recovery.h"
#include "storage/journal/schema.h"

namespace coldshard {
namespace {

using postgres::Connection;

// Besides the journal's tables. `commits` has the number of each process's latest commit. The
// server's transaction ids would not do: a crash can give one out a second time. `answered`
// says that recovery has been demanded since, so that it need not be again if this one is too low.
constexpr const char* kOwnTables = R"(
CREATE TABLE format(version INTEGER NOT NULL);
CREATE TABLE commits(writer TEXT PRIMARY KEY, number INTEGER NOT NULL, at timestamptz NOT NULL,
  answered INTEGER NOT NULL DEFAULT 0);
)";

// The database's clock, as last read, carried forward by the time that has passed here.
class DatabaseClock {
 public:
  int64_t NowMs() const { return offset_ms_ + SteadyMs(); }
  void Set(int64_t now_ms) { offset_ms_ = now_ms - SteadyMs(); }

 private:
  static int64_t SteadyMs() {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  }

  std::atomic<int64_t> offset_ms_ = 0;
};

struct Greeting {
  std::string journal_id;
  int64_t now_ms = 0;
  int64_t last_commit = 0;  // The writer's.
  bool answered = false;
};

absl::StatusOr<Greeting> Greet(Connection& db, const std::string& writer) {
  Greeting greeting;
  RETURN_IF_ERROR(
      db.Sql(R"(SELECT id, (extract(epoch FROM clock_timestamp()) * 1000)::bigint, number, answered
                FROM journal LEFT JOIN commits ON writer = ?)",
             writer)
          .Each([&](const JournalRow& row) {
            greeting = {row.String(0), row.Int(1), row.Int(2), row.Int(3) != 0};
          }));
  return greeting;
}

absl::Status Commit(Connection& db) { return db.Sql("COMMIT").Answer().status(); }

absl::Status CreateTables(Connection& db) {
  // IF NOT EXISTS would need the right to create it even where it does.
  ASSIGN_OR_RETURN(const bool has_schema,
                   db.Sql("SELECT 1 FROM pg_namespace WHERE nspname = 'coldshard'").Exists());
  RETURN_IF_ERROR(has_schema ? absl::OkStatus() : db.Sql("CREATE SCHEMA coldshard").Run());
  for (const auto statement :
       absl::StrSplit(std::string(kJournalSchema) + kOwnTables, ';', absl::SkipWhitespace())) {
    RETURN_IF_ERROR(db.Sql(std::string(statement)).Run());
  }
  RETURN_IF_ERROR(db.Sql("INSERT INTO format VALUES (?)", kJournalFormat).Run());
  return db.Sql("INSERT INTO journal(id) VALUES (?)", RandomId()).Run();
}

absl::StatusOr<Greeting> SetUp(Connection& db, const JournalOptions& options,
                               const std::string& name) {
  RETURN_IF_ERROR(postgres::BeginWrite(db, options.timeout));
  ASSIGN_OR_RETURN(
      const bool exists,
      db.Sql("SELECT 1 FROM pg_tables WHERE schemaname = 'coldshard' AND tablename = 'format'")
          .Exists());
  RETURN_IF_ERROR(exists ? absl::OkStatus() : CreateTables(db));
  ASSIGN_OR_RETURN(const int64_t format, db.Sql("SELECT version FROM format").Int());
  RETURN_IF_ERROR(CheckJournalFormat(format, "the journal in " + name));
  RETURN_IF_ERROR(db.Sql("DELETE FROM commits WHERE at < now() - interval '7 days'").Run());
  ASSIGN_OR_RETURN(Greeting greeting, Greet(db, ""));
  RETURN_IF_ERROR(Commit(db));
  return greeting;
}

class PostgresJournal final : public JournalDb {
 public:
  PostgresJournal(const JournalOptions& options, const std::string& name, const Greeting& greeting,
                  Clock clock)
      : JournalDb(greeting.journal_id),
        name_(name),
        timeout_(options.timeout),
        given_clock_(std::move(clock)),
        readers_(options, name, options.pool_size - 1),
        writer_(options, name, 1) {
    clock_.Set(greeting.now_ms);
  }

  bool shared() const override { return true; }

  int64_t NowMs() const override {
    return given_clock_ ? absl::ToUnixMillis(given_clock_()) : clock_.NowMs();
  }

  absl::Status Read(Body body) override {
    RETURN_IF_ERROR(RequireNotReplaced());
    return readers_.Use([&](Connection& db) {
      RETURN_IF_ERROR(db.Sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").Run());
      RETURN_IF_ERROR(body(db));
      return Commit(db);
    });
  }

  // VACUUM FULL would stop every read, and still leave the server's log as it is.
  absl::Status Wipe() override {
    return readers_.Use([](Connection& db) {
      return db.Sql("VACUUM (SKIP_LOCKED) locations, migrations, restores, candidates, projects")
          .Answer()
          .status();
    });
  }

 private:
  // Every commit is synced. A process outlives a crash of the server, so it would never find out
  // that it has something to redo.
  absl::Status RunWrite(Body body, Durability durability) override {
    const absl::MutexLock lock(&mutex_);
    const int64_t number = ++commits_;
    RETURN_IF_ERROR(Transact(body, number, vital_commit_));
    vital_commit_ = durability == Durability::kPowerLoss ? number : vital_commit_;
    return absl::OkStatus();
  }

  absl::Status Transact(Body body, int64_t number, int64_t vital_commit) {
    bool in_doubt = false;
    absl::Status status = writer_.Use([&](Connection& db) {
      RETURN_IF_ERROR(Begin(db, vital_commit));
      RETURN_IF_ERROR(body(db));
      absl::Status committed = CommitAs(db, number);
      in_doubt = db.broken();
      return committed;
    });
    if (!in_doubt) {
      return status;
    }
    const absl::StatusOr<bool> committed = ReadBack(number);
    if (!committed.ok()) {
      return Annotate(committed.status(), "a write may or may not have been committed");
    }
    return *committed ? absl::OkStatus() : status;
  }

  absl::Status Begin(Connection& db, int64_t vital_commit) {
    RETURN_IF_ERROR(postgres::BeginWrite(db, timeout_));
    ASSIGN_OR_RETURN(const Greeting greeting, Greet(db, writer_id_));
    clock_.Set(greeting.now_ms);
    replaced_ = greeting.journal_id != id();
    RETURN_IF_ERROR(RequireNotReplaced());
    if (greeting.last_commit >= vital_commit || greeting.answered) {
      return absl::OkStatus();
    }
    // A standby that was behind has taken over, or a backup has. It would give out ids and epochs
    // a second time. If this transaction fails, the next one finds the same.
    RETURN_IF_ERROR(DemandRecovery(db, NowMs()));
    return db.Sql("UPDATE commits SET answered = 1").Run();
  }

  absl::Status RequireNotReplaced() const {
    return replaced_
               ? Error(Reason::kStoreMismatch, fmt::format("the journal in {} was replaced", name_),
                       "restart coldshard, once the right one is there")
               : absl::OkStatus();
  }

  absl::Status CommitAs(Connection& db, int64_t number) {
    RETURN_IF_ERROR(db.Sql(R"(INSERT INTO commits VALUES (?1, ?2, now())
                              ON CONFLICT (writer) DO UPDATE SET number = ?2, at = now(), answered = 0)",
                           writer_id_, number)
                        .Run());
    return Commit(db);
  }

  // The transaction in doubt had the write lock, so once we have that, it has ended for good.
  absl::StatusOr<bool> ReadBack(int64_t number) {
    constexpr int kMostTries = 3;
    int64_t latest = 0;
    const auto read = [&](Connection& db) {
      RETURN_IF_ERROR(postgres::BeginWrite(db, timeout_));
      ASSIGN_OR_RETURN(latest,
                       db.Sql("SELECT number FROM commits WHERE writer = ?", writer_id_).Int());
      // A commit that was cut short can be visible before a standby has it. This one waits.
      return CommitAs(db, latest);
    };
    absl::Status status = writer_.Use(read);
    for (int tries = 1; Is(status, Reason::kBusy) && tries < kMostTries; ++tries) {
      status = writer_.Use(read);
    }
    RETURN_IF_ERROR(status);
    return latest == number;
  }

  const std::string name_;
  const absl::Duration timeout_;
  const std::string writer_id_ = RandomId();
  const Clock given_clock_;
  DatabaseClock clock_;
  std::atomic<bool> replaced_ = false;  // As the last write found it.
  postgres::Connections readers_;
  absl::Mutex mutex_;  // Held until a write's outcome is known.
  postgres::Connections writer_;
  int64_t commits_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t vital_commit_ ABSL_GUARDED_BY(mutex_) = 0;  // The latest that must not be lost.
};

}  // namespace

absl::StatusOr<std::unique_ptr<JournalDb>> JournalDb::Connect(const JournalOptions& options,
                                                              Clock clock) {
  ASSIGN_OR_RETURN(const std::string name, postgres::DescribeUrl(options.url));
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> db, Connection::Open(options, name));
  ASSIGN_OR_RETURN(const Greeting greeting, SetUp(*db, options, name));
  return std::make_unique<PostgresJournal>(options, name, greeting, std::move(clock));
}

}  // namespace coldshard

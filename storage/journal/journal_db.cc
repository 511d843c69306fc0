#include "storage/journal/journal_db.h"

#include <fmt/core.h>

#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "storage/secure_delete.h"

namespace coldshard {
namespace {

constexpr int64_t kJournalFormat = 1;

// `closed` repeats what `state` says, for the partial indexes. The root's row in `stores` has an
// empty shard name.
constexpr const char* kSchema = R"(
CREATE TABLE journal(id TEXT NOT NULL, last_migration INTEGER NOT NULL DEFAULT 0);
CREATE TABLE projects(
  name TEXT PRIMARY KEY,
  definition TEXT,
  frozen_reason TEXT,
  poisoned_streak INTEGER NOT NULL DEFAULT 0,
  last_probe_ms INTEGER NOT NULL DEFAULT 0,
  survey_cursor BLOB,
  survey_cycle INTEGER NOT NULL DEFAULT 0,
  survey_position INTEGER NOT NULL DEFAULT 0,
  audit_cursor INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE stores(
  project TEXT, shard TEXT,
  store_id TEXT NOT NULL,
  revision INTEGER NOT NULL,
  last_migration INTEGER NOT NULL DEFAULT 0,
  sessions INTEGER NOT NULL DEFAULT 0,
  row_count INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL DEFAULT 0,
  stored_bytes INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (project, shard)) WITHOUT ROWID;
CREATE TABLE shards(
  project TEXT, name TEXT,
  node TEXT,
  state INTEGER NOT NULL,
  PRIMARY KEY (project, name)) WITHOUT ROWID;
CREATE TABLE migrations(
  id INTEGER PRIMARY KEY,
  project TEXT NOT NULL,
  session_key BLOB NOT NULL,
  direction INTEGER NOT NULL,
  target_shard TEXT NOT NULL,
  finished_by_ms INTEGER,
  on_conflict INTEGER NOT NULL,
  renews_grace INTEGER NOT NULL,
  discard INTEGER NOT NULL,
  source_shard TEXT NOT NULL,
  source_copy INTEGER NOT NULL,
  generation INTEGER NOT NULL,
  state INTEGER NOT NULL,
  epoch INTEGER NOT NULL,
  owner TEXT,
  created_at_ms INTEGER NOT NULL,
  updated_at_ms INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  retry_at_ms INTEGER NOT NULL DEFAULT 0,
  hash BLOB, row_count INTEGER, bytes INTEGER, stored_bytes INTEGER,
  error TEXT,
  outcome TEXT,
  lease_until_ms INTEGER NOT NULL,
  closed INTEGER NOT NULL DEFAULT 0);
CREATE UNIQUE INDEX open_migration_by_session ON migrations(project, session_key) WHERE NOT closed;
CREATE INDEX migrations_by_project ON migrations(project, closed, id);
CREATE TABLE locations(
  project TEXT, session_key BLOB,
  shard TEXT NOT NULL,
  copy INTEGER NOT NULL,
  generation INTEGER NOT NULL,
  hash BLOB NOT NULL,
  row_count INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  stored_bytes INTEGER NOT NULL,
  archived_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, session_key)) WITHOUT ROWID;
CREATE INDEX locations_by_generation ON locations(project, generation);
CREATE TABLE cursors(
  project TEXT, patrol INTEGER,
  position INTEGER NOT NULL,
  cycles INTEGER NOT NULL,
  started_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, patrol)) WITHOUT ROWID;
CREATE TABLE orphans(
  project TEXT, generation INTEGER,
  found_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, generation)) WITHOUT ROWID;
CREATE TABLE collections(
  project TEXT PRIMARY KEY,
  ran_at_ms INTEGER NOT NULL,
  waiting_copies INTEGER NOT NULL,
  waiting_bytes INTEGER NOT NULL,
  kept_copies INTEGER NOT NULL,
  collected_copies INTEGER NOT NULL,
  collected_bytes INTEGER NOT NULL,
  failure TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE damage(
  project TEXT, generation INTEGER,
  copy INTEGER NOT NULL,
  PRIMARY KEY (project, generation)) WITHOUT ROWID;
CREATE TABLE restores(
  project TEXT, session_key BLOB,
  restored_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, session_key)) WITHOUT ROWID;
CREATE INDEX restores_by_age ON restores(project, restored_at_ms);
CREATE TABLE candidates(
  project TEXT, session_key BLOB,
  row_count INTEGER NOT NULL,
  finished_at_ms INTEGER NOT NULL,
  cycle INTEGER NOT NULL,
  position INTEGER NOT NULL,
  PRIMARY KEY (project, session_key)) WITHOUT ROWID;
CREATE INDEX candidates_by_priority ON candidates(project, row_count DESC, finished_at_ms, position);
CREATE TABLE consumers(
  project TEXT, name TEXT,
  cursor TEXT NOT NULL,
  committed_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, name)) WITHOUT ROWID;
CREATE TABLE flow(
  project TEXT, hour INTEGER,
  drained_rows INTEGER NOT NULL,
  inflow_rows INTEGER NOT NULL,
  PRIMARY KEY (project, hour)) WITHOUT ROWID;
)";

absl::StatusOr<std::unique_ptr<Database>> Connect(const std::filesystem::path& path) {
  auto db = Database::Open(path, Database::Mode::kExisting);
  if (Is(db.status(), Reason::kBadConfig)) {
    return Error(Reason::kDamaged,
                 fmt::format("the journal {} is not a database", Printable(path.native())),
                 "put back a backup of the data directory");
  }
  return db;
}

}  // namespace

absl::StatusOr<std::unique_ptr<JournalDb>> JournalDb::Open(const std::filesystem::path& path,
                                                           Clock clock) {
  RETURN_IF_ERROR(CreatePrivateFile(path));
  ASSIGN_OR_RETURN(std::unique_ptr<Database> db, Connect(path));
  ASSIGN_OR_RETURN(const int64_t format, db->Sql("PRAGMA user_version").Int());
  if (format > kJournalFormat) {
    return Error(Reason::kNewerFormat,
                 fmt::format("a later release wrote {} (format {}; this one knows {})",
                             Printable(path.native()), format, kJournalFormat),
                 "upgrade coldshard");
  }
  if (format == 0) {
    RETURN_IF_ERROR(db->Script("PRAGMA journal_mode = WAL"));
    RETURN_IF_ERROR(db->Write(Durability::kPowerLoss, [&] {
      RETURN_IF_ERROR(
          db->Script(fmt::format("{} PRAGMA user_version = {}", kSchema, kJournalFormat)));
      return db->Sql("INSERT INTO journal(id) VALUES (?)", RandomId()).Run();
    }));
  }
  ASSIGN_OR_RETURN(const auto id, db->Sql("SELECT id FROM journal").First(FirstString));
  return std::unique_ptr<JournalDb>(
      new JournalDb(std::move(db), id.value_or(""), std::move(clock)));
}

JournalDb::JournalDb(std::unique_ptr<Database> writer, std::string id, Clock clock)
    : path_(writer->path()),
      id_(std::move(id)),
      clock_(std::move(clock)),
      writer_(std::move(writer)) {}

absl::Status JournalDb::Read(Body body) {
  std::unique_ptr<Database> db = readers_.Take();
  if (db == nullptr) {
    ASSIGN_OR_RETURN(db, Connect(path_));
  }
  absl::Status status = db->Read([&] { return body(*db); });
  readers_.Return(std::move(db));
  return status;
}

absl::Status JournalDb::Write(Body body, Durability durability) {
  const absl::MutexLock lock(&mutex_);
  Database& db = *writer_;
  // What is written to a deleted file is lost with the process.
  if (db.HasMoved()) {
    return Error(Reason::kStoreMismatch,
                 fmt::format("the journal {} was deleted or replaced", Printable(path_.native())),
                 "put it back, and restart coldshard");
  }
  return db.Write(durability, [&] { return body(db); });
}

absl::Status JournalDb::Wipe() {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(writer_->Script("VACUUM"));
  return EmptyLog(*writer_);
}

}  // namespace coldshard

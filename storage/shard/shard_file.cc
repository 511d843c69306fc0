#include "storage/shard/shard_file.h"

#include <fmt/core.h>

#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "storage/search/indexes.h"

namespace coldshard {
namespace {

// Large pages waste less on chunks of a few KiB, and incremental vacuum lets the file shrink.
constexpr const char* kSchema = R"(
PRAGMA page_size = 16384;
PRAGMA cache_size = -2000; -- The default, which SQLite has counted in pages of the old size.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS layouts(
  id INTEGER PRIMARY KEY,
  layout BLOB NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS copies(
  id INTEGER PRIMARY KEY,
  session_key BLOB NOT NULL,
  generation INTEGER NOT NULL,
  layout INTEGER NOT NULL,
  state INTEGER NOT NULL,
  row_count INTEGER NOT NULL DEFAULT 0,
  stored_bytes INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER,
  hash BLOB,
  table_rows BLOB,
  leaving_by INTEGER,
  superseded_at_ms INTEGER);
CREATE INDEX IF NOT EXISTS copies_by_generation ON copies(generation);
CREATE INDEX IF NOT EXISTS spare_copies ON copies(id) WHERE state <> 2;
CREATE TABLE IF NOT EXISTS wipes(
  id INTEGER PRIMARY KEY,
  dropped INTEGER NOT NULL,
  wiped INTEGER NOT NULL);
INSERT OR IGNORE INTO wipes VALUES (1, 0, 0);
CREATE TRIGGER IF NOT EXISTS count_drops AFTER DELETE ON copies
BEGIN
  UPDATE wipes SET dropped = dropped + 1;
END;
CREATE TABLE IF NOT EXISTS chunks(
  id INTEGER PRIMARY KEY,
  copy INTEGER NOT NULL,
  first_row INTEGER NOT NULL,
  row_count INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  checksum BLOB NOT NULL,
  data BLOB NOT NULL,
  UNIQUE (copy, first_row));
)";

// The log is cut back after a very large chunk.
constexpr const char* kSettings = "PRAGMA journal_size_limit = 33554432";

}  // namespace

Ledger ShardLedger(Database& db) { return {db, "copies"}; }

ShardFile::ShardFile(std::filesystem::path path) : path_(std::move(path)) {}

absl::Status ShardFile::Create() {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(CreatePrivateFile(path_));
  RETURN_IF_ERROR(EnsureOpen(writer_));
  RETURN_IF_ERROR(ShardLedger(*writer_).Read().status());
  RETURN_IF_ERROR(writer_->Script(kSchema));
  return writer_->Script(Indexes::kSchema);
}

absl::Status ShardFile::EnsureOpen(std::unique_ptr<Database>& db) const {
  if (db != nullptr && !db->HasMoved()) {
    return absl::OkStatus();
  }
  db.reset();
  auto opened = Database::Open(path_, Database::Mode::kExisting);
  if (Is(opened.status(), Reason::kStoreMissing)) {
    return Error(Reason::kStoreMissing,
                 fmt::format("cannot open the shard {}", Printable(path_.native())),
                 "put the file back, or mount its disk; it is never recreated empty");
  }
  if (Is(opened.status(), Reason::kBadConfig)) {
    return Error(Reason::kDamaged,
                 fmt::format("the shard {} is no longer a database", Printable(path_.native())),
                 "put back a backup of the file");
  }
  ASSIGN_OR_RETURN(db, std::move(opened));
  return db->Script(kSettings);
}

absl::Status ShardFile::Read(Body body) {
  std::unique_ptr<Database> db = readers_.Take();
  RETURN_IF_ERROR(EnsureOpen(db));
  absl::Status status = db->Read([&] { return body(*db); });
  readers_.Return(std::move(db));
  return status;
}

absl::Status ShardFile::Write(Durability durability, Body body) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(EnsureOpen(writer_));
  Database& db = *writer_;
  return db.Write(durability, [&] { return body(db); });
}

absl::Status ShardFile::Exclusively(Body body) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(EnsureOpen(writer_));
  return body(*writer_);
}

}  // namespace coldshard

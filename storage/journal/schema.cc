#include "storage/journal/schema.h"

#include <fmt/core.h>

#include "base/status.h"

namespace coldshard {

// `closed` repeats what `state` says, for the indexes. The root's row in `stores` has an empty
// shard name.
//
// The columns that an index asks to be NOTNULL never are NULL. That keeps the index to statements
// that compare them: PostgreSQL, having last seen the table empty, would search it for a key.
const char* const kJournalSchema = R"(
CREATE TABLE journal(
  id TEXT PRIMARY KEY,
  last_migration INTEGER NOT NULL DEFAULT 0,
  catalog_version INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE seats(
  name TEXT PRIMARY KEY,
  has_stores INTEGER NOT NULL,
  until_ms INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE projects(
  name TEXT PRIMARY KEY,
  definition TEXT,
  frozen_reason TEXT,
  recovery TEXT,
  poisoned_streak INTEGER NOT NULL DEFAULT 0,
  last_probe_ms INTEGER NOT NULL DEFAULT 0,
  erasures INTEGER NOT NULL DEFAULT 0,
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
CREATE UNIQUE INDEX open_migration_by_session ON migrations(project, session_key) WHERE closed = 0;
CREATE INDEX migrations_by_project ON migrations(project, closed, id);
CREATE TABLE locations(
  project TEXT, session_key BLOB,
  shard TEXT NOT NULL,
  copy INTEGER NOT NULL,
  generation INTEGER,
  hash BLOB NOT NULL,
  row_count INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  stored_bytes INTEGER NOT NULL,
  archived_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, session_key)) WITHOUT ROWID;
CREATE INDEX locations_by_generation ON locations(project, generation) WHERE generation NOTNULL;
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
CREATE TABLE holds(
  project TEXT, backup TEXT,
  until_ms INTEGER NOT NULL,
  PRIMARY KEY (project, backup)) WITHOUT ROWID;
CREATE TABLE damage(
  project TEXT, generation INTEGER,
  copy INTEGER NOT NULL,
  PRIMARY KEY (project, generation)) WITHOUT ROWID;
CREATE TABLE restores(
  project TEXT, session_key BLOB,
  restored_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, session_key)) WITHOUT ROWID;
CREATE TABLE candidates(
  project TEXT, session_key BLOB,
  row_count INTEGER NOT NULL,
  finished_at_ms INTEGER,
  cycle INTEGER NOT NULL,
  position INTEGER NOT NULL,
  PRIMARY KEY (project, session_key)) WITHOUT ROWID;
CREATE INDEX candidates_by_priority ON candidates(project, row_count DESC, finished_at_ms, position)
  WHERE finished_at_ms NOTNULL;
CREATE TABLE consumers(
  project TEXT, name TEXT,
  cursor TEXT NOT NULL,
  committed_at_ms INTEGER NOT NULL,
  PRIMARY KEY (project, name)) WITHOUT ROWID;
CREATE TABLE throttles(
  project TEXT, name TEXT,
  setting TEXT NOT NULL,
  PRIMARY KEY (project, name)) WITHOUT ROWID;
CREATE TABLE actions(
  id INTEGER PRIMARY KEY,
  started_at_ms INTEGER NOT NULL,
  caller TEXT NOT NULL,
  address TEXT NOT NULL,
  method TEXT NOT NULL,
  project TEXT NOT NULL,
  request TEXT NOT NULL,
  reason TEXT NOT NULL,
  outcome TEXT,
  ended_at_ms INTEGER);
CREATE INDEX actions_by_project ON actions(project, id);
CREATE TABLE flow(
  project TEXT, hour INTEGER,
  drained_rows INTEGER NOT NULL,
  inflow_rows INTEGER NOT NULL,
  PRIMARY KEY (project, hour)) WITHOUT ROWID;
)";

absl::StatusOr<std::unique_ptr<Database>> OpenModelJournal() {
  ASSIGN_OR_RETURN(auto db, Database::Open(":memory:", Database::Mode::kCreate));
  RETURN_IF_ERROR(db->Script(kJournalSchema));
  return db;
}

absl::Status CheckJournalFormat(int64_t format, std::string_view where) {
  return format <= kJournalFormat
             ? absl::OkStatus()
             : Error(Reason::kNewerFormat,
                     fmt::format("a later release wrote {} (format {}; this one knows {})", where,
                                 format, kJournalFormat),
                     "upgrade coldshard");
}

}  // namespace coldshard

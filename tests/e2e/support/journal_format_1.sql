-- The embedded journal's tables in format 1. This never changes.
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
PRAGMA user_version = 1;

-- An application's database: 40 sessions of 50 messages, of which 30 finished long ago.
PRAGMA journal_mode = WAL;
CREATE TABLE chat_sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
CREATE TABLE chat_messages(
  id TEXT PRIMARY KEY,
  session_id TEXT NOT NULL REFERENCES chat_sessions(id) ON DELETE CASCADE,
  content TEXT);
CREATE INDEX chat_messages_by_session ON chat_messages(session_id);
INSERT INTO chat_sessions
  SELECT 's' || value, iif(value <= 30, 1600000000000 + value, NULL) FROM generate_series(1, 40);
INSERT INTO chat_messages
  SELECT id || '-' || value, id, 'message ' || value FROM chat_sessions, generate_series(1, 50);

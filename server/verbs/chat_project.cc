#include "server/verbs/chat_project.h"

#include "base/files.h"
#include "base/status.h"

namespace coldshard {
namespace {

constexpr const char* kChatSchema = R"sql(
CREATE TABLE IF NOT EXISTS chat_sessions(
  id TEXT PRIMARY KEY NOT NULL,
  title TEXT,
  started_at INTEGER NOT NULL DEFAULT (1000 * unixepoch()),
  ended_at INTEGER
);
CREATE TABLE IF NOT EXISTS chat_messages(
  id TEXT PRIMARY KEY NOT NULL DEFAULT (lower(hex(randomblob(16)))),
  session_id TEXT NOT NULL REFERENCES chat_sessions(id) ON DELETE CASCADE,
  role TEXT NOT NULL,
  content TEXT NOT NULL,
  metadata TEXT,
  created_at INTEGER NOT NULL DEFAULT (1000 * unixepoch())
);
CREATE INDEX IF NOT EXISTS chat_messages_by_session ON chat_messages(session_id);
)sql";

constexpr const char* kChatConfig = R"toml(
[[projects]]
name = "chat"
root = "chat.db"

[projects.sessions]
table = "chat_sessions"
key = ["id"]
finished_at_ms = "ended_at"

[[projects.tables]]
name = "chat_messages"
session_key = ["session_id"]
search = ["content"]
)toml";

}  // namespace

absl::StatusOr<Config> ChatConfig(const std::filesystem::path& folder) {
  return ParseConfig(kChatConfig, folder, "built-in config");
}

absl::StatusOr<std::unique_ptr<Database>> CreateChatDatabase(const std::filesystem::path& path,
                                                             AutoVacuum auto_vacuum) {
  RETURN_IF_ERROR(CreatePrivateFile(path));
  ASSIGN_OR_RETURN(auto db, Database::Open(path, Database::Mode::kExisting));
  if (auto_vacuum == AutoVacuum::kIncremental) {
    RETURN_IF_ERROR(db->Script("PRAGMA auto_vacuum = INCREMENTAL"));
  }
  RETURN_IF_ERROR(db->Script("PRAGMA journal_mode = WAL"));
  RETURN_IF_ERROR(db->Write(Durability::kPowerLoss, [&] { return db->Script(kChatSchema); }));
  return db;
}

}  // namespace coldshard

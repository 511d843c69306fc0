#include "tests/simulation/workload.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <stdexcept>

#include "server/coordinator/moves.h"

namespace coldshard::simulation {
namespace {

constexpr const char* kSchema = R"(
PRAGMA page_size = 1024;
PRAGMA journal_mode = MEMORY;
BEGIN;
CREATE TABLE sessions(id TEXT PRIMARY KEY, title TEXT, ended_at INTEGER);
CREATE TABLE messages(id TEXT PRIMARY KEY, session TEXT REFERENCES sessions ON DELETE CASCADE,
                      body TEXT, data BLOB DEFAULT (zeroblob({})));
CREATE INDEX messages_by_session ON messages(session);
CREATE TABLE parts(id TEXT PRIMARY KEY, message TEXT REFERENCES messages ON DELETE CASCADE, value);
CREATE INDEX parts_by_message ON parts(message);
)";

constexpr const char* kFullText = R"(
CREATE VIRTUAL TABLE search USING fts5(body, content = 'messages');
CREATE TRIGGER index_new AFTER INSERT ON messages BEGIN
  INSERT INTO search(rowid, body) VALUES (NEW.rowid, NEW.body);
END;
CREATE TRIGGER index_old AFTER DELETE ON messages BEGIN
  INSERT INTO search(search, rowid, body) VALUES ('delete', OLD.rowid, OLD.body);
END;
CREATE TRIGGER index_changed AFTER UPDATE OF body ON messages BEGIN
  INSERT INTO search(search, rowid, body) VALUES ('delete', OLD.rowid, OLD.body);
  INSERT INTO search(rowid, body) VALUES (NEW.rowid, NEW.body);
END;
)";

// For the harness's own statements, to which no fault happens.
void Must(const absl::Status& status) {
  if (!status.ok()) {
    throw std::runtime_error(status.ToString());
  }
}

std::unique_ptr<Database> Connect(const std::filesystem::path& file) {
  std::unique_ptr<Database> db = Database::Open(file, Database::Mode::kCreate).value();
  Must(db->Script("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF"));
  return db;
}

// False if the row is not there.
bool OverwriteBlob(Database& db, const std::string& message, const std::string& bytes) {
  const int64_t rowid = db.Sql("SELECT rowid FROM messages WHERE id = ?", message).Int().value();
  sqlite3_blob* blob = nullptr;
  return sqlite3_blob_open(db.handle(), "main", "messages", "data", rowid, 1, &blob) == SQLITE_OK &&
         (sqlite3_blob_write(blob, bytes.data(), 2, 0) | sqlite3_blob_close(blob)) == SQLITE_OK;
}

}  // namespace

Workload::Workload(World& world)
    : world_(world),
      chaos_(world.chaos()),
      meddles_(chaos_.OneIn(4)),
      expected_{world.spec().root.parent_path() / "twin.db",
                {{"sessions", "id"},
                 {"messages", meddles_ ? "id" : "session"},
                 {"parts", meddles_ ? "id" : kSessionOfPart}}},
      twin_(Connect(expected_.file)) {
  // Now and then, rows that fill the root's log fast enough for its keeper's thread to start.
  const int64_t blob_bytes = chaos_.OneIn(64) ? 256 * kKiB : 2;
  Must(twin_->Script(fmt::format(kSchema, blob_bytes) + (chaos_.OneIn(3) ? kFullText : "")));
  for (int64_t left = 2 + chaos_.Below(2); left > 0; --left) {
    Must(twin_->Sql("INSERT INTO sessions VALUES (?, '', 1)", sessions_.emplace_back(NewId('s')))
             .Run());
  }
  for (int64_t left = 6 + chaos_.Below(8); left > 0; --left) {
    const std::string message = NewId('m');
    Must(twin_
             ->Sql("INSERT INTO messages(id, session, body) VALUES (?1, ?2, 'text ' || ?1)",
                   message, AnySession())
             .Run());
    const std::string value = AnyValue();
    Must(twin_->Sql(fmt::format("INSERT INTO parts VALUES (?, ?, {})", value), NewId('p'), message)
             .Run());
  }
  Must(twin_->Script("COMMIT"));
  std::filesystem::copy_file(expected_.file, world.spec().root);
  root_ = Connect(world.spec().root);
  Must(root_->Script("PRAGMA journal_mode = WAL"));
}

std::string Workload::NewId(char kind) { return fmt::format("{}{:03}", kind, ++last_id_); }

std::string Workload::AnySession() { return chaos_.Pick(sessions_); }

std::vector<std::string> Workload::Sessions() {
  return twin_->Sql("SELECT id FROM sessions").All(FirstString).value();
}

std::vector<std::string> Workload::Unswept() {
  return root_
      ->Sql(
          "SELECT id FROM sessions WHERE ended_at NOTNULL AND id IN (SELECT session FROM messages)")
      .All(FirstString)
      .value();
}

std::string Workload::AnyId(const std::string& table) {
  const auto ids = twin_->Sql("SELECT id FROM " + table).All(FirstString).value();
  return ids.empty() ? "none" : chaos_.Pick(ids);
}

std::string Workload::AnyValue() {
  return chaos_.Pick({"NULL", "1", "1.0", "'1'", "''", "x''", "0.1 + 0.2", "-9e999",
                      "9223372036854775807", "CAST(x'ff00' AS TEXT)"});
}

void Workload::NoteErased(const std::string& session) {
  Must(twin_->Sql("DELETE FROM sessions WHERE id = ?", session).Run());
}

// Each names one row, so it is acknowledged if it changes that row.
std::string Workload::AnyWrite() {
  const std::string session = AnySession();
  const std::string message = AnyId("messages");
  const std::string part = AnyId("parts");
  const std::string value = AnyValue();
  const std::string id = NewId('n');
  std::vector<std::string> writes{
      fmt::format("INSERT INTO messages(id, session, body) VALUES ('{0}', '{1}', '{0}')", id,
                  session),
      fmt::format("INSERT INTO parts(id, message, value) VALUES ('{}', '{}', {})", id, message,
                  value),
      fmt::format("UPDATE messages SET body = 'text {}' WHERE id = '{}'", id, message),
      fmt::format("UPDATE parts SET value = {} WHERE id = '{}'", value, part),
      fmt::format("DELETE FROM messages WHERE id = '{}'", message),
      fmt::format("DELETE FROM parts WHERE id = '{}'", part),
      fmt::format("UPDATE sessions SET title = '{}' WHERE id = '{}'", id, session),
      fmt::format("UPDATE sessions SET ended_at = {} WHERE id = '{}'",
                  chaos_.Pick({"1", "1", "NULL"}), session),
  };
  if (chaos_.OneIn(6)) {
    writes.push_back(fmt::format("DELETE FROM sessions WHERE id = '{}'", session));
  }
  if (chaos_.OneIn(32)) {
    return fmt::format("INSERT INTO sessions VALUES ('{}', '', 1)", sessions_.emplace_back(id));
  }
  return chaos_.Pick(writes);
}

void Workload::Write(const std::string& sql) {
  absl::StatusOr<int64_t> changed = root_->Sql(sql).Changes();
  if (MessageOf(changed.status()).starts_with("no such table")) {
    changed = root_->Sql(sql).Changes();  // SQLite's own fault: see docs/adopting.md.
  }
  chaos_.Trace(sql);
  if (changed.value_or(0) == 0) {
    chaos_.Judge(changed.ok() ? "write to no row" : "write", changed.status());
    return;
  }
  chaos_.Count("write: OK");
  if (twin_->Sql(sql).Changes().value_or(0) != 1) {
    chaos_.Find({"the root acknowledged a write that the twin refuses: " + sql});
  }
}

// No trigger sees it.
void Workload::WriteBlob() {
  const std::string message = AnyId("messages");
  const std::string bytes = NewId('b').substr(2);
  const absl::Status status = root_->Write(Durability::kRedoable, [&] {
    return OverwriteBlob(*root_, message, bytes) ? absl::OkStatus() : absl::NotFoundError("");
  });
  if (status.ok() && OverwriteBlob(*twin_, message, bytes)) {
    chaos_.Trace(message);
    chaos_.Count("blob write: OK");
  }
}

// As SessionService does it: an archived session is restored first.
void Workload::WriteThroughApi() {
  const std::string session = AnySession();
  const std::string id = NewId('a');
  const SessionWrite write{
      .key = Key(session),
      .request_id = id,
      .mutations = {
          {Operation::kInsert, "messages", {{"id", Key(id)}, {"session", Key(session)}}}}};
  const auto attempt = [&](const Binding& binding, RootNode& root) {
    absl::StatusOr<WriteResult> result = root.writer->Write(binding, write);
    // Here, since it counts even if the reply is then lost.
    if (result.ok() && result->changed_rows == 1) {
      Must(twin_->Sql("INSERT INTO messages(id, session) VALUES (?, ?)", id, session).Run());
    }
    return result;
  };
  world_
      .Command(world_.AnyCoordinator(), "API write",
               [&](Coordinator& coordinator, Job& job) {
                 for (;;) {
                   ASSIGN_OR_RETURN(const Binding binding, coordinator.project().binding());
                   ASSIGN_OR_RETURN(
                       const WriteResult result,
                       world_.root().Run([&](RootNode& root) { return attempt(binding, root); }));
                   if (result.archived_as.empty()) {
                     return absl::OkStatus();
                   }
                   RETURN_IF_ERROR(Restore(coordinator.project(), job, result.archived_as,
                                           ConflictPolicy::kRefuse));
                 }
               })
      .IgnoreError();
}

void Workload::Meddle() {
  // The feed is documented not to see blob I/O.
  if (!world_.spec().feed.enabled && chaos_.OneIn(2)) {
    WriteBlob();
    return;
  }
  const std::string sql = chaos_.Pick({"VACUUM", "DROP TRIGGER IF EXISTS coldshard_insert_messages",
                                       "DROP TRIGGER IF EXISTS coldshard_update_messages",
                                       "DROP TRIGGER IF EXISTS coldshard_update_parts"});
  chaos_.Judge(sql.substr(0, sql.find(" IF")), root_->Script(sql));
}

void Workload::Act() {
  if (meddles_ && chaos_.OneIn(6)) {
    Meddle();
  } else if (chaos_.OneIn(12)) {
    WriteThroughApi();
  } else {
    Write(AnyWrite());
  }
}

}  // namespace coldshard::simulation

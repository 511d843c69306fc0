#include "storage/search/fts5_function.h"

#include <fmt/core.h>

namespace coldshard {

absl::StatusOr<fts5_api*> Fts5Of(Database& db) {
  // FTS5 hands out its API through a pointer bound to this statement.
  fts5_api* api = nullptr;
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(db.handle(), "SELECT fts5(?)", -1, &statement, nullptr) == SQLITE_OK) {
    sqlite3_bind_pointer(statement, 1, static_cast<void*>(&api), "fts5_api_ptr", nullptr);
    sqlite3_step(statement);
  }
  sqlite3_finalize(statement);
  if (api == nullptr) {
    return db.Failure(sqlite3_errcode(db.handle()));
  }
  return api;
}

absl::Status DefineFts5Function(Database& db, const char* name, fts5_extension_function function) {
  if (db.Compile(fmt::format("SELECT {}(1)", name)).ok()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(fts5_api* const api, Fts5Of(db));
  const int code = api->xCreateFunction(api, name, nullptr, function, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : db.Failure(code);
}

}  // namespace coldshard

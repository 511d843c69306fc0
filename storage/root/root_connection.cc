#include "storage/root/root_connection.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

#include "storage/root/full_text_plan.h"
#include "storage/root/key_set.h"
#include "storage/root/reserve.h"
#include "storage/root/root_objects.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<RootConnection>> RootConnection::Open(const ProjectSpec& spec,
                                                                     const StorageOptions& options,
                                                                     Role role) {
  // The first connection to open a root has to make its log's index, even just to read.
  auto opened = WithReserve(spec.root, [&] {
    return Database::Open(spec.root, Database::Mode::kExisting, options.busy_timeout);
  });
  if (Is(opened.status(), Reason::kStoreMissing)) {
    return Error(Reason::kBadConfig,
                 fmt::format("cannot open the root {}", Printable(spec.root.native())),
                 "check `root` in the config, and that the file and its folder are writable");
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Database> db, std::move(opened));
  if (role == Role::kApplication) {
    RETURN_IF_ERROR(db->Script("PRAGMA foreign_keys = ON"));
  } else {
    sqlite3_db_config(db->handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    // Moved rows are not secrets being erased, and zeroing them would double a purge's writes.
    RETURN_IF_ERROR(db->Script("PRAGMA foreign_keys = OFF; PRAGMA secure_delete = OFF"));
  }
  if (role == Role::kMover) {
    RETURN_IF_ERROR(
        db->Script(fmt::format("PRAGMA main.cache_size = -{}", options.cache_bytes / kKiB)));
  }
  std::shared_ptr<const RootSchema> schema;
  RETURN_IF_ERROR(db->Read([&] {
    ASSIGN_OR_RETURN(schema, ResolveSchema(*db, spec));
    return absl::OkStatus();
  }));
  std::unique_ptr<RootConnection> connection(new RootConnection(std::move(db), std::move(schema)));
  RETURN_IF_ERROR(KeySet::CreateTables(connection->db(), connection->schema()));
  if (role == Role::kMover) {
    RETURN_IF_ERROR(connection->InstallMoveTriggers());
  }
  ASSIGN_OR_RETURN(connection->page_bytes_, connection->db().Sql("PRAGMA main.page_size").Int());
  // This also turns off automatic checkpoints, which would not be guarded (see RootFile).
  sqlite3_wal_hook(
      connection->db().handle(),
      [](void* self, sqlite3* /*db*/, const char* /*schema*/, int frames) {
        static_cast<RootConnection*>(self)->wal_frames_ = frames;
        return SQLITE_OK;
      },
      connection.get());
  return connection;
}

RootConnection::RootConnection(std::unique_ptr<Database> db,
                               std::shared_ptr<const RootSchema> schema)
    : db_(std::move(db)),
      schema_(std::move(schema)),
      markers_(*db_, *schema_),
      objects_intact_(ObjectsAreIntact(*schema_)) {}

absl::StatusOr<bool> RootConnection::IsCurrent() {
  ASSIGN_OR_RETURN(const int64_t version, db_->Sql("PRAGMA main.schema_version").Int());
  return version == schema_->version && !db_->HasMoved();
}

absl::Status RootConnection::TouchHeader() {
  ASSIGN_OR_RETURN(const int64_t version, db_->Sql("PRAGMA main.user_version").Int());
  return db_->Script(fmt::format("PRAGMA main.user_version = {}", version));
}

absl::Status RootConnection::InstallMoveTriggers() {
  if (std::exchange(has_move_triggers_, true)) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(db_->Script(fmt::format("CREATE TEMP TABLE {}(name TEXT)", kSkipIndexTable)));
  for (const std::string& sql : schema_->move_triggers) {
    RETURN_IF_ERROR(db_->Script(sql));
  }
  return absl::OkStatus();
}

}  // namespace coldshard

#include "storage/sql/wal_format.h"

namespace coldshard::wal {
namespace {

constexpr int kIndexRegionBytes = 32768;

sqlite3_file* FileOf(sqlite3* connection, int which) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", which, &file);
  return file;
}

}  // namespace

sqlite3_file* DatabaseFile(sqlite3* connection) {
  return FileOf(connection, SQLITE_FCNTL_FILE_POINTER);
}

sqlite3_file* LogFile(sqlite3* connection) {
  return FileOf(connection, SQLITE_FCNTL_JOURNAL_POINTER);
}

std::optional<uint32_t> ReadIndex(sqlite3_file* database, IndexWord word) {
  // SQLite mapped this region when it opened the log, so the call only looks it up.
  volatile void* region = nullptr;
  database->pMethods->xShmMap(database, 0, kIndexRegionBytes, /*extend=*/0, &region);
  if (region == nullptr) {
    return std::nullopt;
  }
  return __atomic_load_n(static_cast<const volatile uint32_t*>(region) + static_cast<int>(word),
                         __ATOMIC_ACQUIRE);
}

}  // namespace coldshard::wal

// A shard's SQLite file: its tables, and the connections to it.
#pragma once

#include <filesystem>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "storage/ledger.h"
#include "storage/sql/database.h"
#include "storage/sql/pool.h"

namespace coldshard {

// Thread-safe. One connection makes every write and checkpoint, so neither can race the other.
class ShardFile {
 public:
  using Body = absl::FunctionRef<absl::Status(Database& db)>;

  explicit ShardFile(std::filesystem::path path);

  // The only call that makes a missing file.
  absl::Status Create();

  // Each runs `body` in a transaction. STORE_MISSING if the file is not there.
  absl::Status Read(Body body);
  absl::Status Write(Durability durability, Body body);

  // Runs `body` on the writing connection, outside any transaction.
  absl::Status Exclusively(Body body);

  const std::filesystem::path& path() const { return path_; }

 private:
  absl::Status EnsureOpen(std::unique_ptr<Database>& db) const;

  const std::filesystem::path path_;
  Pool<Database> readers_;
  absl::Mutex mutex_;
  std::unique_ptr<Database> writer_ ABSL_GUARDED_BY(mutex_);
};

Ledger ShardLedger(Database& db);

}  // namespace coldshard

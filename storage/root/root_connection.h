// A connection to a root, set up for one version of its schema.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "storage/ledger.h"
#include "storage/project_spec.h"
#include "storage/root/markers.h"
#include "storage/root/schema.h"
#include "storage/sql/database.h"
#include "storage/storage_options.h"

namespace coldshard {

inline Ledger RootLedger(Database& db) { return {db, "coldshard_sessions"}; }

// When the schema changes, the connection is replaced whole, with its TEMP objects and statements.
class RootConnection {
 public:
  enum class Role {
    kReader,
    kMover,        // Purges and restores: no foreign key acts, and only move triggers fire.
    kApplication,  // Writes for a caller: every trigger and foreign key acts.
  };

  static absl::StatusOr<std::unique_ptr<RootConnection>> Open(const ProjectSpec& spec,
                                                              const StorageOptions& options,
                                                              Role role);

  // Inside a transaction: whether schema() still describes the file at the root's path.
  absl::StatusOr<bool> IsCurrent();

  // Inside a Write: gives it a page to commit, and changes nothing.
  absl::Status TouchHeader();

  // Creates the TEMP triggers of a move. A kMover has them already.
  absl::Status InstallMoveTriggers();

  Database& db() { return *db_; }
  const RootSchema& schema() const { return *schema_; }
  const std::shared_ptr<const RootSchema>& shared_schema() const { return schema_; }
  Ledger ledger() { return RootLedger(*db_); }
  Markers& markers() { return markers_; }

  // False also for a root that has not been claimed.
  bool objects_intact() const { return objects_intact_; }

  // The size of the write-ahead log after this connection's last commit. 0 if there is no log.
  int64_t wal_bytes() const { return wal_frames_ * page_bytes_; }

 private:
  RootConnection(std::unique_ptr<Database> db, std::shared_ptr<const RootSchema> schema);

  std::unique_ptr<Database> db_;
  std::shared_ptr<const RootSchema> schema_;
  Markers markers_;
  bool objects_intact_;
  bool has_move_triggers_ = false;
  int64_t page_bytes_ = 0;
  int64_t wal_frames_ = 0;
};

}  // namespace coldshard

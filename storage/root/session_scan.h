// Reads a session's rows from the root in their one defined order: table by table, each by row key.
//
// The application's index is rarely in that order, so a table's row keys are first gathered, a page
// at a time, in a KeySet. Memory and snapshot time are bounded whatever the session's size. The
// pages come from many snapshots: it is the fence that makes them add up to one session.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/codec/row_run.h"
#include "storage/root/index_scan.h"
#include "storage/root/key_set.h"
#include "storage/root/root_file.h"

namespace coldshard {

// For one session after another. SESSION_CHANGED from any call once the schema has changed.
class SessionScan {
 public:
  static absl::StatusOr<std::unique_ptr<SessionScan>> Open(RootFile& file, Progress heartbeat);

  const RootSchema& schema() const { return *schema_; }

  // The root's count when this was opened: nothing that it reads is older than that.
  int64_t outside_writes() const { return outside_writes_; }

  // A snapshot under schema().
  absl::StatusOr<RootConnection*> Snapshot();
  // Call before anything that may wait.
  void EndSnapshot() { reader_.EndSnapshot(); }

  void Start(const SessionKey& key);

  // The next rows, all of one table: at least one, and no more once either limit is reached.
  // Nothing at the end. ROW_TOO_LARGE for a row above storage.max_row_bytes.
  absl::StatusOr<std::optional<RowRun>> Next(int64_t max_rows, int64_t max_bytes);

  // In place of Next: visits the keys by which rows of `child` would name the session's rows.
  using ParentVisitor = absl::FunctionRef<absl::Status(Tuple key)>;
  absl::Status ForEachParentKey(const MovedTable& child, ParentVisitor visit);

 private:
  struct TableScan {
    IndexScan index;
    KeySet keys;
    std::array<std::string, 2> select_rows;  // From the start, and resuming.
  };

  SessionScan(RootFile& file, Progress heartbeat);

  absl::Status GatherKeys(const MovedTable& table);
  absl::Status GatherKeys(const MovedTable& table, const Tuple& owner);
  absl::Status VisitGatheredParents(const MovedTable& child, ParentVisitor visit);
  absl::StatusOr<RowRun> ReadRows(const MovedTable& table, int64_t max_rows, int64_t max_bytes);
  absl::Status EndPage(int64_t rows);

  const StorageOptions& options_;
  const int64_t outside_writes_;
  RootFile::Reader reader_;
  Progress heartbeat_;
  std::shared_ptr<const RootSchema> schema_;
  std::vector<TableScan> tables_;
  int64_t rows_since_heartbeat_ = 0;

  SessionKey key_;
  size_t table_ = 0;
  std::optional<int64_t> rows_left_;  // In the table. Unset until its keys are gathered.
  int64_t gathered_ = 0;
  Tuple after_;
};

}  // namespace coldshard

#include "storage/root/session_scan.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "storage/root/session_sql.h"

namespace coldshard {

absl::StatusOr<std::unique_ptr<SessionScan>> SessionScan::Open(RootFile& file, Progress heartbeat) {
  std::unique_ptr<SessionScan> scan(new SessionScan(file, std::move(heartbeat)));
  ASSIGN_OR_RETURN(RootConnection* const root, scan->reader_.Snapshot());
  scan->schema_ = root->shared_schema();
  for (const MovedTable& table : scan->schema_->tables) {
    const KeySet keys(root->db(), table);
    const auto select = [&](bool resuming) {
      return fmt::format("SELECT {}, {} {}", ContentAndSideColumns(*scan->schema_, table),
                         ColumnList("t", table.row_key),
                         keys.Page(IsOwned(table), scan->schema_->key.size() + 1, resuming));
    };
    scan->tables_.push_back({IndexScan(table), keys, {select(false), select(true)}});
  }
  scan->EndSnapshot();
  return scan;
}

SessionScan::SessionScan(RootFile& file, Progress heartbeat)
    : options_(file.options()),
      outside_writes_(file.outside_writes()),
      reader_(file),
      heartbeat_(std::move(heartbeat)) {}

absl::StatusOr<RootConnection*> SessionScan::Snapshot() {
  ASSIGN_OR_RETURN(RootConnection* const root, reader_.Snapshot());
  // Another schema object means another connection, without our key sets.
  if (root->shared_schema() != schema_) {
    return Error(Reason::kSessionChanged, "the schema changed during the move");
  }
  return root;
}

absl::Status SessionScan::EndPage(int64_t rows) {
  reader_.Count(rows);
  rows_since_heartbeat_ += rows + 1;
  if (rows_since_heartbeat_ < options_.page_rows) {
    return absl::OkStatus();
  }
  rows_since_heartbeat_ = 0;
  EndSnapshot();
  return heartbeat_(0, 0);
}

void SessionScan::Start(const SessionKey& key) {
  key_ = key;
  table_ = 0;
  rows_left_.reset();
}

absl::Status SessionScan::GatherKeys(const MovedTable& table, const Tuple& owner) {
  TableScan& scan = tables_[table.position];
  Tuple cursor;
  for (int64_t rows = options_.page_rows; rows == options_.page_rows;) {
    ASSIGN_OR_RETURN(RootConnection* const root, Snapshot());
    ASSIGN_OR_RETURN(rows,
                     scan.index.NextPage(root->db(), owner, cursor, options_.page_rows,
                                         [&](std::string_view key) { return scan.keys.Add(key); }));
    gathered_ += rows;
    RETURN_IF_ERROR(EndPage(rows));
  }
  return absl::OkStatus();
}

absl::Status SessionScan::GatherKeys(const MovedTable& table) {
  RETURN_IF_ERROR(Snapshot().status());
  RETURN_IF_ERROR(tables_[table.position].keys.Clear());
  gathered_ = 0;
  // A parent table's keys have been gathered, since it comes first.
  RETURN_IF_ERROR(table.parent == nullptr ? GatherKeys(table, key_)
                                          : VisitGatheredParents(table, [&](const Tuple& parent) {
                                              return GatherKeys(table, parent);
                                            }));
  RETURN_IF_ERROR(Snapshot().status());
  return tables_[table.position].keys.Flush();
}

absl::Status SessionScan::VisitGatheredParents(const MovedTable& child, ParentVisitor visit) {
  const MovedTable& parent = *child.parent;
  const auto key_columns = static_cast<int>(child.owner.key.size());
  Tuple after;
  for (int64_t rows = options_.page_rows; rows == options_.page_rows;) {
    ASSIGN_OR_RETURN(RootConnection* const root, Snapshot());
    const Tuple start = after;
    const std::string sql = fmt::format(
        "SELECT {}, {} {}", ColumnList("t", child.owner.key), ColumnList("t", parent.row_key),
        tables_[parent.position].keys.Page("1", 1, /*resuming=*/!start.empty()));
    ASSIGN_OR_RETURN(
        std::vector<Tuple> keys,
        root->db().Sql(sql, options_.page_rows, Spread(start)).All([&](const Row& row) {
          after = row.Columns(key_columns, row.size() - key_columns);
          return row.Columns(0, key_columns);
        }));
    rows = static_cast<int64_t>(keys.size());
    RETURN_IF_ERROR(EndPage(rows));
    for (Tuple& key : keys) {
      RETURN_IF_ERROR(visit(std::move(key)));
    }
  }
  return absl::OkStatus();
}

absl::Status SessionScan::ForEachParentKey(const MovedTable& child, ParentVisitor visit) {
  std::vector<const MovedTable*> ancestors;
  for (const MovedTable* table = child.parent; table != nullptr; table = table->parent) {
    ancestors.insert(ancestors.begin(), table);
  }
  for (const MovedTable* table : ancestors) {
    RETURN_IF_ERROR(GatherKeys(*table));
  }
  return VisitGatheredParents(child, visit);
}

absl::StatusOr<RowRun> SessionScan::ReadRows(const MovedTable& table, int64_t max_rows,
                                             int64_t max_bytes) {
  ASSIGN_OR_RETURN(RootConnection* const root, Snapshot());
  // So that SQLite refuses a huge value without loading it. UTF-16 can take twice the bytes.
  sqlite3* const handle = root->db().handle();
  const int usual_limit = sqlite3_limit(handle, SQLITE_LIMIT_LENGTH,
                                        static_cast<int>(2 * options_.max_row_bytes + kMiB));
  const absl::Cleanup restore_limit = [&] {
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, usual_limit);
  };

  const TableLayout& layout = schema_->layout[table.position];
  const auto content = static_cast<int>(layout.columns.size());
  const auto side = static_cast<int>(layout.side_columns.size());
  const Tuple start = after_;
  RowRun run(table.position);
  bool too_large = false;
  const auto add_row = [&](const Row& row) {
    row.Encode(0, content, run.content_buffer());
    row.Encode(content, side, run.side_buffer());
    run.EndRow();
    too_large = std::ssize(run.content(run.size() - 1)) > options_.max_row_bytes;
    const bool more =
        !too_large && std::ssize(run) < max_rows && std::ssize(run.all_content()) < max_bytes;
    if (!more) {
      after_ = row.Columns(content + side, static_cast<int>(table.row_key.size()));
    }
    return more;
  };
  const absl::Status status = root->db()
                                  .Sql(tables_[table.position].select_rows[start.empty() ? 0 : 1],
                                       Spread(key_), max_rows, Spread(start))
                                  .While(add_row);
  if (too_large || Is(status, Reason::kRowTooLarge)) {
    return Error(Reason::kRowTooLarge,
                 fmt::format("a row of {} is larger than storage.max_row_bytes ({})",
                             Printable(table.info->name), options_.max_row_bytes),
                 "raise that limit, or leave this session in the root");
  }
  RETURN_IF_ERROR(status);
  // If the statement ran out first, the rest of the keys are of rows that have since gone.
  rows_left_ = after_ == start ? 0 : *rows_left_ - std::ssize(run);
  return run;
}

absl::StatusOr<std::optional<RowRun>> SessionScan::Next(int64_t max_rows, int64_t max_bytes) {
  for (; table_ < schema_->tables.size(); ++table_, rows_left_.reset()) {
    const MovedTable& table = schema_->tables[table_];
    if (!rows_left_) {
      RETURN_IF_ERROR(GatherKeys(table));
      rows_left_ = gathered_;
      after_ = {};
    }
    if (*rows_left_ > 0) {
      ASSIGN_OR_RETURN(RowRun run,
                       ReadRows(table, std::min(max_rows, options_.page_rows), max_bytes));
      RETURN_IF_ERROR(EndPage(std::ssize(run)));
      if (run.size() > 0) {
        return run;
      }
    }
  }
  return std::nullopt;
}

}  // namespace coldshard

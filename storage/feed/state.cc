#include "storage/feed/state.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "storage/feed/copies.h"
#include "storage/feed/plan.h"
#include "storage/feed/tables.h"

namespace coldshard {
namespace {

// A table, as consumers have been told of it.
struct KindRecord {
  std::string name;
  Tuple key;
  std::string sql;
  Tuple columns;
};

void Describe(const ColumnInfo& column, Tuple& out) {
  out.Append(Value::Text(column.name));
  out.Append(Value::Integer(Raw(column.affinity)));
}

KindRecord RecordOf(const FeedKind& kind) {
  const TableInfo& table = *kind.table->info;
  KindRecord record{.name = table.name, .sql = table.sql};
  for (const size_t position : kind.key_positions) {
    Describe(table.columns[position], record.key);
  }
  for (const ColumnInfo& column : table.columns) {
    Describe(column, record.columns);
  }
  return record;
}

// Whether rows sent under `before` are still right, once NULL is read for the columns they lack.
bool OnlyGainedNulls(const KindRecord& before, const KindRecord& now, const TableInfo& table) {
  if (!now.columns.bytes().starts_with(before.columns.bytes()) || now.columns == before.columns) {
    return false;
  }
  // ADD COLUMN splices its text in. Any other edit is a rebuild, which may have rewritten rows.
  const auto same_start = std::ranges::mismatch(before.sql, now.sql).in1;
  const auto added = table.columns.begin() + std::ssize(before.columns.values()) / 2;
  return now.sql.ends_with(std::string_view(same_start, before.sql.end())) &&
         std::all_of(added, table.columns.end(), [](const ColumnInfo& column) {
           return !column.generated && SameName(column.default_sql.value_or("NULL"), "NULL");
         });
}

// Revisions go on from the last epoch's, whose rows then do no harm until they are deleted.
absl::StatusOr<FeedState> StartEpoch(Database& db) {
  ASSIGN_OR_RETURN(const bool has_had_one, db.Sql("SELECT 1 FROM coldshard_feed").Exists());
  if (!has_had_one) {
    RETURN_IF_ERROR(ClearFeedTables(db));
    RETURN_IF_ERROR(db.Script("INSERT INTO coldshard_feed VALUES ('', 0, 0, 0, 0, 0, 0, 0, NULL)"));
  }
  ASSIGN_OR_RETURN(const int64_t head, db.Sql("SELECT head FROM coldshard_feed").Int());
  const FeedState state{.epoch = RandomId(), .head = head, .floor = head};
  RETURN_IF_ERROR(db.Script(R"(DELETE FROM coldshard_feed_log; DELETE FROM coldshard_feed_kinds;
                               DELETE FROM coldshard_feed_runs)"));
  RETURN_IF_ERROR(
      db.Sql("UPDATE coldshard_feed SET epoch = ?, floor = head, pruned = 0", state.epoch).Run());
  RETURN_IF_ERROR(db.Sql("INSERT INTO coldshard_feed_runs VALUES (?, ?)", head, state.epoch).Run());
  RETURN_IF_ERROR(FeedCopies(db).DoubtAll(Doubt::kEverything));
  return state;
}

absl::Status ReconcileKind(Database& db, const FeedKind& kind, const KindRecord* before,
                           int64_t head) {
  const KindRecord now = RecordOf(kind);
  if (before == nullptr) {
    // Its id is not one that keys of an earlier epoch still have.
    return db
        .Sql(R"(INSERT INTO coldshard_feed_kinds VALUES (
                  1 + max(coalesce((SELECT max(id) FROM coldshard_feed_kinds), 0),
                          coalesce((SELECT max(kind) FROM coldshard_feed_keys), 0)),
                  ?, ?, ?, ?, x'', ?, NULL))",
             now.name, now.key, now.sql, now.columns, head)
        .Run();
  }
  if (before->sql == now.sql) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(db.Sql("UPDATE coldshard_feed_kinds SET sql = ?, columns = ? WHERE name = ?",
                         now.sql, now.columns, now.name)
                      .Run());
  if (OnlyGainedNulls(*before, now, *kind.table->info)) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(db.Sql(R"(UPDATE coldshard_feed_kinds
                            SET stamp_after = x'', stamp_through = ?, verify_after = x''
                            WHERE name = ?)",
                         head, now.name)
                      .Run());
  // Archived rows are read under today's columns, so they change with them.
  const bool is_anchor = kind.table->spec == nullptr;
  return is_anchor || before->columns == now.columns ? absl::OkStatus()
                                                     : FeedCopies(db).DoubtAll(Doubt::kRows);
}

}  // namespace

absl::StatusOr<std::optional<FeedState>> ReadFeedState(RootConnection& root) {
  if (root.schema().feed == nullptr || !HasFeedTables(root.schema())) {
    return std::nullopt;
  }
  return root.db()
      .Sql(fmt::format(
          "SELECT epoch, head, pruned, schema_version, {} FROM coldshard_feed WHERE epoch <> ''",
          FeedTablesAreIntact(root.schema()) ? "floor" : "0"))
      .First([](const Row& row) {
        return FeedState{row.String(0), row.Int(1), row.Int(2), row.Int(3), row.Int(4)};
      });
}

bool IsCurrent(const std::optional<FeedState>& state, const RootConnection& root) {
  return state && state->schema_version == root.schema().version && root.objects_intact();
}

absl::StatusOr<FeedState> ReconcileFeed(RootConnection& root) {
  ASSIGN_OR_RETURN(std::optional<FeedState> state, ReadFeedState(root));
  if (state && IsCurrent(state, root)) {
    return *std::move(state);
  }
  Database& db = root.db();
  const FeedPlan& plan = *root.schema().feed;
  ASSIGN_OR_RETURN(
      std::vector<KindRecord> known,
      db.Sql("SELECT name, key, sql, columns FROM coldshard_feed_kinds").All([](const Row& row) {
        return KindRecord{row.String(0), Tuple(row.String(1)), row.String(2), Tuple(row.String(3))};
      }));
  const auto keeps_its_key = [&](const KindRecord& record) {
    const FeedKind* kind = plan.Find(record.name);
    return kind != nullptr && RecordOf(*kind).key == record.key;
  };
  if (!state || !std::ranges::all_of(known, keeps_its_key)) {
    ASSIGN_OR_RETURN(state, StartEpoch(db));
    known.clear();
  }
  for (const FeedKind& kind : plan.kinds) {
    RETURN_IF_ERROR(ReconcileKind(db, kind, FindNamed(known, kind.name()), state->head));
  }
  // Whether a session counts as deleted depends on the schema, and on fences having been there.
  RETURN_IF_ERROR(FeedCopies(db).DoubtAll(Doubt::kDeletion));
  state->schema_version = root.schema().version;
  RETURN_IF_ERROR(
      db.Sql("UPDATE coldshard_feed SET schema_version = ?", state->schema_version).Run());
  return *std::move(state);
}

absl::Status EndEpoch(Database& db) { return db.Sql("UPDATE coldshard_feed SET epoch = ''").Run(); }

absl::StatusOr<std::vector<int64_t>> ReadKindIds(RootConnection& root) {
  std::vector<int64_t> ids;
  for (const FeedKind& kind : root.schema().feed->kinds) {
    ASSIGN_OR_RETURN(
        ids.emplace_back(),
        root.db().Sql("SELECT id FROM coldshard_feed_kinds WHERE name = ?", kind.name()).Int());
  }
  return ids;
}

absl::StatusOr<std::string> FindRun(Database& db, int64_t revision) {
  ASSIGN_OR_RETURN(std::optional<std::string> run,
                   db.Sql(R"(SELECT id FROM coldshard_feed_runs WHERE first_revision <= ?
                             ORDER BY first_revision DESC LIMIT 1)",
                          revision)
                       .First(FirstString));
  return std::move(run).value_or("");
}

absl::Status AdvanceHead(Database& db, int64_t from, int64_t to) {
  // A TEMP table rolls back with the transaction, but no backup has it.
  RETURN_IF_ERROR(db.Sql("CREATE TEMP TABLE IF NOT EXISTS coldshard_own_run(id, head)").Run());
  ASSIGN_OR_RETURN(std::string run, FindRun(db, from));
  ASSIGN_OR_RETURN(
      const bool unbroken,
      db.Sql("SELECT 1 FROM temp.coldshard_own_run WHERE id = ? AND head = ?", run, from).Exists());
  if (!unbroken) {
    run = RandomId();
    RETURN_IF_ERROR(db.Sql("INSERT INTO coldshard_feed_runs VALUES (?, ?)", from + 1, run).Run());
  }
  RETURN_IF_ERROR(
      db.Sql("REPLACE INTO temp.coldshard_own_run(rowid, id, head) VALUES (1, ?, ?)", run, to)
          .Run());
  return db.Sql("UPDATE coldshard_feed SET head = ?", to).Run();
}

}  // namespace coldshard

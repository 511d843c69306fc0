#include "storage/root/checkup.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

std::string CreateIndex(const Link& link) {
  const std::string columns = JoinIndexed(link.columns.size(), ", ", [&](size_t i) {
    const std::string& collation = link.key[i].collation;
    return Quote(link.columns[i].name) +
           (SameName(collation, link.columns[i].collation) ? "" : " COLLATE " + collation);
  });
  const std::string name = link.table->name + "_by_" +
                           Join(link.columns, "_", [](const auto& each) { return each.name; });
  return fmt::format("CREATE INDEX {} ON {}({});", Quote(name), Quote(link.table->name), columns);
}

absl::StatusOr<bool> IsTooLargeToScan(Database& db, const std::string& table,
                                      const StorageOptions& options) {
  return db
      .Sql(fmt::format("SELECT 1 FROM {} LIMIT 1 OFFSET ?", InMain(table)),
           options.max_unindexed_rows)
      .Exists();
}

absl::Status CheckIndex(Database& db, const Link& link, const StorageOptions& options,
                        std::vector<Finding>& findings) {
  if (link.indexed) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool large, IsTooLargeToScan(db, link.table->name, options));
  findings.push_back(
      {large,
       Printable(fmt::format("{} has no index on ({}), so each session's move would scan all of it",
                             link.table->name,
                             Join(link.columns, ", ", [](const auto& each) { return each.name; }))),
       Printable(CreateIndex(link))});
  return absl::OkStatus();
}

// A move fails if a trigger that it fires, or an index or constraint, needs a function or a
// collation that only the application has. Compiling its statements finds that out.
absl::Status CheckCompiles(RootConnection& root, const MovedTable& table,
                           std::vector<Finding>& findings) {
  const std::string name = InMain(table.info->name);
  absl::Status status = root.InstallMoveTriggers();
  for (const std::string& sql :
       {fmt::format("DELETE FROM {} WHERE 1", name),
        fmt::format("INSERT INTO {} DEFAULT VALUES", name), "SELECT t.* " + FromSession(table)}) {
    status.Update(root.db().Compile(sql));
  }
  if (!Is(status, Reason::kInternal)) {
    return status;
  }
  findings.push_back(
      {true,
       fmt::format("coldshard cannot write to {}: {}", Printable(table.info->name),
                   MessageOf(status)),
       "use only SQLite's built-in functions and collations in its definition, its indexes and "
       "its full-text triggers"});
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Finding>> Inspect(RootConnection& root, const StorageOptions& options) {
  const RootSchema& schema = root.schema();
  std::vector<Finding> findings = schema.findings;
  for (const MovedTable& table : schema.tables) {
    RETURN_IF_ERROR(CheckIndex(root.db(), table.owner, options, findings));
    RETURN_IF_ERROR(CheckCompiles(root, table, findings));
  }
  for (const Reference& reference : schema.references) {
    RETURN_IF_ERROR(CheckIndex(root.db(), reference.link, options, findings));
  }
  for (const auto& [trigger, index] : schema.scanning_triggers) {
    ASSIGN_OR_RETURN(const bool large, IsTooLargeToScan(root.db(), index, options));
    findings.push_back(
        {large,
         Printable(fmt::format("trigger {} scans all of {} for each row that is deleted", trigger,
                               index)),
         Printable(fmt::format("give the rows of {} their table's rowid, and delete them by it",
                               index))});
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::blocker);
  return findings;
}

absl::Status AddAdvice(RootConnection& root, std::vector<Finding>& findings) {
  const RootSchema& schema = root.schema();
  for (const Reference& reference : schema.references) {
    if (reference.from == nullptr) {
      const std::string from = Printable(reference.link.table->name);
      findings.push_back(
          {false,
           fmt::format("{} does not move but has a foreign key into {}: the sessions that it "
                       "refers to stay in the root",
                       from, Printable(reference.to->info->name)),
           fmt::format("if its rows belong to those sessions, add {} to the config", from)});
    }
  }
  for (const MovedTable& table : schema.tables) {
    for (const ForeignKeyInfo& key : table.info->foreign_keys) {
      const bool to_anchor = schema.anchor != nullptr && SameName(key.parent, schema.anchor->name);
      if (key.on_delete == "CASCADE" && schema.FindTable(key.parent) == nullptr &&
          !(to_anchor && schema.AnchorCascades())) {
        findings.push_back(
            {false,
             Printable(fmt::format("deleting a row of {} does not cascade to archived rows of {}",
                                   key.parent, table.info->name)),
             "delete or restore the sessions concerned first; otherwise their restore is refused "
             "until `--on-conflict` says what to do"});
      }
    }
  }
  // As milliseconds this range is early in the 1970s; as seconds it is the present.
  const absl::StatusOr<bool> like_seconds =
      (root.db()
           .Sql(fmt::format("SELECT 1 FROM (SELECT * FROM ({}) LIMIT 1000) "
                            "WHERE coldshard_finished_at_ms BETWEEN 1e9 AND 4e9",
                            schema.sessions_sql))
           .Exists());
  if (like_seconds.value_or(false)) {  // A session on which it fails is reported by the survey.
    findings.push_back({false,
                        "finished_at_ms looks like seconds, so sessions would get no grace period",
                        "multiply it by 1000"});
  }
  return absl::OkStatus();
}

// From the first rows of each table, since measuring a table reads all of it.
absl::StatusOr<int64_t> EstimateRowBytes(RootConnection& root) {
  constexpr int kSampleRows = 20'000;
  constexpr int kCellBytes = 12;  // A record's header, its rowid and its pointer in the page.
  double bytes = 0;
  double rows = 0;
  for (const MovedTable& table : root.schema().tables) {
    const auto size = [](const auto& column) {
      return column.name.empty() ? "8"
                                 : fmt::format(
                                       "CASE typeof({0}) WHEN 'null' THEN 1 WHEN 'integer' "
                                       "THEN 5 WHEN 'real' THEN 9 ELSE 2 + length(CAST({0} "
                                       "AS BLOB)) END",
                                       Qualified("t", column.name));
    };
    std::string row_bytes =
        fmt::format("{} + {}", kCellBytes, Join(table.info->columns, " + ", size));
    for (const IndexInfo& index : table.info->indexes) {
      if (!index.primary || !table.info->without_rowid) {
        row_bytes += fmt::format(" + {} + {}", kCellBytes, Join(index.columns, " + ", size));
      }
    }
    // A parent's key stays behind, in a link table and in its index.
    for (const MovedTable* child : table.children) {
      row_bytes += fmt::format(" - 2 * ({} + {})", kCellBytes, Join(child->owner.key, " + ", size));
    }
    const std::string name = InMain(table.info->name);
    ASSIGN_OR_RETURN(const int64_t count, root.db().Sql("SELECT count(*) FROM " + name).Int());
    ASSIGN_OR_RETURN(const int64_t mean,
                     root.db()
                         .Sql(fmt::format("SELECT avg(n) FROM (SELECT {} AS n FROM {} t LIMIT {})",
                                          row_bytes, name, kSampleRows))
                         .Int());
    rows += static_cast<double>(count);
    bytes += static_cast<double>(count) * static_cast<double>(mean);
  }
  return rows == 0 ? 0 : std::max<int64_t>(0, static_cast<int64_t>(bytes / rows));
}

}  // namespace

absl::Status RequireSafeSchema(RootConnection& root, const StorageOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<Finding> findings, Inspect(root, options));
  if (!findings.empty() && findings[0].blocker) {
    return Error(Reason::kUnsafeSchema, findings[0].message, findings[0].remedy);
  }
  return absl::OkStatus();
}

absl::StatusOr<Checkup> CheckRoot(RootConnection& root, const StorageOptions& options) {
  Checkup checkup;
  ASSIGN_OR_RETURN(checkup.findings, Inspect(root, options));
  RETURN_IF_ERROR(AddAdvice(root, checkup.findings));
  if (checkup.findings.empty() || !checkup.findings[0].blocker) {
    ASSIGN_OR_RETURN(checkup.bytes_per_row, EstimateRowBytes(root));
  }
  return checkup;
}

}  // namespace coldshard

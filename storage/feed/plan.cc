#include "storage/feed/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "storage/feed/capture.h"
#include "storage/root/session_sql.h"
#include "storage/root/trigger_text.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// A bare rowid will not do: VACUUM, a rebuild or a restore may change it.
std::vector<IndexColumn> StableKeyOf(const TableInfo& table) {
  if (!table.primary_key.empty()) {
    return PrimaryKeyOf(table);
  }
  const auto required = [&](const IndexColumn& each) {
    const ColumnInfo* column = table.FindColumn(each.name);
    return column != nullptr && column->not_null;
  };
  const IndexInfo* chosen = nullptr;
  for (const IndexInfo& index : table.indexes) {
    if (index.unique && !index.partial && std::ranges::all_of(index.columns, required) &&
        (chosen == nullptr || index.name < chosen->name)) {
      chosen = &index;
    }
  }
  return chosen == nullptr ? std::vector<IndexColumn>() : chosen->columns;
}

absl::Status AddKind(const MovedTable& table, FeedPlan& plan) {
  const TableInfo& info = *table.info;
  FeedKind kind{.position = plan.kinds.size(), .table = &table, .key = StableKeyOf(info)};
  if (kind.key.empty()) {
    return Error(Reason::kBadConfig,
                 fmt::format("table {} has no stable key, so the change feed cannot name its rows",
                             Printable(info.name)),
                 "give it a primary key or a unique index on NOT NULL columns, or turn off "
                 "[projects.feed]");
  }
  kind.key_positions = PositionsOf(info, kind.key);
  const auto select = [&](const std::string& columns, const std::vector<IndexColumn>& by) {
    return fmt::format("SELECT {} FROM {} t WHERE {}", columns, InMain(info.name),
                       JoinIndexed(by.size(), " AND ", [&](size_t i) {
                         return fmt::format("{} IS ?{} COLLATE {}", Qualified("t", by[i].name),
                                            i + 1, Quote(by[i].collation));
                       }));
  };
  kind.select_key = select(ColumnList("t", kind.key) + ", " + kind.RowidSql(), kind.key);
  kind.select_by_key = select(ColumnList("t", info.columns), kind.key);
  if (!info.without_rowid) {
    kind.select_by_rowid = select(ColumnList("t", info.columns), table.row_key);
  }
  plan.kinds.push_back(std::move(kind));
  return absl::OkStatus();
}

// A move runs with the capture triggers off.
absl::Status RefuseUnseenWrites(const ProjectSpec& spec, const RootSchema& schema,
                                const FeedPlan& plan) {
  for (const SchemaObject& trigger : schema.catalog.triggers) {
    if (!HasName(spec.fire_triggers, trigger.name)) {
      continue;
    }
    for (const TriggerText::Statement& statement : ParseTrigger(trigger.sql).statements) {
      if (plan.Find(statement.target) != nullptr) {
        return Error(Reason::kBadConfig,
                     fmt::format("trigger {} would write to {} during a move, where the change "
                                 "feed cannot see it",
                                 Printable(trigger.name), Printable(statement.target)),
                     "take it out of `fire_triggers`, or turn off [projects.feed]");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string FeedKind::RowidSql() const {
  return table->info->without_rowid ? "NULL" : ColumnList("t", table->row_key);
}

const FeedKind* FeedPlan::Find(std::string_view table) const {
  const auto found = std::ranges::find_if(
      kinds, [&](const FeedKind& kind) { return SameName(kind.name(), table); });
  return found == kinds.end() ? nullptr : &*found;
}

size_t FeedPlan::widest_key() const {
  size_t widest = 0;
  for (const FeedKind& kind : kinds) {
    widest = std::max(widest, kind.key.size());
  }
  return widest;
}

absl::StatusOr<std::shared_ptr<const FeedPlan>> PlanFeed(Database& db, const ProjectSpec& spec,
                                                         const RootSchema& schema) {
  if (!spec.feed.enabled) {
    return nullptr;
  }
  auto plan = std::make_shared<FeedPlan>();
  if (schema.anchor_table != nullptr) {
    RETURN_IF_ERROR(AddKind(*schema.anchor_table, *plan));
  }
  for (const MovedTable& table : schema.tables) {
    RETURN_IF_ERROR(AddKind(table, *plan));
  }
  RETURN_IF_ERROR(RefuseUnseenWrites(spec, schema, *plan));
  ASSIGN_OR_RETURN(plan->triggers, WriteCaptureTriggers(db, schema, plan->kinds));
  return plan;
}

}  // namespace coldshard

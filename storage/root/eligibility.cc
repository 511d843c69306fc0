#include "storage/root/eligibility.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {

Eligibility::Eligibility(const RootSchema& schema)
    : select_finished_(fmt::format("SELECT s.coldshard_finished_at_ms FROM ({}) s WHERE {}",
                                   schema.sessions_sql, EqualsParameters("s", schema.key))) {
  if (schema.anchor != nullptr) {
    select_anchor_ = fmt::format("SELECT * FROM {} a WHERE {}", InMain(schema.anchor->name),
                                 EqualsParameters("a", schema.key));
  }
  for (const MovedTable& table : schema.tables) {
    const std::string name = Printable(table.info->name);
    if (table.generates_ids() && !table.info->autoincrement) {
      id_tests_.push_back(
          {fmt::format("SELECT 1 FROM {0} t WHERE {1} = (SELECT max({2}) FROM {0} m) AND {3}",
                       InMain(table.info->name), ColumnList("t", table.row_key),
                       ColumnList("m", table.row_key), IsOwned(table)),
           Error(Reason::kHoldsHighestId,
                 fmt::format("it holds the highest id in {}, which SQLite would hand out again",
                             name),
                 "nothing: it can move once a newer row has been added")});
    }
  }
  for (const Reference& reference : schema.references) {
    const std::string from = Printable(reference.link.table->name);
    const absl::Status refusal = Error(
        Reason::kSessionReferenced,
        fmt::format("a foreign key from {} to {} ties it to rows outside it", from,
                    Printable(reference.to->info->name)),
        reference.from == nullptr
            ? fmt::format("if the rows of {} belong to it, add that table to the config", from)
            : "");
    reference_tests_.push_back({fmt::format("SELECT 1 {} AND {}", FromSession(*reference.to),
                                            IsReferencedFromOutside(reference)),
                                refusal});
    if (reference.from != nullptr) {
      reference_tests_.push_back({fmt::format("SELECT 1 {} AND {}", FromSession(*reference.from),
                                              RefersOutside(reference)),
                                  refusal});
    }
  }
}

absl::StatusOr<int64_t> FinishTime(const Value& finished_at_ms) {
  constexpr double kLargest = 9e18;
  switch (finished_at_ms.type) {
    case Type::kInteger:
      return finished_at_ms.integer;
    case Type::kReal:
      return static_cast<int64_t>(std::clamp(finished_at_ms.real(), -kLargest, kLargest));
    case Type::kNull:
      return Error(Reason::kNotFinished, "it has not finished: finished_at_ms is NULL",
                   "wait until it has, or use `coldshard archive --force`");
    default:
      return Error(Reason::kNotFinished, "its finished_at_ms is not a number",
                   "make finished_at_ms milliseconds, such as 1000 * unixepoch(ended_at)");
  }
}

absl::Status NoSuchSession(const SessionKey& key) {
  return Error(Reason::kSessionNotFound, fmt::format("there is no session {}", key.ToString()),
               "`coldshard sessions` lists them");
}

absl::Status Eligibility::CheckFinished(Database& db, const SessionKey& key,
                                        std::optional<int64_t> finished_by_ms) const {
  auto selected = db.Sql(select_finished_, Spread(key)).All(WholeRow);
  if (Is(selected.status(), Reason::kInternal)) {
    return Error(Reason::kNotFinished,
                 "finished_at_ms fails on it: " + MessageOf(selected.status()),
                 "mend its anchor row, or make finished_at_ms allow for such a row");
  }
  ASSIGN_OR_RETURN(const std::vector<Tuple> rows, std::move(selected));
  if (rows.empty()) {
    return NoSuchSession(key);
  }
  if (!finished_by_ms) {
    return absl::OkStatus();
  }
  // A query should give one row for a session. If it gives more, all must agree.
  for (const Tuple& row : rows) {
    ASSIGN_OR_RETURN(const int64_t finished_at_ms, FinishTime(row.values()[0]));
    if (finished_at_ms > *finished_by_ms) {
      return Error(Reason::kNotFinished, "it is still in its grace period");
    }
  }
  return absl::OkStatus();
}

absl::Status Eligibility::Pass(Database& db, const SessionKey& key,
                               const std::vector<Test>& tests) {
  for (const Test& test : tests) {
    ASSIGN_OR_RETURN(const bool blocked, db.Sql(test.sql, Spread(key)).Exists());
    if (blocked) {
      return test.refusal;
    }
  }
  return absl::OkStatus();
}

absl::Status Eligibility::CheckIds(Database& db, const SessionKey& key) const {
  return Pass(db, key, id_tests_);
}

absl::Status Eligibility::CheckReferences(Database& db, const SessionKey& key) const {
  return Pass(db, key, reference_tests_);
}

absl::StatusOr<Tuple> Eligibility::ReadAnchor(Database& db, const SessionKey& key) const {
  if (select_anchor_.empty()) {
    return Tuple();
  }
  ASSIGN_OR_RETURN(std::optional<Tuple> row, db.Sql(select_anchor_, Spread(key)).First(WholeRow));
  return std::move(row).value_or(Tuple());
}

}  // namespace coldshard

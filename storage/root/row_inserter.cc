#include "storage/root/row_inserter.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "storage/root/outward_keys.h"
#include "storage/root/session_sql.h"
#include "storage/root/trigger_text.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr std::string_view kClashRemedy =
    "restore with --on-conflict renumber (new integer ids), or with --on-conflict keep-root "
    "(leaves the archived row out: export the session first)";

// Whether `refusal`, SQLite's report of a duplicate key, is about `table` and not about one that a
// trigger writes to.
bool IsClashIn(const TableInfo& table, std::string_view refusal) {
  const auto names = [&](const std::string& what) {
    return refusal.starts_with("UNIQUE constraint failed: " + Printable(what));
  };
  return names(table.name + '.') || std::ranges::any_of(table.indexes, [&](const IndexInfo& index) {
           return names("index " + Literal(index.name));
         });
}

}  // namespace

RowInserter::RowInserter(Database& db, Target target, const RootSchema& schema,
                         const MovedTable& table, const TableLayout& sealed)
    : db_(db),
      schema_(schema),
      table_(table),
      sealed_(sealed),
      projection_(sealed, table),
      hidden_rowid_(!table.info->without_rowid && !table.info->has_integer_key),
      primary_key_(PositionsOf(*table.info, PrimaryKeyOf(*table.info))),
      owner_columns_(PositionsOf(*table.info, table.owner.columns)) {
  const TableInfo& info = *table.info;
  std::vector<std::string> names;
  for (const size_t column : projection_.inserted_columns()) {
    names.push_back(info.columns[column].name);
  }
  if (hidden_rowid_) {
    names.push_back(table.row_key[0].name);
  }
  // OR ABORT overrides any ON CONFLICT REPLACE in the table's definition. It would override the
  // conflict clauses in triggers too, so it is used only where it is needed.
  insert_ = fmt::format("INSERT {} INTO {}({}) VALUES ({})",
                        Mentions(info.sql, "CONFLICT") ? "OR ABORT" : "", InMain(info.name),
                        Join(names, ", ", Quote), Parameters(1, names.size()));
  const auto select = [&](const std::vector<IndexColumn>& key) {
    return fmt::format("SELECT {} FROM {} t WHERE {}", ColumnList("t", info.columns),
                       InMain(info.name), EqualsParameters("t", key));
  };
  by_row_key_ = select(table.row_key);
  if (!primary_key_.empty()) {
    by_primary_key_ = select(PrimaryKeyOf(info));
    // Only SQLite knows what a column whose type has changed would make of the archived value.
    for (const size_t i : projection_.inserted_columns()) {
      if (!projection_.keeps_value(i)) {
        by_primary_key_ +=
            fmt::format(" AND {} IS ?{} COLLATE BINARY", Qualified("t", info.columns[i].name),
                        primary_key_.size() + i + 1);
      }
    }
  }
  // A copy from before such keys were noted, or declared, cannot say which of its rows dangled
  // already. They all come back as they were.
  const bool noted = std::ranges::any_of(sealed.side_columns, [](const std::string& name) {
    return name.starts_with(kDanglingSidePrefix);
  });
  for (const OutwardKey& key : table.outward_keys) {
    const auto side = std::ranges::find(sealed.side_columns, key.side_column);
    if (target == Target::kRoot && (noted || key.side_column.empty())) {
      outward_.push_back({&key, PositionsOf(info, key.link.columns),
                          static_cast<size_t>(side - sealed.side_columns.begin()),
                          SelectNamed(key)});
    }
  }
}

absl::StatusOr<RowInserter::Fate> RowInserter::Insert(std::string_view content,
                                                      std::string_view side, ConflictPolicy policy,
                                                      Marker& marker) {
  const std::vector<Value> sealed = DecodeTuple(content);
  RETURN_IF_ERROR(projection_.CheckNothingIsDropped(sealed));
  row_.resize(table_.info->columns.size());
  for (size_t i = 0; i < row_.size(); ++i) {
    const std::optional<size_t> source = projection_.source(i);
    row_[i] = source ? sealed[*source] : Value{};
  }
  if (table_.parent != nullptr) {
    RETURN_IF_ERROR(FollowRenumberedParent(marker));
    ASSIGN_OR_RETURN(const bool has_own_parent, HasOwnParent(marker));
    if (!has_own_parent && policy == ConflictPolicy::kKeepRoot) {
      return Fate::kLeftOut;
    }
    if (!has_own_parent) {
      return Conflict("its parent row is gone, or now belongs to another session", kClashRemedy);
    }
  }
  ASSIGN_OR_RETURN(const Fate followed, FollowOutwardKeys(side, policy));
  if (followed == Fate::kLeftOut) {
    return followed;
  }
  ByteReader sides(side);
  const int64_t rowid = sealed_.has_rowid() ? ReadValue(sides).integer : 0;
  const bool keeps_order = marker.last_rowid == 0 || rowid > marker.last_rowid;
  ASSIGN_OR_RETURN(const Fate fate,
                   Place(sealed_.has_rowid() && keeps_order ? std::optional(rowid) : std::nullopt,
                         policy, marker));
  if (fate != Fate::kInserted) {
    return fate;
  }
  std::vector<Value> key = Pick(row_, primary_key_);
  if (!table_.info->without_rowid) {
    marker.last_rowid = sqlite3_last_insert_rowid(db_.handle());
    has_renumbered_ |= marker.last_rowid != rowid;
    key = {Value::Integer(marker.last_rowid)};
  }
  row_key_ = Tuple(key).bytes();
  ASSIGN_OR_RETURN(const bool stored, IsStored(by_row_key_, key));
  if (!stored) {
    return Error(Reason::kSchemaMismatch,
                 fmt::format("{} did not store a row as it was archived", Printable(sealed_.name)),
                 "look for a change to its key, or a trigger in `fire_triggers` that alters rows");
  }
  return followed;
}

absl::StatusOr<RowInserter::Fate> RowInserter::FollowOutwardKeys(std::string_view side,
                                                                 ConflictPolicy policy) {
  Fate fate = Fate::kInserted;
  for (const Outward& outward : outward_) {
    const std::vector<Value> named = Pick(row_, outward.columns);
    if (policy == ConflictPolicy::kKeepDangling || std::ranges::any_of(named, &Value::is_null)) {
      continue;
    }
    ASSIGN_OR_RETURN(const bool is_there, db_.Sql(outward.select_named, named).Exists());
    const std::vector<Value> flags = DecodeTuple(is_there ? "" : side);
    // One that dangled when it left comes back as it was.
    if (is_there ||
        (outward.side_column < flags.size() && flags[outward.side_column].integer != 0)) {
      continue;
    }
    if (policy != ConflictPolicy::kKeepRoot) {
      return Conflict(fmt::format("it names row {} of {}, which has been deleted",
                                  Tuple(named).ToString(), Printable(outward.key->parent->name)),
                      "put that row back; or restore with --on-conflict keep-root (follows the "
                      "delete: export the session first), or with --on-conflict keep-dangling");
    }
    if (!outward.key->sets_null) {
      return Fate::kLeftOut;
    }
    for (const size_t column : outward.columns) {
      row_[column] = Value{};
    }
    fate = Fate::kAltered;
  }
  return fate;
}

// `rowid` is unset if the row needs a new one to stay after those before it.
absl::StatusOr<RowInserter::Fate> RowInserter::Place(std::optional<int64_t> rowid,
                                                     ConflictPolicy policy, Marker& marker) {
  // Following a new id is done for moved children alone, so nothing else may refer to the row.
  const bool may_renumber =
      policy == ConflictPolicy::kRenumber && !hidden_rowid_ && table_.generates_ids() &&
      std::ranges::find(schema_.references, &table_, &Reference::to) == schema_.references.end();
  bool inserted = false;
  if (rowid || !may_renumber) {
    ASSIGN_OR_RETURN(inserted, TryInsert(rowid));
  }
  if (!inserted && !by_primary_key_.empty()) {
    std::vector<Value> key_and_row = Pick(row_, primary_key_);
    key_and_row.insert(key_and_row.end(), row_.begin(), row_.end());
    ASSIGN_OR_RETURN(const bool same, IsStored(by_primary_key_, key_and_row));
    if (same) {
      return Fate::kAlreadyThere;
    }
  }
  if (!inserted && may_renumber) {
    RETURN_IF_ERROR(Renumber(marker));
  }
  if (!inserted && (may_renumber || (hidden_rowid_ && rowid))) {
    ASSIGN_OR_RETURN(inserted, TryInsert(std::nullopt));
  }
  if (inserted) {
    return Fate::kInserted;
  }
  if (policy == ConflictPolicy::kKeepRoot) {
    return Fate::kLeftOut;
  }
  return Conflict(fmt::format("a newer row has taken its key ({})", clash_), kClashRemedy);
}

absl::StatusOr<bool> RowInserter::TryInsert(std::optional<int64_t> rowid) {
  const absl::Status status =
      db_.Sql(insert_, Pick(row_, projection_.inserted_columns()), rowid).Run();
  if (Is(status, Reason::kAlreadyExists)) {
    clash_ = MessageOf(status);
    if (IsClashIn(*table_.info, clash_)) {
      return false;
    }
    return Error(
        Reason::kSchemaMismatch,
        fmt::format("a trigger on {} refuses an archived row: {}", Printable(sealed_.name), clash_),
        "remove the row that is in its way, or take it out of `fire_triggers`");
  }
  RETURN_IF_ERROR(projection_.Explain(status));
  return true;
}

absl::StatusOr<bool> RowInserter::IsStored(const std::string& select,
                                           const std::vector<Value>& key) {
  ASSIGN_OR_RETURN(
      const std::optional<bool> same, db_.Sql(select, key).First([&](const Row& stored) {
        return std::ranges::all_of(projection_.inserted_columns(), [&](size_t i) {
          const Value value = stored[static_cast<int>(i)];
          // A column whose type has changed converts a value, as the application's own rebuild did.
          return value == row_[i] || (!projection_.keeps_value(i) && value.type != row_[i].type &&
                                      value.is_null() == row_[i].is_null());
        });
      }));
  return same.value_or(false);
}

absl::Status RowInserter::Renumber(const Marker& marker) {
  const std::string& name = table_.info->name;
  Value& id = row_[primary_key_[0]];
  ASSIGN_OR_RETURN(const int64_t new_id,
                   db_.Sql(fmt::format(R"(SELECT 1 + max(
                               (SELECT coalesce(max({}), 0) FROM {} t),
                               (SELECT coalesce(max(highest_id), 0) FROM coldshard_ids
                                WHERE table_name = ?)))",
                                       ColumnList("t", table_.row_key), InMain(name)),
                           name)
                       .Int());
  RETURN_IF_ERROR(db_.Sql("INSERT OR REPLACE INTO coldshard_renumbered VALUES (?, ?, ?, ?)",
                          marker.generation, name, id, new_id)
                      .Run());
  id = Value::Integer(new_id);
  return absl::OkStatus();
}

absl::Status RowInserter::FollowRenumberedParent(const Marker& marker) {
  const TableInfo& parent = *table_.parent->info;
  const ColumnInfo* id =
      parent.has_integer_key ? FindNamed(table_.owner.key, parent.primary_key[0]) : nullptr;
  if (id == nullptr) {
    return absl::OkStatus();
  }
  const size_t column = owner_columns_[id - table_.owner.key.data()];
  return db_
      .Sql(R"(SELECT new_id FROM coldshard_renumbered
              WHERE generation = ? AND table_name = ? AND old_id = ?)",
           marker.generation, parent.name, row_[column])
      .Each([&](const Row& renumbered) { row_[column] = renumbered[0]; });
}

absl::StatusOr<bool> RowInserter::HasOwnParent(const Marker& marker) {
  if (select_own_parent_.empty()) {
    select_own_parent_ = fmt::format(
        "SELECT 1 FROM {} t WHERE {} AND +{}", InMain(table_.parent->info->name),
        EqualsParameters("t", table_.owner.key, schema_.key.size() + 1), IsOwned(*table_.parent));
  }
  return db_.Sql(select_own_parent_, Spread(marker.key), Pick(row_, owner_columns_)).Exists();
}

absl::Status RowInserter::Conflict(std::string_view what, std::string_view remedy) const {
  const Tuple key(Pick(row_, primary_key_));
  return Error(Reason::kRestoreConflict,
               fmt::format("cannot restore {} of {}: {}",
                           key.empty() ? "a row" : "the row with key " + key.ToString(),
                           Printable(sealed_.name), what),
               remedy);
}

}  // namespace coldshard

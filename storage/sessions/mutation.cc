#include "storage/sessions/mutation.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <vector>

#include "storage/root/full_text_upkeep.h"
#include "storage/root/key_set.h"
#include "storage/root/session_sql.h"
#include "storage/sessions/session_reader.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// Columns of the schema's own, never the caller's spelling, and their values.
struct Assignments {
  std::vector<std::string> names;
  std::vector<Value> values;

  void Add(const std::string& name, const Value& value) {
    names.push_back(name);
    values.push_back(value);
  }
};

absl::StatusOr<Assignments> Assign(const TableInfo& table, const ColumnValues& given,
                                   bool to_write) {
  Assignments assignments;
  for (const auto& [name, value] : given) {
    const ColumnInfo* column = table.FindColumn(name);
    if (column == nullptr || (to_write && column->generated) || HasName(assignments.names, name)) {
      return Error(Reason::kBadRequest,
                   Printable(fmt::format("{} has no column {}, or it is generated or named twice",
                                         table.name, name.substr(0, 200))),
                   Printable("its columns are: " + Join(table.columns, ", ", [](const auto& each) {
                               return each.name;
                             })));
    }
    assignments.Add(column->name, value.values()[0]);
  }
  return assignments;
}

// Changes one session's rows of one table. The anchor is treated as a table whose rows name their
// session by its own key. In every statement the session's key is ?1 to ?n.
class Mutator {
 public:
  Mutator(RootConnection& root, const MovedTable& table, const SessionKey& key)
      : db_(root.db()),
        schema_(root.schema()),
        table_(table),
        key_(key),
        first_free_(schema_.key.size() + 1),
        name_(InMain(table.info->name)),
        keys_(db_, table) {}

  absl::StatusOr<int64_t> Insert(Assignments values) {
    FillSessionKey(values);
    return Write(values.names.empty() ? fmt::format("INSERT INTO {} DEFAULT VALUES", name_)
                                      : fmt::format("INSERT INTO {}({}) VALUES ({})", name_,
                                                    Join(values.names, ", ", Quote),
                                                    Parameters(first_free_, values.names.size())),
                 values);
  }

  absl::StatusOr<int64_t> Upsert(Assignments values) {
    FillSessionKey(values);
    std::vector<std::vector<IndexColumn>> unique_keys{PrimaryKeyOf(*table_.info)};
    for (const IndexInfo& index : table_.info->indexes) {
      if (index.unique && !index.primary && !index.partial) {
        unique_keys.push_back(index.columns);
      }
    }
    for (const std::vector<IndexColumn>& unique : unique_keys) {
      Assignments where;
      for (size_t i = 0; i < values.names.size(); ++i) {
        if (FindNamed(unique, values.names[i]) != nullptr && !values.values[i].is_null()) {
          where.Add(values.names[i], values.values[i]);
        }
      }
      if (!unique.empty() && where.names.size() == unique.size()) {
        ASSIGN_OR_RETURN(const int64_t updated, Update(values, where));
        if (updated > 0) {
          return updated;
        }
      }
    }
    return Insert(std::move(values));
  }

  absl::StatusOr<int64_t> Update(const Assignments& values, const Assignments& where) {
    RETURN_IF_ERROR(Select(where));
    RETURN_IF_ERROR(RemoveFromIndexes(db_, table_, keys_, /*updating=*/true));
    const std::string set = JoinIndexed(values.names.size(), ", ", [&](size_t i) {
      return fmt::format("{} = ?{}", Quote(values.names[i]), first_free_ + i);
    });
    return Write(fmt::format("UPDATE {} AS t SET {} WHERE {}", name_, set, keys_.Contains("t")),
                 values,
                 /*updating=*/true);
  }

  absl::StatusOr<int64_t> Delete(const Assignments& where) {
    RETURN_IF_ERROR(Select(where));
    RETURN_IF_ERROR(Unindex(table_));
    return db_.Sql(fmt::format("DELETE FROM {} AS t WHERE {}", name_, keys_.Contains("t")))
        .Changes();
  }

 private:
  void FillSessionKey(Assignments& values) const {
    const std::vector<Value> key = key_.values();
    for (size_t i = 0; table_.parent == nullptr && i < key.size(); ++i) {
      const ColumnInfo& column = table_.owner.columns[i];
      if (!column.generated && !HasName(values.names, column.name)) {
        values.Add(column.name, key[i]);
      }
    }
  }

  // Fills the key set with the session's rows that match.
  absl::Status Select(const Assignments& where) {
    // By its own key a row is one seek away, whatever the size of the session.
    std::string from = table_.info->IsUniqueKey(where.names)
                           ? fmt::format("FROM {} t WHERE +{}", name_, IsOwned(table_))
                           : FromSession(table_);
    for (size_t i = 0; i < where.names.size(); ++i) {
      from += fmt::format(" AND {} IS ?{}", Qualified("t", where.names[i]), first_free_ + i);
    }
    RETURN_IF_ERROR(keys_.Clear());
    return db_.Sql(keys_.AddAll(from), Spread(key_), where.values).Run();
  }

  // For the rows in `table`'s key set, and those that a cascade is about to take with them.
  absl::Status Unindex(const MovedTable& table) {
    const KeySet parents(db_, table);
    for (const MovedTable& child : schema_.tables) {
      const MovedTable* owner = child.parent != nullptr ? child.parent : schema_.anchor_table.get();
      if (owner == &table && child.on_owner_delete == "CASCADE") {
        KeySet children(db_, child);
        RETURN_IF_ERROR(children.Clear());
        RETURN_IF_ERROR(db_.Sql(children.AddAll(fmt::format(
                                    "FROM {} p CROSS JOIN {} WHERE {} AND {}",
                                    InMain(table.info->name), SeekingTable(child.owner, "t"),
                                    parents.Contains("p"), NamesRow(child.owner, "t", "p"))))
                            .Run());
        RETURN_IF_ERROR(Unindex(child));
      }
    }
    return RemoveFromIndexes(db_, table, parents);
  }

  // Runs an INSERT or UPDATE, and returns the row keys of what it wrote.
  absl::StatusOr<std::vector<Tuple>> Run(const std::string& sql, const Assignments& values,
                                         bool updating) {
    // RETURNING opens a scratch table, which costs more than inserting a row.
    if (!updating && !table_.info->without_rowid) {
      ASSIGN_OR_RETURN(const int64_t rows, db_.Sql(sql, Spread(key_), values.values).Changes());
      return std::vector(rows, Tuple{Value::Integer(sqlite3_last_insert_rowid(db_.handle()))});
    }
    const std::string returning =
        Join(table_.row_key, ", ", [](const IndexColumn& column) { return Quote(column.name); });
    return db_.Sql(sql + " RETURNING " + returning, Spread(key_), values.values).All(WholeRow);
  }

  // Run, and makes sure that the rows it wrote are the session's, and are indexed.
  absl::StatusOr<int64_t> Write(const std::string& sql, const Assignments& values,
                                bool updating = false) {
    ASSIGN_OR_RETURN(const std::vector<Tuple> written, Run(sql, values, updating));
    const std::string is_stray =
        fmt::format("SELECT 1 FROM {} t WHERE {} AND {} IS NOT 1", name_,
                    EqualsParameters("t", table_.row_key, first_free_), IsOwned(table_));
    for (const Tuple& row_key : written) {
      ASSIGN_OR_RETURN(const bool strayed,
                       db_.Sql(is_stray, Spread(key_), Spread(row_key)).Exists());
      if (strayed) {
        return Error(Reason::kBadRequest,
                     fmt::format("that row of {} would not belong to session {}",
                                 Printable(table_.info->name), key_.ToString()));
      }
    }
    for (const FullTextIndex& index : table_.full_text) {
      if (!(updating ? index.triggered_on_update : index.triggered_on_insert)) {
        RETURN_IF_ERROR(Index(index, written));
      }
    }
    return std::ssize(written);
  }

  absl::Status Index(const FullTextIndex& index, const std::vector<Tuple>& row_keys) {
    RETURN_IF_ERROR(keys_.Clear());
    for (const Tuple& row_key : row_keys) {
      RETURN_IF_ERROR(keys_.Add(row_key.bytes()));
    }
    RETURN_IF_ERROR(keys_.Flush());
    return AddToIndex(db_, table_, index, keys_);
  }

  Database& db_;
  const RootSchema& schema_;
  const MovedTable& table_;
  const SessionKey& key_;
  const size_t first_free_;
  const std::string name_;
  KeySet keys_;
};

}  // namespace

absl::StatusOr<int64_t> ApplyMutation(RootConnection& root, const SessionKey& key,
                                      const Mutation& mutation, bool only_check) {
  const RootSchema& schema = root.schema();
  const bool on_anchor = schema.anchor != nullptr && SameName(mutation.table, schema.anchor->name);
  const MovedTable* table =
      on_anchor ? schema.anchor_table.get() : schema.FindTable(mutation.table);
  if (table == nullptr) {
    return NoSuchTable(schema, mutation.table);
  }
  ASSIGN_OR_RETURN(const Assignments values,
                   Assign(*table->info, mutation.values, /*to_write=*/true));
  ASSIGN_OR_RETURN(const Assignments where,
                   Assign(*table->info, mutation.where, /*to_write=*/false));
  const Operation operation = mutation.operation;
  const bool adds = operation == Operation::kInsert || operation == Operation::kUpsert;
  if (!(adds && where.names.empty()) &&
      !(operation == Operation::kUpdate && !values.names.empty()) &&
      !(operation == Operation::kDelete && values.names.empty())) {
    return Error(Reason::kBadRequest, "its operation is missing, or does not go with its fields",
                 "insert and upsert take `values`, delete takes `where`, and update takes both");
  }
  if (only_check) {
    return 0;
  }
  Mutator mutator(root, *table, key);
  if (adds) {
    return operation == Operation::kInsert ? mutator.Insert(values) : mutator.Upsert(values);
  }
  return operation == Operation::kUpdate ? mutator.Update(values, where) : mutator.Delete(where);
}

absl::StatusOr<int64_t> DeleteSession(RootConnection& root, const SessionKey& key) {
  const RootSchema& schema = root.schema();
  // Its rows may refer to one another, and the anchor to them, in any order.
  RETURN_IF_ERROR(root.db().Script("PRAGMA defer_foreign_keys = ON"));
  std::vector<const MovedTable*> tables;
  if (schema.anchor != nullptr) {
    tables.push_back(schema.anchor_table.get());
  }
  for (const MovedTable& table : schema.tables) {
    tables.push_back(&table);
  }
  int64_t deleted = 0;
  for (auto table = tables.rbegin(); table != tables.rend(); ++table) {
    ASSIGN_OR_RETURN(const int64_t rows, Mutator(root, **table, key).Delete({}));
    deleted += rows;
  }
  return deleted;
}

}  // namespace coldshard

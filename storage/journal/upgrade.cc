#include "storage/journal/upgrade.h"

#include <fmt/core.h>

#include <map>
#include <string>
#include <utility>

#include "base/status.h"
#include "storage/journal/schema.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// SQL, by the name of what it defines.
using Definitions = std::map<std::string, std::string>;

absl::StatusOr<Definitions> ReadDefinitions(Query query) {
  Definitions found;
  RETURN_IF_ERROR(
      std::move(query).Each([&](const Row& row) { found[row.String(0)] = row.String(1); }));
  return found;
}

absl::StatusOr<Definitions> ReadObjects(Database& db, std::string_view type) {
  return ReadDefinitions(
      db.Sql("SELECT name, sql FROM sqlite_schema WHERE type = ? AND sql NOTNULL", type));
}

absl::StatusOr<Definitions> ReadColumns(Database& db, const std::string& table) {
  return ReadDefinitions(db.Sql(R"(SELECT name, type || iif("notnull", ' NOT NULL', '')
                                     || coalesce(' DEFAULT ' || dflt_value, '')
                                   FROM pragma_table_info(?))",
                                table));
}

absl::Status UpgradeTable(Database& db, Database& model, const std::string& table,
                          const std::string& create) {
  ASSIGN_OR_RETURN(const Definitions present, ReadColumns(db, table));
  if (present.empty()) {
    return db.Script(create);
  }
  ASSIGN_OR_RETURN(const Definitions wanted, ReadColumns(model, table));
  for (const auto& [column, definition] : wanted) {
    if (!present.contains(column)) {
      RETURN_IF_ERROR(db.Script(
          fmt::format("ALTER TABLE {} ADD COLUMN {} {}", Quote(table), Quote(column), definition)));
    }
  }
  return absl::OkStatus();
}

absl::Status UpgradeIndexes(Database& db, Database& model) {
  ASSIGN_OR_RETURN(const Definitions present, ReadObjects(db, "index"));
  ASSIGN_OR_RETURN(Definitions missing, ReadObjects(model, "index"));
  for (const auto& [index, create] : present) {
    if (const auto wanted = missing.find(index);
        wanted != missing.end() && wanted->second == create) {
      missing.erase(wanted);
    } else {
      RETURN_IF_ERROR(db.Script("DROP INDEX " + Quote(index)));
    }
  }
  for (const auto& [index, create] : missing) {
    RETURN_IF_ERROR(db.Script(create));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status UpgradeJournal(Database& db) {
  ASSIGN_OR_RETURN(const auto model, OpenModelJournal());
  ASSIGN_OR_RETURN(const Definitions tables, ReadObjects(*model, "table"));
  for (const auto& [table, create] : tables) {
    RETURN_IF_ERROR(UpgradeTable(db, *model, table, create));
  }
  return UpgradeIndexes(db, *model);
}

}  // namespace coldshard

#include "storage/root/root_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "storage/feed/plan.h"
#include "storage/feed/tables.h"
#include "storage/root/markers.h"
#include "storage/root/session_sql.h"
#include "storage/root/shapes.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr int64_t kLeaving = Raw(MarkerState::kLeaving);
constexpr int64_t kChanged = Raw(MarkerState::kChanged);
constexpr int64_t kArchived = Raw(MarkerState::kArchived);

constexpr std::string_view kRemedy =
    "run `coldshard restore KEY` first, or write through the coldshard API";

constexpr const char* kRequestTable = "coldshard_requests";
constexpr std::string_view kRequestColumns =
    "(id BLOB NOT NULL UNIQUE, digest BLOB NOT NULL, changed_rows INTEGER NOT NULL, at_ms INTEGER "
    "NOT NULL)";

class Objects {
 public:
  explicit Objects(const RootSchema& schema) : schema_(schema) {
    AddTables();
    Add("view", "coldshard_archived",
        fmt::format("AS SELECT {} FROM coldshard_sessions WHERE state >= {} AND k1 NOTNULL",
                    JoinIndexed(schema.key.size(), ", ",
                                [&](size_t i) {
                                  return fmt::format("k{} AS {}", i + 1, Quote(schema.key[i].name));
                                }),
                    kArchived));
    for (const MovedTable& table : schema.tables) {
      AddFences(table);
    }
    if (schema.anchor != nullptr) {
      AddAnchorFences();
    }
    if (schema.feed != nullptr) {
      objects_.insert(objects_.end(), schema.feed->triggers.begin(), schema.feed->triggers.end());
    }
  }

  const std::vector<SchemaObject>& all() const { return objects_; }

 private:
  // The text is what SQLite will store, so that the two can be compared.
  void Add(const std::string& type, const std::string& name, std::string_view rest) {
    objects_.push_back(
        {.type = type,
         .name = name,
         .sql = fmt::format("CREATE {} {} {}", absl::AsciiStrToUpper(type), Quote(name), rest)});
  }

  static std::string KeyIs(std::string_view row, const std::vector<ColumnInfo>& columns) {
    return JoinIndexed(columns.size(), " AND ", [&](size_t i) {
      return fmt::format("k{} = +{}", i + 1, Qualified(row, columns[i].name));
    });
  }

  void AddTables() {
    Add("table", "coldshard_sessions",
        fmt::format("(generation INTEGER PRIMARY KEY, session_key BLOB NOT NULL, {}, state INTEGER "
                    "NOT NULL, "
                    "schema_version INTEGER, hash BLOB, row_count INTEGER, rows_in_root INTEGER, "
                    "table_rows BLOB, restricts_anchor INTEGER, last_rowid INTEGER, "
                    "cascaded INTEGER, anchor_deleted_at_ms INTEGER, anchor_offered_at REAL)",
                    KeyDefinitions(schema_.key)));
    Add("index", "coldshard_sessions_anchorless",
        "ON coldshard_sessions(anchor_deleted_at_ms) WHERE anchor_deleted_at_ms NOTNULL");
    Add("index", "coldshard_sessions_by_key",
        fmt::format("ON coldshard_sessions({})", KeyNames(schema_.key.size())));
    Add("table", kRequestTable, kRequestColumns);
    Add("table", std::string(kShapeTable), kShapeColumns);
    Add("table", "coldshard_repairs",
        "(generation INTEGER NOT NULL, renumberings INTEGER NOT NULL)");
    Add("table", "coldshard_voids",
        "(generation INTEGER, first_row INTEGER, end_row INTEGER NOT NULL, left_out INTEGER NOT "
        "NULL, "
        "PRIMARY KEY (generation, first_row)) WITHOUT ROWID");
    Add("table", "coldshard_ids",
        "(generation INTEGER, table_name TEXT COLLATE NOCASE, highest_id INTEGER NOT NULL, "
        "PRIMARY KEY (generation, table_name)) WITHOUT ROWID");
    Add("index", "coldshard_ids_by_table", "ON coldshard_ids(table_name, highest_id)");
    Add("table", "coldshard_renumbered",
        "(generation INTEGER, table_name TEXT COLLATE NOCASE, old_id INTEGER, "
        "new_id INTEGER NOT NULL, PRIMARY KEY (generation, table_name, old_id)) WITHOUT ROWID");
    for (const MovedTable& table : schema_.tables) {
      if (table.parent != nullptr) {
        const std::string name = LinkTable(table);
        Add("table", name,
            fmt::format("({}, generation INTEGER, PRIMARY KEY ({}, generation)) WITHOUT ROWID",
                        KeyDefinitions(table.owner.key), KeyNames(table.owner.key.size())));
        Add("index", "coldshard_by_generation_" + table.info->name,
            fmt::format("ON {}(generation)", Quote(name)));
      }
    }
  }

  void AddTrigger(std::string_view role, const std::string& table, std::string_view event,
                  std::string_view when, std::string_view body) {
    Add("trigger", fmt::format("coldshard_{}_{}", role, table),
        fmt::format("{} ON {} WHEN {}\nBEGIN\n{}END", event, Quote(table), when, body));
  }

  // The test that picks the marker of the session to which `row`, NEW or OLD, belongs.
  static std::string MarkerOf(const MovedTable& table, std::string_view row) {
    const std::string key = KeyIs(row, table.owner.columns);
    return table.parent == nullptr
               ? key
               : fmt::format("generation IN (SELECT generation FROM {} WHERE {}) AND k1 NOTNULL",
                             Quote(LinkTable(table)), key);
  }

  static std::string Exists(std::string_view marker) {
    return fmt::format("EXISTS (SELECT 1 FROM coldshard_sessions WHERE {})", marker);
  }

  static std::string Refuse(std::string_view marker, std::string_view only_if,
                            std::string_view why) {
    return fmt::format(
        "  SELECT RAISE(ABORT, {}) FROM coldshard_sessions WHERE {} AND state >= {}{};\n",
        Literal(fmt::format("coldshard: {}", why)), marker, kArchived, only_if);
  }

  static std::string Set(std::string_view assignment, std::string_view marker) {
    return fmt::format("  UPDATE coldshard_sessions SET {} WHERE {};\n", assignment, marker);
  }

  static std::string Cancel(std::string_view marker) {
    return Set(fmt::format("state = {}", kChanged),
               fmt::format("{} AND state = {}", marker, kLeaving));
  }

  static std::string Guard(std::string_view marker, std::string_view only_if = "") {
    return Refuse(marker, only_if, fmt::format("this session is archived; {}", kRemedy)) +
           Cancel(marker);
  }

  void AddFences(const MovedTable& table) {
    const std::string& name = table.info->name;
    const std::string now = MarkerOf(table, "NEW");
    const std::string before = MarkerOf(table, "OLD");
    AddTrigger("insert", name, "AFTER INSERT", Exists(now), Guard(now));
    AddTrigger("update", name, "AFTER UPDATE", Exists(before) + " OR " + Exists(now),
               Guard(before) + Guard(now));
    // A cascade from the anchor may take the rows that the purge has not reached.
    AddTrigger(
        "delete", name, "AFTER DELETE", Exists(before),
        Guard(before,
              " AND anchor_deleted_at_ms ISNULL AND anchor_offered_at IS NOT julianday('now')") +
            Set("cascaded = 1", before));
    if (table.parent != nullptr) {
      // A new parent that takes an archived parent's key has children of its own.
      const std::string links =
          fmt::format("{} WHERE {}", Quote(LinkTable(table)), KeyIs("NEW", table.owner.key));
      Add("trigger", "coldshard_relink_" + name,
          fmt::format("AFTER INSERT ON {} WHEN EXISTS (SELECT 1 FROM {})\nBEGIN\n{}"
                      "  DELETE FROM {};\nEND",
                      Quote(table.parent->info->name), links,
                      Cancel(fmt::format("generation IN (SELECT generation FROM {})", links)),
                      links));
    }
  }

  void AddAnchorFences() {
    const std::string& name = schema_.anchor->name;
    const std::string now = KeyIs("NEW", schema_.key);
    const std::string before = KeyIs("OLD", schema_.key);
    const std::string key_changes = Join(schema_.key, " OR ", [](const ColumnInfo& column) {
      return fmt::format("NEW.{0} IS NOT OLD.{0} COLLATE BINARY", Quote(column.name));
    });
    // An anchor that is put back names its id, and so passes the BEFORE trigger below. One that is
    // given a deleted session's id by SQLite is someone else's, and must not inherit its rows.
    const std::string disown =
        schema_.anchor->has_integer_key && schema_.AnchorCascades()
            ? Set("k1 = NULL", now +
                                   " AND anchor_deleted_at_ms NOTNULL AND anchor_offered_at IS NOT "
                                   "julianday('now')")
            : "";
    AddTrigger("insert", name, "AFTER INSERT", Exists(now),
               disown + Set("anchor_deleted_at_ms = NULL, anchor_offered_at = NULL", now));
    // A REPLACE cascades without firing the delete trigger. SQLite's "now" stands still within a
    // statement, so this lets that statement's cascade through.
    AddTrigger("replace", name, "BEFORE INSERT",
               Exists(now + " AND (rows_in_root > 0 OR anchor_deleted_at_ms NOTNULL)"),
               Set("anchor_offered_at = julianday('now')", now));
    AddTrigger("update", name, "BEFORE UPDATE",
               fmt::format("({}) AND {}", key_changes, Exists(before)), Guard(before));
    // BEFORE, because a cascade runs ahead of AFTER triggers.
    AddTrigger("delete", name, "BEFORE DELETE", Exists(before),
               (schema_.RestrictsAnchor()
                    ? Refuse(before, " AND restricts_anchor",
                             fmt::format("FOREIGN KEY constraint failed: this session has "
                                         "archived rows; {}",
                                         kRemedy))
                    : "") +
                   Cancel(before) +
                   Set("anchor_deleted_at_ms = strftime('%s', 'now') * 1000", before));
  }

  const RootSchema& schema_;
  std::vector<SchemaObject> objects_;
};

bool Has(const std::vector<SchemaObject>& objects, const SchemaObject& object) {
  const SchemaObject* found = FindNamed(objects, object.name);
  return found != nullptr && found->sql == object.sql;
}

absl::Status Drop(Database& db, const SchemaObject& object) {
  return db.Script(fmt::format("DROP {} IF EXISTS main.{}", object.type, Quote(object.name)));
}

// For a table of ours whose key columns no longer match the application's.
absl::Status Reshape(Database& db, const SchemaObject& table) {
  const std::string name = Quote(table.name);
  RETURN_IF_ERROR(db.Script(fmt::format(
      "CREATE TEMP TABLE coldshard_reshaping AS SELECT * FROM main.{0}; DROP TABLE main.{0}; {1}",
      name, table.sql)));
  ASSIGN_OR_RETURN(const bool has_rows, db.Sql("SELECT 1 FROM temp.coldshard_reshaping").Exists());
  if (has_rows) {
    const absl::Status status =
        db.Script(fmt::format("INSERT INTO main.{} SELECT * FROM temp.coldshard_reshaping", name));
    if (Is(status, Reason::kInternal)) {
      return Error(Reason::kBadConfig,
                   "sessions are archived under a key with another number of columns",
                   "put the config back as it was, run `coldshard restore --all`, then change it");
    }
    RETURN_IF_ERROR(status);
  }
  return db.Script("DROP TABLE temp.coldshard_reshaping");
}

}  // namespace

std::string KeyNames(size_t count) {
  return JoinIndexed(count, ", ", [](size_t i) { return fmt::format("k{}", i + 1); });
}

std::string KeyDefinitions(const std::vector<ColumnInfo>& key) {
  constexpr std::array kTypes{"BLOB", "TEXT", "NUMERIC", "INT", "REAL"};
  return JoinIndexed(key.size(), ", ", [&](size_t i) {
    return fmt::format("k{} {} COLLATE {}", i + 1, kTypes.at(Raw(key[i].affinity)),
                       Quote(key[i].collation));
  });
}

Link LinkTo(const MovedTable& child) {
  Link link = child.owner;
  for (size_t i = 0; i < link.key.size(); ++i) {
    link.key[i].name = fmt::format("k{}", i + 1);
  }
  return link;
}

std::string FromLinks(const MovedTable& child, size_t generation) {
  const Link link = LinkTo(child);
  return fmt::format("FROM {} l CROSS JOIN {} WHERE l.generation = ?{} AND {}",
                     InMain(LinkTable(child)), SeekingTable(link, "t"), generation,
                     NamesRow(link, "t", "l"));
}

std::string LinkTable(const MovedTable& child) { return "coldshard_parents_" + child.info->name; }

bool ObjectsAreIntact(const RootSchema& schema) {
  const Objects wanted(schema);
  const std::vector<SchemaObject>& present = schema.catalog.ours;
  return FeedTablesAreIntact(schema) &&
         std::ranges::all_of(wanted.all(), [&](const auto& each) { return Has(present, each); }) &&
         std::ranges::all_of(present, [&](const SchemaObject& each) {
           return each.type != "trigger" || Has(wanted.all(), each);
         });
}

absl::Status InstallObjects(Database& db, const RootSchema& schema) {
  const Objects wanted(schema);
  const std::vector<SchemaObject>& present = schema.catalog.ours;
  for (const SchemaObject& object : present) {
    if (object.type == "trigger" || object.type == "view") {
      RETURN_IF_ERROR(Drop(db, object));
    }
  }
  RETURN_IF_ERROR(InstallFeedTables(db, schema));
  for (const SchemaObject& object : wanted.all()) {
    ASSIGN_OR_RETURN(
        const auto sql,
        db.Sql("SELECT sql FROM main.sqlite_schema WHERE name = ? COLLATE NOCASE", object.name)
            .First(FirstString));
    if (!sql) {
      RETURN_IF_ERROR(db.Script(object.sql));
    } else if (*sql != object.sql && object.type == "table") {
      RETURN_IF_ERROR(Reshape(db, object));
    } else if (*sql != object.sql) {
      RETURN_IF_ERROR(Drop(db, object));
      RETURN_IF_ERROR(db.Script(object.sql));
    }
  }
  RETURN_IF_ERROR(ForgetRebuiltShapes(db, schema));
  // The change may be what makes a missing anchor count as a deletion, so its grace starts again.
  RETURN_IF_ERROR(
      db.Script(R"(UPDATE coldshard_sessions SET anchor_deleted_at_ms = strftime('%s', 'now') * 1000
                               WHERE anchor_deleted_at_ms NOTNULL)"));
  // Sessions up to this generation may have been written to while a fence was missing.
  RETURN_IF_ERROR(db.Script(R"(DELETE FROM coldshard_repairs;
      INSERT INTO coldshard_repairs SELECT coalesce(max(generation), 0), 0 FROM coldshard_sessions)"));
  return db.Sql("UPDATE coldshard_sessions SET state = ? WHERE state = ?", kChanged, kLeaving)
      .Run();
}

absl::Status InstallRequestTable(Database& db, const RootSchema& schema) {
  return FindNamed(schema.catalog.ours, kRequestTable) != nullptr
             ? absl::OkStatus()
             : db.Script(fmt::format("CREATE TABLE IF NOT EXISTS {} {}", Quote(kRequestTable),
                                     kRequestColumns));
}

absl::Status DropObjects(Database& db, const RootSchema& schema) {
  for (const SchemaObject& object : schema.catalog.ours) {
    RETURN_IF_ERROR(Drop(db, object));
  }
  return absl::OkStatus();
}

}  // namespace coldshard

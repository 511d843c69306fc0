#include "storage/root/full_text_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "storage/root/trigger_text.h"
#include "storage/sql/quote.h"
#include "storage/sql/tokens.h"

namespace coldshard {
namespace {

// A full-text table of any version, as its CREATE VIRTUAL TABLE describes it.
struct FullTextTable {
  std::string name;
  bool fts5 = false;
  std::string content;  // Its external content table or view, if it has one.
  std::string content_rowid;
  // The moved tables whose inserts, deletes and updates a trigger carries into it.
  std::set<const MovedTable*> on_insert;
  std::set<const MovedTable*> on_delete;
  std::set<const MovedTable*> on_update;
  bool triggered = false;  // By any table's trigger.
};

// The statements of one trigger that write to one full-text table.
struct IndexStatements {
  TriggerText trigger;
  const MovedTable* table;
  const FullTextTable* text;
  std::string body;
};

std::vector<FullTextTable> FindFullTextTables(const Catalog& catalog) {
  std::vector<FullTextTable> found;
  for (const TableInfo& table : catalog.tables) {
    if (!table.is_virtual) {
      continue;
    }
    FullTextTable text{.name = table.name};
    bool full_text = false;
    const std::vector<std::string_view> tokens = Tokenize(table.sql);
    for (size_t i = 1; i + 1 < tokens.size(); ++i) {
      const std::string next = Unquote(tokens[i + 1]);
      if (SameName(tokens[i], "USING")) {
        text.fts5 = SameName(next, "fts5");
        full_text = text.fts5 || SameName(next, "fts4") || SameName(next, "fts3");
      } else if (tokens[i] == "=" && SameName(tokens[i - 1], "content")) {
        text.content = next;
      } else if (tokens[i] == "=" && SameName(tokens[i - 1], "content_rowid")) {
        text.content_rowid = next;
      }
    }
    if (full_text) {
      found.push_back(std::move(text));
    }
  }
  return found;
}

// Whether the table or view `source` takes rows from `table`.
bool DrawsOn(const Catalog& catalog, const std::string& source, const std::string& table,
             size_t depth = 0) {
  const SchemaObject* view = FindNamed(catalog.views, source);
  if (view == nullptr || depth > catalog.views.size()) {
    return SameName(source, table);
  }
  return Mentions(view->sql, table) || std::ranges::any_of(catalog.views, [&](const auto& inner) {
           return &inner != view && Mentions(view->sql, inner.name) &&
                  DrawsOn(catalog, inner.name, table, depth + 1);
         });
}

class Planner {
 public:
  Planner(const ProjectSpec& spec, RootSchema& schema)
      : spec_(spec), schema_(schema), texts_(FindFullTextTables(schema.catalog)) {}

  absl::Status Plan(Database& db) {
    for (const std::string& name : spec_.fire_triggers) {
      RETURN_IF_ERROR(CheckMayFire(name));
    }
    for (const FullTextTable& text : texts_) {
      RETURN_IF_ERROR(AddIndex(db, text));
    }
    for (const SchemaObject& trigger : schema_.catalog.triggers) {
      AddTrigger(trigger);
    }
    for (const FullTextTable& text : texts_) {
      for (MovedTable& table : schema_.tables) {
        SettleUpkeep(text, table);
      }
    }
    for (const IndexStatements& copy : copies_) {
      const FullTextIndex* index = FindNamed(copy.table->full_text, copy.text->name);
      // An index that no trigger removes rows from keeps them through a move, so a restore must
      // not add them again.
      if (index != nullptr || copy.text->on_delete.contains(copy.table)) {
        Copy(copy.trigger, OnlyIfIndexed(copy.trigger, index), copy.body);
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckMayFire(const std::string& name) const {
    const SchemaObject* const trigger = FindNamed(schema_.catalog.triggers, name);
    if (trigger == nullptr) {
      return Error(Reason::kBadConfig, fmt::format("the root has no trigger {}", Printable(name)),
                   "correct `fire_triggers` in the config");
    }
    // A purge would take what the trigger deletes for the application's doing, and void its copy.
    for (const TriggerText::Statement& statement : ParseTrigger(trigger->sql).statements) {
      if (schema_.FindTable(statement.target) != nullptr) {
        return Error(Reason::kBadConfig,
                     fmt::format("trigger {} would change rows of {} while they are being moved",
                                 Printable(name), Printable(statement.target)),
                     "take it out of `fire_triggers`, or split off the statements that may fire");
      }
    }
    return absl::OkStatus();
  }

  void Block(const std::string& message, const std::string& remedy) {
    schema_.findings.push_back({true, Printable(message), Printable(remedy)});
  }

  absl::Status AddIndex(Database& db, const FullTextTable& text) {
    const MovedTable* table = schema_.FindTable(text.content);
    if (!text.fts5 || table == nullptr) {
      return absl::OkStatus();
    }
    auto columns =
        db.Sql("SELECT name FROM pragma_table_info(?, 'main')", text.name).All(FirstString);
    if (Is(columns.status(), Reason::kInternal)) {
      Block(fmt::format("the full-text table {} cannot be opened: {}", text.name,
                        MessageOf(columns.status())),
            "use one of SQLite's built-in tokenizers for it");
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(columns.status());
    schema_.tables[table->position].full_text.push_back(
        {.name = text.name,
         .columns = *std::move(columns),
         .content_rowid = text.content_rowid.empty() ? "rowid" : text.content_rowid,
         .lists_rows = ListsRows(text)});
    return absl::OkStatus();
  }

  void AddTrigger(const SchemaObject& object) {
    const TriggerText trigger = ParseTrigger(object.sql);
    const MovedTable* table = schema_.FindTable(object.table);
    const bool named = HasName(spec_.fire_triggers, object.name);
    if (named) {
      Copy(trigger, "1", Join(trigger.statements, "\n", [](const auto& each) { return each.sql; }));
    }
    // One copy for each index, since a row may be in one and not in another.
    for (FullTextTable& text : texts_) {
      std::string body;
      for (const TriggerText::Statement& statement : trigger.statements) {
        body += SameName(statement.target, text.name) ? statement.sql : "";
      }
      text.triggered |= !body.empty();
      if (body.empty() || table == nullptr) {
        continue;
      }
      if (!trigger.on_insert && !trigger.on_delete) {
        text.on_update.insert(table);
        continue;
      }
      (trigger.on_insert ? text.on_insert : text.on_delete).insert(table);
      if (trigger.on_delete) {
        StudyRemoval(text, schema_.tables[table->position], object.name, body);
      }
      if (named) {
        continue;
      }
      if (DependsOnTheRest(body, trigger)) {
        Block(fmt::format("trigger {} updates the full-text table {} from other tables that it "
                          "also writes to, so a move can neither fire it nor skip it",
                          object.name, text.name),
              fmt::format("if it should fire on moves, add fire_triggers = [{}] to the project",
                          Quote(object.name)));
      }
      copies_.push_back({trigger, table, &text, std::move(body)});
    }
  }

  // `body` is how a trigger on `table` takes a row out of `text`.
  void StudyRemoval(const FullTextTable& text, MovedTable& table, const std::string& trigger,
                    const std::string& body) {
    if (!Mentions(body, "rowid") && !Mentions(body, "docid") && !Mentions(body, "MATCH")) {
      schema_.scanning_triggers.push_back({trigger, text.name});
    }
    // A contentless table, or one over a view, is as easily corrupted as one over the table itself.
    const std::string rowid = RowidSource(body);
    if (text.fts5 && !rowid.empty() && Mentions(body, "delete") &&
        FindNamed(table.full_text, text.name) == nullptr) {
      table.full_text.push_back(
          {.name = text.name, .content_rowid = rowid, .lists_rows = ListsRows(text)});
    }
  }

  bool ListsRows(const FullTextTable& text) const {
    return schema_.catalog.FindTable(text.name + "_docsize") != nullptr;
  }

  // Whether `body` uses what the trigger writes to tables that are not full-text.
  bool DependsOnTheRest(const std::string& body, const TriggerText& trigger) const {
    return std::ranges::any_of(trigger.statements, [&](const TriggerText::Statement& other) {
      const bool is_anchor =
          schema_.anchor != nullptr && SameName(other.target, schema_.anchor->name);
      return !other.target.empty() && FindNamed(texts_, other.target) == nullptr && !is_anchor &&
             (Mentions(body, other.target) || Mentions(body, "last_insert_rowid"));
    });
  }

  // Removing a row that was never indexed would corrupt an external-content index.
  static std::string OnlyIfIndexed(const TriggerText& trigger, const FullTextIndex* index) {
    if (index == nullptr || !index->lists_rows) {
      return "1";
    }
    return trigger.on_delete ? IsIndexed(*index, "old")
                             : fmt::format("{} NOT IN {}", Literal(index->name), kSkipIndexTable);
  }

  void Copy(const TriggerText& trigger, std::string_view guard, std::string_view body) {
    schema_.move_triggers.push_back(
        fmt::format("CREATE TEMP TRIGGER coldshard_move_{} {} WHEN {} AND ({}) BEGIN {} END",
                    schema_.move_triggers.size(), trigger.heading, guard,
                    trigger.condition.empty() ? "1" : trigger.condition, body));
  }

  // Nothing declares what a table that is kept by hand indexes, but column names mostly tell.
  bool MayIndex(const FullTextTable& text, const MovedTable& table) const {
    const std::string& sql = schema_.catalog.FindTable(text.name)->sql;
    const auto shares_a_name = [&](const MovedTable& each) {
      return std::ranges::any_of(
          each.info->columns, [&](const ColumnInfo& column) { return Mentions(sql, column.name); });
    };
    return shares_a_name(table) || std::ranges::none_of(schema_.tables, shares_a_name);
  }

  void SettleUpkeep(const FullTextTable& text, MovedTable& table) {
    const bool on_insert = text.on_insert.contains(&table);
    const bool on_delete = text.on_delete.contains(&table);
    bool sound =
        on_insert || !on_delete;  // Otherwise a restore could not put back what a purge removed.
    const auto index = std::ranges::find(table.full_text, text.name, &FullTextIndex::name);
    if (index != table.full_text.end()) {
      index->triggered_on_insert = on_insert;
      index->triggered_on_delete = on_delete;
      index->triggered_on_update = on_delete || text.on_update.contains(&table);
      sound = index->columns.empty() ? on_insert : on_delete || index->lists_rows;
    } else if (DrawsOn(schema_.catalog, text.content, table.info->name)) {
      sound = on_insert && on_delete;
    } else {
      table.lends_rowids |= text.content.empty() && !on_delete &&
                            (on_insert || (!text.triggered && MayIndex(text, table)));
    }
    if (!sound) {
      Block(fmt::format("the full-text table {} indexes {}, and a move could not keep it in step",
                        text.name, table.info->name),
            fmt::format("give {} an INSERT and a DELETE trigger that keep it in step",
                        table.info->name));
    }
  }

  const ProjectSpec& spec_;
  RootSchema& schema_;
  std::vector<FullTextTable> texts_;
  std::vector<IndexStatements> copies_;
};

}  // namespace

absl::Status PlanFullTextUpkeep(Database& db, const ProjectSpec& spec, RootSchema& schema) {
  return Planner(spec, schema).Plan(db);
}

std::string IsIndexed(const FullTextIndex& index, std::string_view alias) {
  return fmt::format("EXISTS (SELECT 1 FROM {} d WHERE d.id = {})", Quote(index.name + "_docsize"),
                     Qualified(alias, index.content_rowid));
}

}  // namespace coldshard

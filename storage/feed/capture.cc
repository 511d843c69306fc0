#include "storage/feed/capture.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/feed/copies.h"
#include "storage/root/root_objects.h"
#include "storage/root/trigger_text.h"
#include "storage/sql/quote.h"
#include "storage/sql/tokens.h"

namespace coldshard {
namespace {

// The parts of a CREATE INDEX that SQLite's pragmas do not report. The views point into its SQL.
struct IndexText {
  std::vector<std::string_view> terms;  // Without ASC or DESC.
  std::string_view predicate;
};

IndexText ParseIndex(std::string_view sql) {
  const std::vector<std::string_view> tokens = Tokenize(sql);
  IndexText text;
  size_t first = std::ranges::find(tokens, "(") - tokens.begin() + 1;
  size_t at = first;
  for (int depth = 1; depth > 0 && at < tokens.size(); ++at) {
    depth += static_cast<int>(tokens[at] == "(") - static_cast<int>(tokens[at] == ")");
    if (depth == 0 || (depth == 1 && tokens[at] == ",")) {
      const bool ordered =
          at - 1 > first && (SameName(tokens[at - 1], "ASC") || SameName(tokens[at - 1], "DESC"));
      text.terms.push_back(Between(tokens[first], tokens[at - (ordered ? 2 : 1)]));
      first = at + 1;
    }
  }
  if (at + 1 < tokens.size()) {
    text.predicate = Between(tokens[at + 1], tokens.back());
  }
  return text;
}

// `expression`, over NEW's columns in place of the table's.
std::string OverNewRow(const TableInfo& table, std::string_view expression) {
  std::string columns = "1";
  for (const ColumnInfo& column : table.columns) {
    if (Mentions(expression, column.name)) {
      columns += fmt::format(", NEW.{0} AS {0}", Quote(column.name));
    }
  }
  return fmt::format("(SELECT {} FROM (SELECT {}))", expression, columns);
}

// A test, which seeks in `index`, for the row that NEW would clash with there.
absl::StatusOr<std::string> ClashesIn(Database& db, const TableInfo& table,
                                      const IndexInfo& index) {
  ASSIGN_OR_RETURN(
      const std::optional<std::string> sql,
      db.Sql("SELECT sql FROM main.sqlite_schema WHERE type = 'index' AND name = ? AND sql NOTNULL",
             index.name)
          .First(FirstString));
  const IndexText text = sql ? ParseIndex(*sql) : IndexText{};
  const std::string test = JoinIndexed(index.columns.size(), " AND ", [&](size_t i) {
    const IndexColumn& column = index.columns[i];
    const std::string collation = Quote(column.collation);
    return column.name.empty()
               ? fmt::format("({}) = {} COLLATE {}", text.terms.at(i),
                             OverNewRow(table, text.terms.at(i)), collation)
               : fmt::format("{0} = NEW.{0} COLLATE {1}", Quote(column.name), collation);
  });
  return index.partial ? fmt::format("{} AND ({})", test, text.predicate) : test;
}

// Whether a row that clashes in `index` has the very key of the row that replaces it.
bool ClashKeepsKey(const FeedKind& kind, const IndexInfo& index) {
  return std::ranges::all_of(kind.key, [&](const IndexColumn& part) {
    const IndexColumn* column = FindNamed(index.columns, part.name);
    // With no affinity, 1 clashes with 1.0.
    return column != nullptr && SameName(column->collation, "BINARY") &&
           kind.table->info->FindColumn(part.name)->affinity != Affinity::kNone;
  });
}

template <typename Column>
std::string Differs(std::string_view row, const std::vector<Column>& columns) {
  return Join(columns, " OR ", [&](const Column& column) {
    return fmt::format("{0} IS NOT OLD.{1} COLLATE BINARY OR typeof({0}) <> typeof(OLD.{1})",
                       Qualified(row, column.name), Quote(column.name));
  });
}

SchemaObject Trigger(const std::string& name, std::string_view event, const std::string& table,
                     std::string_view when, std::string_view body) {
  return {.type = "trigger",
          .name = name,
          .table = table,
          .sql = fmt::format("CREATE TRIGGER {} {} ON {}{}{}\nBEGIN\n{}END", Quote(name), event,
                             Quote(table), when.empty() ? "" : " WHEN ", when, body)};
}

class KindTriggers {
 public:
  KindTriggers(const FeedKind& kind, std::vector<SchemaObject>& out)
      : kind_(kind), table_(Quote(kind.name())), out_(out) {}

  void AddCapture() {
    Add(kCapturePrefix, "insert", "AFTER INSERT", "", Written("NEW"));
    Add(kCapturePrefix, "update", "AFTER UPDATE", "",
        Suspected("OLD", "WHERE " + Differs("NEW", kind_.key)) + Written("NEW"));
    Add(kCapturePrefix, "delete", "AFTER DELETE", "", Written("OLD"));
  }

  absl::Status AddProbes(Database& db) {
    const TableInfo& info = *kind_.table->info;
    std::vector<std::string> clashes;
    for (const IndexInfo& index : info.indexes) {
      if (index.unique && !ClashKeepsKey(kind_, index)) {
        ASSIGN_OR_RETURN(clashes.emplace_back(), ClashesIn(db, info, index));
      }
    }
    std::ranges::sort(clashes);  // VACUUM may reorder the indexes.
    std::string when_inserted;
    std::string when_updated;
    if (!info.without_rowid && !info.has_integer_key) {
      const std::string rowid = Quote(kind_.table->row_key[0].name);
      if (clashes.empty()) {
        when_inserted = fmt::format("NEW.{} <> -1", rowid);  // SQLite has yet to pick one.
        when_updated = fmt::format("NEW.{0} <> OLD.{0}", rowid);
      }
      clashes.push_back(fmt::format("{0} = NEW.{0}", rowid));
    }
    const auto probes = [&](const std::string& further) {
      return Join(clashes, "", [&](const std::string& clash) {
        return Suspected(table_, fmt::format("FROM {} WHERE {}{}", table_, clash, further));
      });
    };
    if (!clashes.empty()) {
      Add(kProbePrefix, "insert", "BEFORE INSERT", when_inserted, probes(""));
      Add(kProbePrefix, "update", "BEFORE UPDATE", when_updated,
          probes(fmt::format(" AND ({})", Differs(table_, kind_.key))));
    }
    return absl::OkStatus();
  }

 private:
  void Add(std::string_view prefix, std::string_view role, std::string_view event,
           std::string_view when, std::string_view body) {
    out_.push_back(Trigger(fmt::format("{}{}_{}", prefix, role, kind_.name()), event, kind_.name(),
                           when, body));
  }

  std::string KeyOf(std::string_view row) const {
    return Join(kind_.key, ", ",
                [&](const IndexColumn& part) { return Qualified(row, part.name); });
  }

  std::string Written(std::string_view row) const {
    return fmt::format("  INSERT INTO coldshard_feed_log(kind, {}) VALUES ({}, {});\n",
                       KeyNames(kind_.key.size()), Literal(kind_.name()), KeyOf(row));
  }

  // Logs a key that gets a revision only if its row turns out to be gone.
  std::string Suspected(std::string_view row, std::string_view clauses) const {
    return fmt::format("  INSERT INTO coldshard_feed_log(kind, if_gone, {}) SELECT {}, 1, {} {};\n",
                       KeyNames(kind_.key.size()), Literal(kind_.name()), KeyOf(row), clauses);
  }

  const FeedKind& kind_;
  const std::string table_;
  std::vector<SchemaObject>& out_;
};

// An archived session is deleted, or comes back, with its anchor. No trigger sees its rows do so.
void AddCopyTriggers(const RootSchema& schema, std::vector<SchemaObject>& out) {
  const auto doubt = [](std::string_view further, std::string_view generation) {
    return fmt::format(
        "  UPDATE coldshard_feed_copies SET state = {}{} WHERE state <> {} AND generation {};\n",
        Raw(FeedCopyState::kInDoubt), further, Raw(FeedCopyState::kDiscarded), generation);
  };
  out.push_back(Trigger("coldshard_feed_marker",
                        "AFTER UPDATE OF k1, anchor_deleted_at_ms, cascaded", "coldshard_sessions",
                        "", doubt(", stale = stale OR NEW.cascaded IS 1", "= NEW.generation")));
  const std::string same_key = JoinIndexed(schema.key.size(), " AND ", [&](size_t i) {
    return fmt::format("k{} = +{}", i + 1, Qualified("NEW", schema.key[i].name));
  });
  out.push_back(Trigger(
      "coldshard_feed_rekey", "AFTER UPDATE", schema.anchor->name, Differs("NEW", schema.key),
      doubt("", fmt::format("IN (SELECT generation FROM coldshard_sessions WHERE {})", same_key))));
}

}  // namespace

absl::StatusOr<std::vector<SchemaObject>> WriteCaptureTriggers(Database& db,
                                                               const RootSchema& schema,
                                                               const std::vector<FeedKind>& kinds) {
  std::vector<SchemaObject> triggers;
  for (const FeedKind& kind : kinds) {
    KindTriggers writer(kind, triggers);
    writer.AddCapture();
    RETURN_IF_ERROR(writer.AddProbes(db));
  }
  if (schema.anchor != nullptr) {
    AddCopyTriggers(schema, triggers);
  }
  return triggers;
}

}  // namespace coldshard

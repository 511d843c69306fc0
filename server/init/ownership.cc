#include "server/init/ownership.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "server/init/words.h"
#include "storage/sql/quote.h"

namespace coldshard::init {
namespace {

bool Refers(const std::vector<Link>& links, const TableInfo* child, const TableInfo* parent) {
  return std::ranges::any_of(
      links, [&](const Link& link) { return link.child == child && link.parent == parent; });
}

bool IsMoved(const Draft& draft, const TableInfo& table) {
  return std::ranges::any_of(
      draft.tables, [&](const MovedTable& moved) { return moved.spec.name == table.name; });
}

// Grows a draft from its anchor, or from the tables that it already has, along links.
class Adopter {
 public:
  Adopter(const std::vector<Link>& links, const TableInfo* anchor, Draft& draft)
      : links_(links), anchor_(anchor), draft_(draft) {}

  // One table at a time, since each may give others a better way to their session.
  void AdoptAll() {
    while (const Link* link = BestLink()) {
      draft_.tables.push_back(Adopt(*link));
    }
  }

  std::string WhyLeftOut(const TableInfo& table) const {
    for (const Link& link : links_) {
      if (link.child == &table && LeadsToSession(link)) {
        return Objection(link);
      }
    }
    return "nothing ties its rows to one session";
  }

 private:
  bool LeadsToSession(const Link& link) const {
    return link.parent == anchor_ || IsMoved(draft_, *link.parent);
  }

  // Why the child's rows may not be the session's own. Empty if there is no doubt.
  std::string Objection(const Link& link) const {
    const std::string& parent = link.parent->name;
    if (link.outlives_parent) {
      return fmt::format("its foreign key keeps its rows when those of {} are deleted", parent);
    }
    // As with sessions.user_id and users.last_session_id. But a session may well point to its last
    // message, which cannot exist without it.
    if (Refers(links_, anchor_, link.child) && !CascadesFromParent(link)) {
      return fmt::format("{} refers to it, so its rows may be shared", anchor_->name);
    }
    if (std::ranges::count_if(links_, [&](const Link& other) {
          return other.child == link.child && other.parent == link.parent && !other.outlives_parent;
        }) > 1) {
      return fmt::format("it refers to {} more than once, so a row may join two sessions", parent);
    }
    if (link.parent == anchor_ && SessionKeyOf(link).empty()) {
      return fmt::format("it refers to {} by other columns than the session's key", parent);
    }
    return "";
  }

  static bool CascadesFromParent(const Link& link) {
    return std::ranges::any_of(link.child->foreign_keys, [&](const ForeignKeyInfo& key) {
      return key.columns == link.columns && key.on_delete == "CASCADE";
    });
  }

  // The child's columns in the order of the session's key; empty if the link is to another key.
  std::vector<std::string> SessionKeyOf(const Link& link) const {
    std::vector<std::string> columns;
    for (const std::string& part : draft_.key) {
      for (size_t i = 0; i < link.columns.size(); ++i) {
        if (SameName(link.parent_columns[i], part)) {
          columns.push_back(link.columns[i]);
        }
      }
    }
    const bool whole = columns.size() == draft_.key.size() && columns.size() == link.columns.size();
    return whole ? columns : std::vector<std::string>();
  }

  // Foreign keys before names, and within each the anchor before a parent.
  const Link* BestLink() const {
    const auto rank = [&](const Link& link) {
      return std::pair(!link.declared, link.parent != anchor_);
    };
    const Link* best = nullptr;
    for (const Link& link : links_) {
      if (link.child != anchor_ && !IsMoved(draft_, *link.child) && LeadsToSession(link) &&
          Objection(link).empty() && (best == nullptr || rank(link) < rank(*best))) {
        best = &link;
      }
    }
    return best;
  }

  MovedTable Adopt(const Link& link) const {
    MovedTable table = {.spec = {.name = link.child->name}};
    table.why = link.declared
                    ? fmt::format("it has a foreign key to {}", link.parent->name)
                    : fmt::format("a guess from the name of ({}), which seems to refer to {}",
                                  fmt::join(link.columns, ", "), link.parent->name);
    if (link.parent == anchor_) {
      table.spec.session_key = SessionKeyOf(link);
      return table;
    }
    table.spec.parent = link.parent->name;
    for (size_t i = 0; i < link.columns.size(); ++i) {
      table.spec.parent_key[link.columns[i]] = link.parent_columns[i];
    }
    return table;
  }

  const std::vector<Link>& links_;
  const TableInfo* anchor_;
  Draft& draft_;
};

Draft Grow(Draft draft, const TableInfo* anchor, const std::vector<TableInfo>& tables,
           const std::vector<Link>& links) {
  Adopter adopter(links, anchor, draft);
  adopter.AdoptAll();
  for (const TableInfo& table : tables) {
    if (&table != anchor && !IsMoved(draft, table)) {
      draft.left_out.push_back({table.name, adopter.WhyLeftOut(table)});
    }
  }
  return draft;
}

// Its key is the one that most of its children use.
Draft AroundAnchor(const TableInfo& anchor, const std::vector<TableInfo>& tables,
                   const std::vector<Link>& links) {
  Draft draft = {.anchor = anchor.name};
  std::map<std::vector<std::string>, int> uses;
  for (const Link& link : links) {
    if (link.parent == &anchor) {
      const bool primary =
          std::ranges::is_permutation(link.parent_columns, anchor.primary_key, SameName);
      const std::vector<std::string>& key = primary ? anchor.primary_key : link.parent_columns;
      if (++uses[key] > uses[draft.key]) {
        draft.key = key;
      }
    }
  }
  return Grow(std::move(draft), &anchor, tables, links);
}

// For stores with no anchor: the tables that share a column such as `thread_id`.
std::optional<Draft> AroundColumn(const std::vector<TableInfo>& tables,
                                  const std::vector<Link>& links) {
  Draft draft;
  for (const TableInfo& table : tables) {
    for (const ColumnInfo& column : table.columns) {
      const Words words = WordsOf(column.name);
      if (words.size() != 2 || !MeansSession(words[0]) || words[1] != "id") {
        continue;
      }
      if (!draft.key.empty() && WordsOf(draft.key[0]) != words) {
        return std::nullopt;
      }
      draft.key = {column.name};
      draft.tables.push_back({{.name = table.name, .session_key = {column.name}},
                              fmt::format("a guess from the name of its column {}", column.name)});
    }
  }
  if (draft.tables.empty()) {
    return std::nullopt;
  }
  draft.sessions_why =
      fmt::format("no table lists them, so each {} is taken for one", draft.key[0]);
  return Grow(std::move(draft), nullptr, tables, links);
}

absl::Status AskForAnchor(const std::vector<Draft>& choices) {
  if (choices.empty()) {
    return Error(Reason::kBadRequest,
                 "cannot tell what a session is: no table's rows seem to belong to another's",
                 "write coldshard.toml by hand, from the example in docs/configuration.md");
  }
  return Error(Reason::kBadRequest, "cannot tell which table has one row a session",
               "run it again with --anchor and one of: " +
                   Join(choices, ", ", [](const Draft& draft) { return Printable(draft.anchor); }));
}

absl::StatusOr<Draft> AroundChosenAnchor(const std::vector<Draft>& choices,
                                         std::string_view anchor) {
  for (Draft draft : choices) {
    if (SameName(draft.anchor, anchor)) {
      draft.sessions_why = "as --anchor says";
      return draft;
    }
  }
  return Annotate(AskForAnchor(choices),
                  fmt::format("`{}` is not a table that others refer to", Printable(anchor)));
}

}  // namespace

absl::StatusOr<Draft> FindOwnership(const std::vector<TableInfo>& tables,
                                    const std::vector<Link>& links, std::string_view anchor) {
  std::vector<Draft> choices;
  for (const TableInfo& table : tables) {
    if (Draft draft = AroundAnchor(table, tables, links); !draft.tables.empty()) {
      choices.push_back(std::move(draft));
    }
  }
  if (!anchor.empty()) {
    return AroundChosenAnchor(choices, anchor);
  }
  const auto is_named = [](const std::string& table) { return MeansSession(NounOf(table).back()); };
  std::vector<Draft> named;
  for (const Draft& draft : choices) {
    // Threads inside a session belong to that session.
    const bool nested = std::ranges::any_of(choices, [&](const Draft& outer) {
      return is_named(outer.anchor) && IsMoved(outer, *FindNamed(tables, draft.anchor));
    });
    if (is_named(draft.anchor) && !nested) {
      named.push_back(draft);
    }
  }
  if (named.size() == 1) {
    named[0].sessions_why = "a guess from its name, and from the tables that refer to it";
    return named[0];
  }
  // A table that is named like an anchor but cannot be tied to the rest must not be moved with
  // them.
  if (std::ranges::none_of(tables, is_named, &TableInfo::name)) {
    if (std::optional<Draft> draft = AroundColumn(tables, links)) {
      return *std::move(draft);
    }
  }
  return AskForAnchor(named.empty() ? choices : named);
}

}  // namespace coldshard::init

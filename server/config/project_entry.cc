#include "server/config/project_entry.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "base/status.h"
#include "base/text.h"

namespace coldshard::config {
namespace {

absl::StatusOr<SessionsSpec> ReadSessions(const Section& project) {
  if (!project.Has("sessions")) {
    return project.Fail("sessions", "this project has no [projects.sessions] section",
                        "add one, or let `coldshard init DB` draft the config");
  }
  ASSIGN_OR_RETURN(const Section section, project.Child("sessions"));
  RETURN_IF_ERROR(section.Read({}, {"table", "key", "finished_at_ms", "query"}));
  SessionsSpec sessions;
  ASSIGN_OR_RETURN(sessions.table, section.Text("table"));
  ASSIGN_OR_RETURN(sessions.finished_at_ms, section.Text("finished_at_ms"));
  ASSIGN_OR_RETURN(sessions.query, section.Text("query"));
  ASSIGN_OR_RETURN(sessions.key, section.NameList("key"));
  if (sessions.key.empty()) {
    return section.Fail("key", "`projects.sessions.key` must name the columns of a session's key",
                        R"(write a line such as key = ["id"])");
  }
  if (sessions.query.empty()) {
    RETURN_IF_ERROR(section.Require("table", R"("sessions", or a `query` if there is none)"));
    RETURN_IF_ERROR(section.Require("finished_at_ms", R"x("1000 * unixepoch(ended_at)")x"));
  } else if (section.Has("table") || section.Has("finished_at_ms")) {
    return section.Fail("query", "`query` takes the place of `table` and `finished_at_ms`",
                        "keep either `query` or the other two");
  }
  return sessions;
}

const TableSpec* FindTable(const ProjectSpec& spec, std::string_view name) {
  const auto found = std::ranges::find_if(
      spec.tables, [&](const TableSpec& table) { return SameName(table.name, name); });
  return found == spec.tables.end() ? nullptr : &*found;
}

absl::Status CheckLinkToSession(const Section& entry, const TableSpec& table, size_t key_columns) {
  if (entry.Has("session_key") == (entry.Has("parent") || entry.Has("parent_key"))) {
    return entry.Fail("session_key",
                      fmt::format("table `{}` needs exactly one way to its session", table.name),
                      "give it either `session_key`, or `parent` and `parent_key`");
  }
  if (entry.Has("session_key")) {
    if (table.session_key.size() == key_columns) {
      return absl::OkStatus();
    }
    return entry.Fail("session_key",
                      fmt::format("`session_key` of table `{}` has {} columns, but `key` has {}",
                                  table.name, table.session_key.size(), key_columns),
                      "name one column for each in `projects.sessions.key`, in the same order");
  }
  RETURN_IF_ERROR(entry.Require("parent", R"("messages")"));
  if (table.parent_key.empty()) {
    return entry.Fail(
        "parent_key",
        fmt::format("table `{}` needs a `parent_key`, to reach its parent", table.name),
        R"(write a line such as parent_key = { message_id = "id" })");
  }
  return absl::OkStatus();
}

// `spec` holds the sessions, and the tables that came before this one.
absl::StatusOr<TableSpec> ReadTable(const Section& entry, const ProjectSpec& spec) {
  RETURN_IF_ERROR(entry.Read({}, {"name", "session_key", "parent", "parent_key", "search",
                                  "renamed_from", "renamed_columns", "dropped_columns"}));
  RETURN_IF_ERROR(entry.Require("name", R"("messages")"));
  TableSpec table;
  ASSIGN_OR_RETURN(table.name, entry.Text("name"));
  ASSIGN_OR_RETURN(table.session_key, entry.NameList("session_key"));
  ASSIGN_OR_RETURN(table.parent, entry.Text("parent"));
  ASSIGN_OR_RETURN(table.parent_key, entry.NameMap("parent_key"));
  ASSIGN_OR_RETURN(table.search, entry.NameList("search"));
  ASSIGN_OR_RETURN(table.renamed_from, entry.NameList("renamed_from"));
  ASSIGN_OR_RETURN(table.renamed_columns, entry.NameMap("renamed_columns"));
  ASSIGN_OR_RETURN(table.dropped_columns, entry.NameList("dropped_columns"));
  if (SameName(table.name, spec.sessions.table)) {
    return entry.Fail("name",
                      fmt::format("table `{}` is the anchor, which stays in the root", table.name),
                      "remove this [[projects.tables]] entry");
  }
  if (FindTable(spec, table.name) != nullptr) {
    return entry.Fail("name", fmt::format("table `{}` is listed twice", table.name),
                      "remove one of its [[projects.tables]] entries");
  }
  RETURN_IF_ERROR(CheckLinkToSession(entry, table, spec.sessions.key.size()));
  return table;
}

absl::Status CheckParent(const Section& entry, const TableSpec& table, const ProjectSpec& spec) {
  if (!table.parent.empty() && FindTable(spec, table.parent) == nullptr) {
    return entry.Fail("parent",
                      fmt::format("the parent of table `{}`, `{}`, is not a moved table",
                                  table.name, table.parent),
                      SameName(table.parent, spec.sessions.table)
                          ? "a table that refers to the anchor takes `session_key`, not `parent`"
                          : "correct the name, or add a [[projects.tables]] entry for it");
  }
  const TableSpec* ancestor = &table;
  for (size_t steps = 0; ancestor != nullptr; ++steps) {
    if (steps == spec.tables.size()) {
      return entry.Fail("parent", fmt::format("the parents of table `{}` form a cycle", table.name),
                        "give one of them a `session_key` in place of its `parent`");
    }
    ancestor = FindTable(spec, ancestor->parent);
  }
  return absl::OkStatus();
}

absl::Status ReadTables(const Section& project, ProjectSpec& spec) {
  ASSIGN_OR_RETURN(const std::vector<Section> entries, project.Children("tables"));
  if (entries.empty()) {
    return project.Fail("tables", fmt::format("project `{}` has no tables to move", spec.name),
                        "add a [[projects.tables]] entry for each");
  }
  for (const Section& entry : entries) {
    ASSIGN_OR_RETURN(TableSpec table, ReadTable(entry, spec));
    spec.tables.push_back(std::move(table));
  }
  for (size_t i = 0; i < entries.size(); ++i) {
    RETURN_IF_ERROR(CheckParent(entries[i], spec.tables[i], spec));
  }
  return absl::OkStatus();
}

absl::Status RefuseSharedRoot(const Section& entry, const ProjectConfig& project,
                              const Config& config) {
  for (const ProjectConfig& other : config.projects) {
    std::error_code missing;
    // A repeated name is the caller's to report.
    if (other.spec.name != project.spec.name && other.node == project.node &&
        (other.spec.root.lexically_normal() == project.spec.root.lexically_normal() ||
         std::filesystem::equivalent(other.spec.root, project.spec.root, missing))) {
      return entry.Fail("root",
                        fmt::format("projects `{}` and `{}` have the same root", other.spec.name,
                                    project.spec.name),
                        "describe each database in one project");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ProjectConfig> ReadProject(const Section& entry, const Config& config) {
  ProjectConfig project{.sweep = config.sweep, .upkeep = config.upkeep};
  ProjectSpec& spec = project.spec;
  RETURN_IF_ERROR(
      entry.Read({{"root", Path{&spec.root}}}, {"name", "node", "fire_triggers", "search_tokenizer",
                                                "sessions", "tables", "sweep", "gc", "feed"}));
  ASSIGN_OR_RETURN(spec.name, entry.Name());
  RETURN_IF_ERROR(entry.Require("root", R"("app.db")"));
  ASSIGN_OR_RETURN(project.node, ReadNodeReference(entry, config));
  RETURN_IF_ERROR(RefuseSharedRoot(entry, project, config));
  ASSIGN_OR_RETURN(spec.fire_triggers, entry.NameList("fire_triggers"));
  ASSIGN_OR_RETURN(const std::string tokenizer, entry.Text("search_tokenizer"));
  spec.search_tokenizer = tokenizer.empty() ? spec.search_tokenizer : tokenizer;
  ASSIGN_OR_RETURN(spec.sessions, ReadSessions(entry));
  RETURN_IF_ERROR(ReadTables(entry, spec));
  ASSIGN_OR_RETURN(const Section sweep, entry.Child("sweep"));
  RETURN_IF_ERROR(sweep.Read(SettingsOf(project.sweep)));
  ASSIGN_OR_RETURN(const Section feed, entry.Child("feed"));
  RETURN_IF_ERROR(feed.Read(SettingsOf(spec.feed)));
  ASSIGN_OR_RETURN(const Section gc, entry.Child("gc"));
  RETURN_IF_ERROR(gc.Read(SettingsOf(project.upkeep.gc)));
  return project;
}

absl::StatusOr<std::string> ReadNodeReference(const Section& entry, const Config& config) {
  ASSIGN_OR_RETURN(std::string node, entry.Text("node"));
  if (!node.empty() &&
      std::ranges::find(config.nodes, node, &NodeConfig::name) == config.nodes.end()) {
    return entry.Fail("node", fmt::format("there is no node named `{}`", node),
                      "correct the name, or add a [[nodes]] entry for it");
  }
  return node;
}

}  // namespace coldshard::config

#include "server/init/render.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "server/config/names.h"
#include "server/init/words.h"
#include "storage/sql/quote.h"

namespace coldshard::init {
namespace {

std::string TomlEscaped(std::string_view text, bool multi_line) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      escaped += {'\\', c};
    } else if (absl::ascii_iscntrl(c) && !(multi_line && c == '\n')) {
      escaped += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string TomlString(std::string_view text) {
  return fmt::format(R"("{}")", TomlEscaped(text, /*multi_line=*/false));
}

std::string TomlList(const std::vector<std::string>& items) {
  return fmt::format("[{}]", Join(items, ", ", TomlString));
}

std::string Comment(std::string_view text) { return fmt::format("# {}\n", Printable(text)); }

std::string RenderFinish(const Draft& draft) {
  const bool anchored = !draft.anchor.empty();
  const std::string_view key = anchored ? "finished_at_ms" : "query";
  const std::string out =
      Comment("When a session finished, in Unix milliseconds. NULL keeps it in the database.");
  if (!draft.finished_sql.empty()) {
    return out + Comment(fmt::format("Here: {}.", draft.finished_why)) +
           fmt::format("{} = \"\"\"\n{}\"\"\"\n", key,
                       TomlEscaped(draft.finished_sql, /*multi_line=*/true));
  }
  const TableSpec& table = draft.tables.front().spec;
  const std::string example =
      anchored ? "1000 * unixepoch(YOUR_COLUMN)"
               : fmt::format("SELECT {0}, max(YOUR_COLUMN) AS finished_at_ms FROM {1} GROUP BY {0}",
                             ReadableName(draft.key[0]), ReadableName(table.name));
  return out + Comment(fmt::format("Complete this line: {}.", draft.finished_why)) +
         Comment(fmt::format("{} = {}", key, TomlString(example)));
}

std::string RenderTable(const MovedTable& table) {
  const TableSpec& spec = table.spec;
  std::string out = "\n" + Comment(fmt::format("Moves: {}.", table.why)) +
                    fmt::format("[[projects.tables]]\nname = {}\n", TomlString(spec.name));
  if (spec.parent.empty()) {
    out += fmt::format("session_key = {}\n", TomlList(spec.session_key));
  } else {
    out += fmt::format("parent = {}\nparent_key = {{ {} }}\n", TomlString(spec.parent),
                       Join(spec.parent_key, ", ", [](const auto& pair) {
                         return TomlString(pair.first) + " = " + TomlString(pair.second);
                       }));
  }
  if (!spec.search.empty()) {
    out += fmt::format("search = {}\n", TomlList(spec.search));
  }
  return out;
}

}  // namespace

std::string ProjectNameFrom(std::string_view text) {
  std::string name(text.substr(0, kMaxNameLength));
  std::ranges::replace_if(name, std::not_fn(IsNameCharacter), '_');
  return name;
}

std::string RenderConfig(const Draft& draft, std::string_view name,
                         const std::filesystem::path& root) {
  std::string out = fmt::format(
      R"(# Drafted by `coldshard init`. Read it over, then run `coldshard check`.
# Once a session is archived, the application's own queries no longer see its rows in the moved
# tables: it reads them through coldshard, or restores the session.

data_dir = "data"  # The journal and the archive. Back it up with the database.

[sweep]
grace = "7d"  # How long a finished session stays in the database.

[[projects]]
name = {}
root = {}

)",
      TomlString(name), TomlString(root.string()));
  out += Comment(fmt::format("Sessions: {}.", draft.sessions_why)) + "[projects.sessions]\n";
  if (!draft.anchor.empty()) {
    out += fmt::format("table = {}  # Its rows stay in the database.\n", TomlString(draft.anchor));
  }
  out += fmt::format("key = {}\n", TomlList(draft.key)) + RenderFinish(draft);
  out += Join(draft.tables, "", RenderTable);
  if (!draft.left_out.empty()) {
    out += "\n" + Comment("Left out, so these stay in the database:");
  }
  for (const LeftOutTable& table : draft.left_out) {
    out += Comment(fmt::format("  {}: {}.", table.name, table.why));
  }
  return out;
}

std::vector<std::string> DescribeDraft(const Draft& draft) {
  std::vector<std::string> lines = {
      fmt::format("Sessions  {}({}): {}", draft.anchor, fmt::join(draft.key, ", "),
                  draft.sessions_why),
      fmt::format("Finished  {}{}", draft.finished_sql.empty() ? "unknown: " : "",
                  draft.finished_why)};
  for (const MovedTable& table : draft.tables) {
    lines.push_back(fmt::format("Moves     {}: {}", table.spec.name, table.why));
  }
  for (const LeftOutTable& table : draft.left_out) {
    lines.push_back(fmt::format("Left out  {}: {}", table.name, table.why));
  }
  return lines;
}

}  // namespace coldshard::init

#include <fmt/ranges.h>

#include <limits>

#include "base/text.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/json.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct ReadArguments {
  std::vector<std::string> key;
  ReadOptions options;
  int64_t limit = std::numeric_limits<int64_t>::max();
};

// Cells are escaped, so a tab or a line break in the output is always ours.
template <typename Cells, typename Text>
std::string TabSeparated(const Cells& cells, const Text& text) {
  std::vector<std::string> escaped;
  escaped.reserve(cells.size());
  for (const auto& cell : cells) {
    escaped.push_back(Printable(text(cell)));
  }
  return fmt::to_string(fmt::join(escaped, "\t"));
}

absl::Status Read(Context& context, const ReadArguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  RowIterator rows = client.Rows(KeyOf(arguments.key), arguments.options);
  std::string heading;
  for (int64_t printed = 0; printed < arguments.limit && rows.Next(); ++printed) {
    if (context.console().json()) {
      RETURN_IF_ERROR(Console::Emit(RowToJson(rows.table(), rows.columns(), rows.row())));
      continue;
    }
    if (printed == 0 || rows.table() != heading) {
      heading = rows.table();
      RETURN_IF_ERROR(
          Console::Emit(fmt::format("{}# {}\n{}", printed == 0 ? "" : "\n", Printable(heading),
                                    TabSeparated(rows.columns(), std::identity()))));
    }
    RETURN_IF_ERROR(Console::Emit(TabSeparated(rows.row().values(), FormatValue)));
  }
  return rows.status();
}

}  // namespace

Verb ReadVerb() {
  auto arguments = std::make_shared<ReadArguments>();
  return {"read",
          "Print a session's rows, from either tier",
          {KeyOption(arguments->key),
           {"--table TABLE", &arguments->options.table, "Only this table"},
           {"--newest-first", &arguments->options.newest_first, "Reverse the order of rows"},
           {"--limit N", &arguments->limit, "Stop after this many rows"}},
          [arguments](Context& context) { return Read(context, *arguments); }};
}

}  // namespace coldshard::cli

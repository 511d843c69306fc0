#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

constexpr std::string_view kMigrationColumns = "{:>8}  {:<9}  {:<9}  {:>11}  {:<20}  {}";

std::vector<std::string> DescribeMigration(const v1::Migration& migration) {
  std::vector<std::string> lines = {
      fmt::format(kMigrationColumns, migration.id(), FormatEnum(migration.direction()),
                  FormatEnum(migration.state()), FormatCount(migration.rows()),
                  FormatMoment(migration.updated_at_ms()), FormatKey(migration.key()))};
  if (!migration.error().empty()) {
    const std::string outcome = migration.outcome().empty() ? "" : migration.outcome() + ": ";
    for (const std::string& line : SplitLines(outcome + migration.error())) {
      lines.push_back(fmt::format("{:10}{}", "", line));
    }
  }
  return lines;
}

absl::Status ListMigrations(Context& context, bool all) {
  const Console& console = context.console();
  auto request = context.NewRequest<v1::ListMigrationsRequest>();
  request.set_include_closed(all);
  request.set_page_size(1000);
  int64_t listed = 0;
  do {
    ASSIGN_OR_RETURN(const auto page, context.CallAdmin(&AdminStub::ListMigrations, request));
    for (const v1::Migration& migration : page.migrations()) {
      if (listed++ == 0) {
        RETURN_IF_ERROR(console.Say({fmt::format(kMigrationColumns, "ID", "DIRECTION", "STATE",
                                                 "ROWS", "UPDATED", "SESSION")}));
      }
      RETURN_IF_ERROR(console.Show(migration, DescribeMigration(migration)));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  if (listed == 0) {
    return console.Say({all ? "No migrations." : "No open migrations. --all lists finished ones."});
  }
  return absl::OkStatus();
}

}  // namespace

Verb MigrationsVerb() {
  auto all = std::make_shared<bool>();
  return {"migrations",
          "List unfinished migrations, newest first",
          {{"--all", all.get(), "Also the purged and the abandoned"}},
          [all](Context& context) { return ListMigrations(context, *all); }};
}

}  // namespace coldshard::cli

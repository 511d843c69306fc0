#include <fmt/core.h>

#include "client/cli/format.h"
#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status ExplainCheck(const Console& console, const v1::CheckResponse& check) {
  for (const v1::Finding& finding : check.findings()) {
    RETURN_IF_ERROR(console.Say(SplitLines(
        fmt::format("{}: {}", finding.blocker() ? "blocker" : "note", finding.message()))));
    if (!finding.remedy().empty()) {
      RETURN_IF_ERROR(console.Say(SplitLines("  next:  " + finding.remedy())));
    }
  }
  SessionReports reports(console);
  for (const v1::SessionReport& report : check.blocked()) {
    RETURN_IF_ERROR(reports.Add(report));
  }
  return reports.Finish();
}

std::vector<std::string> DescribeForecast(const v1::CheckResponse& check) {
  std::vector<std::string> lines = {
      fmt::format("The root: {}.", FormatSpace(check.root())),
      fmt::format("A drain would archive {} ({}) and free about {}.",
                  FormatCount(check.sessions(), "session"), FormatCount(check.rows(), "row"),
                  FormatBytes(check.freed_bytes()))};
  if (check.blocked_sessions() > 0) {
    lines.push_back(
        fmt::format("Blocked for now: {}.", FormatCount(check.blocked_sessions(), "session")));
  }
  lines.emplace_back(
      "Direct SQL does not see archived rows, and inserts into an archived session fail.");
  lines.emplace_back("Ask the view coldshard_archived in the same transaction, or use the API.");
  return lines;
}

absl::Status Check(Context& context) {
  const Console& console = context.console();
  ASSIGN_OR_RETURN(const auto check,
                   context.CallAdmin(&AdminStub::Check, context.NewRequest<v1::CheckRequest>()));
  RETURN_IF_ERROR(console.json() ? console.Show(check, {}) : ExplainCheck(console, check));
  const int64_t blockers = std::count_if(check.findings().begin(), check.findings().end(),
                                         [](const v1::Finding& found) { return found.blocker(); });
  if (blockers > 0) {
    return Error(
        Reason::kUnsafeSchema,
        fmt::format("found {}: nothing can be archived yet", FormatCount(blockers, "blocker")),
        "apply each remedy above, then run `coldshard check` again");
  }
  return console.Say(DescribeForecast(check));
}

}  // namespace

Verb CheckVerb() {
  return {"check", "Test the config against the root, and forecast a drain", {}, Check};
}

}  // namespace coldshard::cli

#include <fmt/core.h>

#include "client/cli/format.h"
#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct SweepArguments {
  bool until_drained = false;
  bool dry_run = false;
};

std::vector<std::string> DescribeSweep(const v1::Summary& summary, bool dry_run) {
  std::vector<std::string> lines;
  const bool backlog = summary.backlog_sessions() > 0;
  const bool held_back = summary.blocked_sessions() + summary.failed_sessions() > 0;
  if (dry_run) {
    lines.push_back(fmt::format("Would archive {}: {}. Nothing was changed.",
                                FormatCount(summary.sessions(), "session"),
                                FormatCount(summary.rows(), "row")));
  } else if (summary.sessions() > 0) {
    lines.push_back(DescribeWork("Archived", summary));
  } else if (backlog || held_back) {
    lines.emplace_back("Moved nothing, despite a backlog.");
  } else {
    lines.emplace_back("Nothing to archive: no session in the root is past its grace period.");
  }
  if (summary.blocked_sessions() > 0) {
    lines.push_back(
        fmt::format("Blocked for now: {}.", FormatCount(summary.blocked_sessions(), "session")));
  }
  if (backlog && !dry_run) {
    lines.push_back(fmt::format("Backlog: {}, {}.",
                                FormatCount(summary.backlog_sessions(), "session"),
                                FormatCount(summary.backlog_rows(), "row")));
  }
  if (!summary.stopped_by().empty()) {
    lines.push_back(fmt::format("Stopped by: {}.", summary.stopped_by()));
  }
  return lines;
}

absl::Status Sweep(Context& context, const SweepArguments& arguments) {
  auto request = context.NewRequest<v1::SweepRequest>();
  request.set_until_drained(arguments.until_drained);
  request.set_dry_run(arguments.dry_run);
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &AdminStub::Sweep, request));
  RETURN_IF_ERROR(context.console().Show(summary, DescribeSweep(summary, arguments.dry_run)));
  if (summary.failed_sessions() > 0) {
    return Error(
        Reason::kUnknown,
        fmt::format("{} failed to move", FormatCount(summary.failed_sessions(), "session")),
        "coldshard migrations");
  }
  return absl::OkStatus();
}

}  // namespace

Verb SweepVerb() {
  auto arguments = std::make_shared<SweepArguments>();
  return {"sweep",
          "Archive finished sessions, largest first",
          {{"--until-drained", &arguments->until_drained, "Go on until nothing eligible is left"},
           {"--dry-run", &arguments->dry_run, "Make the real checks, and change nothing"}},
          [arguments](Context& context) { return Sweep(context, *arguments); }};
}

}  // namespace coldshard::cli

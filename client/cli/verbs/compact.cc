#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

std::vector<std::string> DescribeCompaction(const v1::CompactResponse& forecast) {
  return {fmt::format("The root: {}.", FormatSpace(forecast.before())),
          fmt::format("Compacting pauses the application's writes for about {}, and needs {} of "
                      "spare disk ({} available).",
                      FormatTimeSpan(absl::Milliseconds(forecast.forecast_pause_ms())),
                      FormatBytes(forecast.spare_disk_needed_bytes()),
                      FormatBytes(forecast.before().disk_free_bytes()))};
}

absl::Status Compact(Context& context, bool dry_run) {
  const Console& console = context.console();
  auto request = context.NewRequest<v1::CompactRequest>();
  request.set_dry_run(true);
  ASSIGN_OR_RETURN(const auto forecast, context.CallAdmin(&AdminStub::Compact, request));
  if (dry_run) {
    return console.Show(forecast, DescribeCompaction(forecast));
  }
  RETURN_IF_ERROR(console.Say(DescribeCompaction(forecast)));
  request.set_dry_run(false);
  ASSIGN_OR_RETURN(const auto result, context.CallAdmin(&AdminStub::Compact, request));
  return console.Show(result, {fmt::format("Compacted the root from {} to {}.",
                                           FormatBytes(result.before().file_bytes()),
                                           FormatBytes(result.after().file_bytes()))});
}

}  // namespace

Verb CompactVerb() {
  auto dry_run = std::make_shared<bool>();
  return {"compact",
          "Shrink the root's file; the application's writes wait meanwhile",
          {{"--dry-run", dry_run.get(), "Only forecast the pause and the spare disk"}},
          [dry_run](Context& context) { return Compact(context, *dry_run); }};
}

}  // namespace coldshard::cli

#include "client/cli/long_call.h"

#include <fmt/core.h>

#include "client/cli/format.h"

namespace coldshard::cli {
namespace {

constexpr int64_t kReportsShownPerReason = 10;

}  // namespace

absl::Status SessionReports::Add(const v1::SessionReport& report) {
  const std::string key = FormatKey(report.key());
  const std::string& reason = report.failure().reason();
  std::vector<std::string> lines;
  if (++counts_[report.has_failure() && reason.empty() ? "UNKNOWN" : reason] <=
      kReportsShownPerReason) {
    if (report.has_failure()) {
      AppendFailure(fmt::format("session {}: ", key), report.failure(), lines);
    } else {
      lines.push_back(fmt::format("would move {} ({})", key, FormatCount(report.rows(), "row")));
    }
  }
  return console_.Show(report, lines);
}

absl::Status SessionReports::Finish() const {
  std::vector<std::string> lines;
  for (const auto& [reason, count] : counts_) {
    if (count > kReportsShownPerReason) {
      lines.push_back(fmt::format("... and {} more {} (--json lists them)",
                                  FormatCount(count - kReportsShownPerReason),
                                  reason.empty() ? "that would move" : "with " + reason));
    }
  }
  return console_.Say(lines);
}

std::string DescribeWork(std::string_view past_tense, const v1::Summary& summary) {
  std::string line =
      fmt::format("{} {}: {}", past_tense, FormatCount(summary.sessions(), "session"),
                  FormatCount(summary.rows(), "row"));
  if (summary.bytes() > 0) {
    line += ", " + FormatBytes(summary.bytes());
  }
  if (summary.stored_bytes() > 0) {
    line += fmt::format(" ({} compressed)", FormatBytes(summary.stored_bytes()));
  }
  return fmt::format("{} in {}.", line, FormatTimeSpan(absl::Milliseconds(summary.elapsed_ms())));
}

absl::Status ConcludeMoves(const Console& console, const v1::Summary& summary,
                           std::string_view past_tense, std::string_view if_idle) {
  const int64_t stayed = summary.failed_sessions() + summary.blocked_sessions();
  const bool idle = summary.sessions() == 0 && stayed == 0;
  RETURN_IF_ERROR(
      console.Show(summary, {idle ? std::string(if_idle) : DescribeWork(past_tense, summary)}));
  if (stayed > 0) {
    return Error(Reason::kUnknown,
                 fmt::format("{} could not be moved", FormatCount(stayed, "session")),
                 "deal with the causes listed above, then run the same command again");
  }
  return absl::OkStatus();
}

absl::Status ConcludeChecks(const Console& console, const v1::Summary& summary,
                            std::string_view past_tense) {
  RETURN_IF_ERROR(console.Show(summary, {DescribeWork(past_tense, summary)}));
  if (summary.failed_sessions() > 0) {
    return Error(
        Reason::kDamaged,
        fmt::format("{} failed verification", FormatCount(summary.failed_sessions(), "session")),
        "bring back the shards named above, from a backup if they are damaged");
  }
  return absl::OkStatus();
}

}  // namespace coldshard::cli

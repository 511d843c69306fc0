#include "client/cli/index_status.h"

#include <fmt/format.h>

#include "absl/time/clock.h"
#include "client/cli/format.h"

namespace coldshard::cli {
namespace {

void AppendRebuild(const v1::RebuildStatus& rebuild, std::vector<std::string>& lines) {
  lines.push_back(Labelled(
      rebuild.roll_back() ? "  Rollback" : "  Rebuild",
      fmt::format("generation {}, {}", rebuild.generation(), FormatEnum(rebuild.liveness()))));
  lines.push_back(Labelled(
      "  Owner",
      fmt::format("{}, pid {}, build {}, epoch {}; heartbeat {} ago", rebuild.host(), rebuild.pid(),
                  rebuild.build(), rebuild.epoch(),
                  FormatTimeSpan(absl::Now() - absl::FromUnixMillis(rebuild.heartbeat_ms())))));
  lines.push_back(Labelled(
      "  Progress",
      fmt::format("{} of {} copies, cursor at copy {}; {} arrived after copy {}, the snapshot",
                  FormatCount(rebuild.indexed_copies()),
                  FormatCount(rebuild.indexed_copies() + rebuild.pending_copies()),
                  rebuild.cursor(), FormatCount(rebuild.arrived_copies()), rebuild.snapshot())));
  for (const std::string& line : SplitLines(rebuild.error())) {
    if (!line.empty()) {
      lines.push_back(Labelled("  Error", line));
    }
  }
}

}  // namespace

std::vector<std::string> DescribeIndex(const v1::IndexStatus& index) {
  std::vector<std::string> lines;
  const std::string label = Labelled("Index", index.shard() + ": ");
  if (index.has_failure()) {
    AppendFailure(label, index.failure(), lines);
    return lines;
  }
  lines.push_back(
      label +
      (index.active_generation() == 0
           ? "none yet"
           : fmt::format("generation {}, {}, schema {}", index.active_generation(),
                         FormatCount(index.indexed_rows(), "row"), index.schema_version())));
  if (index.previous_generation() != 0) {
    lines.back() += fmt::format("; generation {} is kept", index.previous_generation());
  }
  if (index.drifted()) {
    lines.push_back(Labelled("  Drifted", "the config has other columns or another tokenizer"));
  }
  if (!index.damage().empty()) {
    lines.push_back(Labelled("  Damaged", index.damage()));
  }
  if (index.skipped_copies() > 0) {
    lines.push_back(
        Labelled("  Skipped", "damaged copies: " + FormatCount(index.skipped_copies())));
  }
  if (index.has_rebuild()) {
    AppendRebuild(index.rebuild(), lines);
  }
  if (!index.recovery().empty()) {
    lines.push_back(Labelled("  Next", index.recovery()));
  }
  return lines;
}

}  // namespace coldshard::cli

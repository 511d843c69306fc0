#include <fmt/ranges.h>

#include <map>

#include "absl/time/clock.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/index_status.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

std::string DescribeOpenMigrations(const v1::GetStatusResponse& status) {
  const std::map<std::string, int64_t> sorted(status.open_migrations().begin(),
                                              status.open_migrations().end());
  std::vector<std::string> counts;
  for (const auto& [state, count] : sorted) {
    if (count > 0) {
      counts.push_back(fmt::format("{} {}", FormatCount(count), state));
    }
  }
  return counts.empty() ? "none open" : fmt::to_string(fmt::join(counts, ", "));
}

void AppendStores(const v1::GetStatusResponse& status, std::vector<std::string>& lines) {
  if (status.has_root_failure()) {
    AppendFailure(Labelled("Root"), status.root_failure(), lines);
  } else {
    lines.push_back(Labelled("Root", FormatSpace(status.root())));
  }
  for (const v1::ShardStatus& shard : status.shards()) {
    AppendShard(Labelled("Shard", shard.name()), shard, lines);
  }
}

std::string Ago(int64_t time_ms) {
  return FormatTimeSpan(absl::Now() - absl::FromUnixMillis(time_ms)) + " ago";
}

void AppendUpkeep(const v1::UpkeepStatus& upkeep, std::vector<std::string>& lines) {
  lines.push_back(Labelled(
      "Garbage",
      upkeep.collected_at_ms() == 0
          ? "never collected"
          : fmt::format("collected {}; spare copies: {} waiting ({}), {} kept; {} queued",
                        Ago(upkeep.collected_at_ms()), FormatCount(upkeep.waiting_copies()),
                        FormatBytes(upkeep.waiting_bytes()), FormatCount(upkeep.kept_copies()),
                        FormatCount(upkeep.orphans(), "orphan"))));
  if (!upkeep.collection_failure().empty()) {
    v1::Failure failure;
    failure.set_message(upkeep.collection_failure());
    AppendFailure(Labelled("GC stopped"), failure, lines);
  }
  lines.push_back(
      Labelled("Scrub", upkeep.scrub_started_at_ms() == 0
                            ? "never run"
                            : fmt::format("{}, begun {}; {} damaged",
                                          upkeep.scrub_under_way() ? "under way" : "complete",
                                          Ago(upkeep.scrub_started_at_ms()),
                                          FormatCount(upkeep.damaged_sessions(), "session"))));
  for (const v1::DamagedSession& damaged : upkeep.damaged()) {
    lines.push_back(Labelled("Damaged", FormatKey(damaged.key())));
  }
}

std::vector<std::string> DescribeStatus(const v1::GetStatusResponse& status) {
  std::vector<std::string> lines = {Labelled("Project", status.project())};
  AppendStores(status, lines);
  const auto add = [&](std::string_view label, std::string_view text) {
    lines.push_back(Labelled(label, text));
  };
  add("Archived",
      fmt::format("{}, {}, {} ({} compressed)", FormatCount(status.archived_sessions(), "session"),
                  FormatCount(status.archived_rows(), "row"), FormatBytes(status.archived_bytes()),
                  FormatBytes(status.stored_bytes())));
  if (status.anchorless_sessions() > 0) {
    add("Anchorless", fmt::format("{} whose anchor row was deleted; collected only under CASCADE",
                                  FormatCount(status.anchorless_sessions(), "archived session")));
  }
  add("Backlog",
      fmt::format("{}, {}, as of the last sweep", FormatCount(status.backlog_sessions(), "session"),
                  FormatCount(status.backlog_rows(), "row")));
  add("Flow",
      fmt::format("{} drained, {} became eligible, this hour and the last",
                  FormatCount(status.drained_rows(), "row"), FormatCount(status.inflow_rows())));
  add("Migrations", DescribeOpenMigrations(status));
  for (const v1::IndexStatus& index : status.indexes()) {
    const std::vector<std::string> more = DescribeIndex(index);
    lines.insert(lines.end(), more.begin(), more.end());
  }
  if (status.has_feed()) {
    const v1::FeedStatus& feed = status.feed();
    add("Feed", feed.epoch().empty()
                    ? "starts at its first read or sweep"
                    : fmt::format("at revision {}, with {} captured since", feed.head(),
                                  FormatCount(feed.logged_writes(), "write")));
    for (const v1::FeedConsumer& consumer : feed.consumers()) {
      AppendConsumer(Labelled("Consumer"), consumer, lines);
    }
  }
  AppendUpkeep(status.upkeep(), lines);
  if (status.frozen()) {
    add("Frozen", status.frozen_reason().empty() ? "yes" : status.frozen_reason());
  }
  if (status.breaker_open()) {
    add("Breaker", "open: the sweep only probes, until a move succeeds or `coldshard unfreeze`");
  }
  return lines;
}

absl::Status ShowStatus(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::GetStatus,
                                                       context.NewRequest<v1::GetStatusRequest>()));
  return context.console().Show(reply, DescribeStatus(reply));
}

}  // namespace

Verb StatusVerb() { return {"status", "Show sizes, backlog and health", {}, ShowStatus}; }

}  // namespace coldshard::cli

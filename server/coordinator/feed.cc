#include "server/coordinator/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "server/config/names.h"
#include "server/log.h"
#include "storage/feed/cursor.h"
#include "storage/feed/root_feed.h"
#include "storage/journal/projects.h"

namespace coldshard {
namespace {

absl::Status RequireFeed(const Project& project) {
  return project.feed() != nullptr
             ? absl::OkStatus()
             : Error(Reason::kBadConfig,
                     fmt::format("project {} has its change feed off", project.name()),
                     "add [projects.feed] with enabled = true to its config");
}

absl::Status CheckConsumerName(const std::string& name) {
  if (!name.empty() && name.size() <= kMaxNameLength &&
      std::ranges::all_of(name, IsNameCharacter)) {
    return absl::OkStatus();
  }
  return Error(Reason::kBadRequest,
               fmt::format("\"{}\" is no name for a consumer", Printable(name)),
               fmt::format("use 1 to {} letters, digits, `_` and `-`", kMaxNameLength));
}

absl::StatusOr<std::vector<Consumer>> ConsumersOf(Project& project) {
  return project.journal().Get([&](JournalTxn& db) { return ListConsumers(db, project.name()); });
}

std::vector<std::string> CursorsOf(const std::vector<Consumer>& consumers) {
  std::vector<std::string> cursors;
  cursors.reserve(consumers.size());
  for (const Consumer& consumer : consumers) {
    cursors.push_back(consumer.cursor);
  }
  return cursors;
}

absl::StatusOr<FeedInfo> InspectCursors(Project& project, const std::vector<std::string>& cursors) {
  ASSIGN_OR_RETURN(const Binding binding, project.binding());
  ASSIGN_OR_RETURN(FeedInfo info, project.feed()->Inspect(binding, cursors));
  if (info.cursors.size() != cursors.size()) {
    return Error(Reason::kInternal, "the root did not answer for every cursor");
  }
  return info;
}

absl::Status CheckForwards(const Consumer& consumer, const FeedCursor& next) {
  ASSIGN_OR_RETURN(const FeedCursor last, DecodeCursor(consumer.cursor));
  RETURN_IF_ERROR(CheckKinds(last, next.kinds));
  if (next.position >= last.position) {
    return absl::OkStatus();
  }
  return Error(
      Reason::kBadRequest,
      fmt::format("consumer {} has committed revision {}, and cannot go back to {}", consumer.name,
                  last.position, next.position),
      "to read again from the start, run `coldshard consumers drop " + consumer.name + '`');
}

absl::Status Tend(Project& project) {
  ASSIGN_OR_RETURN(const ProjectState state, project.journal().Get([&](JournalTxn& db) {
    return ReadProject(db, project.name());
  }));
  // A root that was detached is frozen, and stays clear of our objects.
  RETURN_IF_ERROR(state.frozen_reason ? absl::OkStatus() : project.Claim(""));
  ASSIGN_OR_RETURN(const Binding binding, project.binding());
  ASSIGN_OR_RETURN(const std::vector<Consumer> consumers, ConsumersOf(project));
  return binding.store_id.empty() ? absl::OkStatus()
                                  : project.feed()->Tend(binding, CursorsOf(consumers));
}

}  // namespace

absl::StatusOr<std::string> OpenFeed(Project& project, const std::string& cursor,
                                     const std::string& consumer) {
  RETURN_IF_ERROR(RequireFeed(project));
  RETURN_IF_ERROR(consumer.empty() ? absl::OkStatus() : CheckConsumerName(consumer));
  RETURN_IF_ERROR(project.Describe("").status());
  RETURN_IF_ERROR(project.Claim(""));
  if (!cursor.empty()) {
    return cursor;
  }
  ASSIGN_OR_RETURN(const std::optional<Consumer> known, project.journal().Get([&](JournalTxn& db) {
    return FindConsumer(db, project.name(), consumer);
  }));
  return known ? known->cursor : "";
}

absl::Status CommitFeed(Project& project, const std::string& consumer, const std::string& cursor) {
  RETURN_IF_ERROR(RequireFeed(project));
  RETURN_IF_ERROR(CheckConsumerName(consumer));
  ASSIGN_OR_RETURN(const FeedCursor next, DecodeCursor(cursor));
  const auto find = [&](JournalTxn& db) { return FindConsumer(db, project.name(), consumer); };
  ASSIGN_OR_RETURN(const std::optional<Consumer> judged, project.journal().Get(find));
  ASSIGN_OR_RETURN(const FeedInfo info,
                   InspectCursors(project, {cursor, judged ? judged->cursor : cursor}));
  RETURN_IF_ERROR(info.cursors[0]);
  return project.journal().Write([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(const std::optional<Consumer> known, find(db));
    // A place that is lost has no order with the new one, which is a resync.
    const bool lost = known && judged && known->cursor == judged->cursor &&
                      Is(info.cursors[1], Reason::kResyncRequired);
    RETURN_IF_ERROR(known && !lost ? CheckForwards(*known, next) : absl::OkStatus());
    return SaveConsumer(db, project.name(), {consumer, cursor, project.journal().NowMs()});
  });
}

absl::StatusOr<FeedReport> ReportOnFeed(Project& project) {
  RETURN_IF_ERROR(RequireFeed(project));
  ASSIGN_OR_RETURN(const std::vector<Consumer> consumers, ConsumersOf(project));
  ASSIGN_OR_RETURN(const FeedInfo info, InspectCursors(project, CursorsOf(consumers)));
  FeedReport report{info.epoch, info.head, info.logged_writes};
  for (size_t i = 0; i < consumers.size(); ++i) {
    ASSIGN_OR_RETURN(FeedCursor cursor, DecodeCursor(consumers[i].cursor));
    const int64_t done = info.cursors[i].ok() ? cursor.position : 0;
    report.consumers.push_back({consumers[i], std::move(cursor.kinds), cursor.position,
                                info.head + info.logged_writes - done, info.cursors[i]});
  }
  return report;
}

void TendFeed(Project& project) {
  if (const absl::Status status = project.feed() == nullptr ? absl::OkStatus() : Tend(project);
      !status.ok()) {
    Log(LogLevel::kWarning, "feed_upkeep_failed",
        {{"project", project.name()}, {"error", MessageOf(status)}});
  }
}

absl::Status AnnounceRehomes(Project& project, const std::vector<Migration>& published) {
  if (project.feed() == nullptr) {
    return absl::OkStatus();
  }
  std::vector<Move> moves;
  for (const Migration& migration : published) {
    if (migration.plan.direction == Direction::kRehome) {
      moves.push_back({migration.lease(), migration.plan.key});
    }
  }
  ASSIGN_OR_RETURN(const Binding binding, project.binding());
  return moves.empty() ? absl::OkStatus() : project.feed()->AnnounceRehomes(binding, moves);
}

}  // namespace coldshard

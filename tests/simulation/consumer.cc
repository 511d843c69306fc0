#include "tests/simulation/consumer.h"

#include "server/coordinator/feed.h"
#include "tests/simulation/cells.h"

namespace coldshard::simulation {

absl::Status FeedConsumer::CatchUp() {
  return world_.Command(world_.AnyCoordinator(), "feed", [&](Coordinator& coordinator, Job&) {
    Project& project = coordinator.project();
    RETURN_IF_ERROR(OpenFeed(project, cursor_, "").status());
    ASSIGN_OR_RETURN(const Binding binding, project.binding());
    for (bool caught_up = false; !caught_up;) {
      const FeedRequest request{.cursor = cursor_, .page_size = world_.chaos().Pick({5, 100})};
      ASSIGN_OR_RETURN(const FeedPage page, world_.root().Run([&](RootNode& root) {
        return root.feed->Read(binding, request);
      }));
      Apply(page);
      caught_up = page.caught_up;
    }
    return CommitFeed(project, "replica", cursor_);
  });
}

void FeedConsumer::Apply(const FeedPage& page) {
  for (const Change& change : page.changes) {
    audit::Change plain{change.revision, change.event};
    if (change.kind != nullptr) {
      plain = {change.revision, change.row.empty() ? "delete" : "upsert", change.kind->name(),
               ToCells(change.key)};
      const audit::Cells row = ToCells(change.row);
      for (size_t i = 0; i < row.size(); ++i) {
        plain.columns[change.kind->table->info->columns[i].name] = row[i];
      }
    }
    replica_.Apply(plain);
  }
  cursor_ = page.cursor;
}

}  // namespace coldshard::simulation

#include "server/upkeep/background_upkeep.h"

#include <algorithm>
#include <utility>

#include "server/log.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/scrub.h"
#include "server/upkeep/shards.h"

namespace coldshard {

BackgroundUpkeep::BackgroundUpkeep(Estate estate) : estate_(std::move(estate)) {
  const UpkeepOptions& options = estate_.project->upkeep_options();
  if (options.gc.automatic) {
    Repeat("gc", options.gc.interval,
           [this](Job& job) { return Collect(estate_, job, {}).status(); });
  }
  if (options.scrub.automatic) {
    // Its cursor says when a cycle is due, so that a restart neither skips nor repeats one.
    Repeat("scrub", std::min(options.scrub.interval, absl::Minutes(1)),
           [this](Job& job) { return Scrub(*estate_.project, job, /*only_if_due=*/true); });
  }
  Repeat("drain", options.gc.interval,
         [this](Job& job) { return ResumeDrains(*estate_.project, job); });
}

BackgroundUpkeep::~BackgroundUpkeep() {
  stop_.Notify();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void BackgroundUpkeep::Repeat(std::string_view task, absl::Duration rest,
                              std::function<absl::Status(Job&)> work) {
  threads_.emplace_back([this, task, rest, work = std::move(work)] {
    while (!stop_.WaitForNotificationWithTimeout(rest)) {
      Job job({.cancelled = [&] { return stop_.HasBeenNotified(); }});
      const absl::Status status = work(job);
      if (!status.ok() && !Is(status, Reason::kFrozen) && !absl::IsCancelled(status)) {
        Log(LogLevel::kError, "upkeep_failed",
            {{"project", estate_.project->name()}, {"task", task}, {"error", MessageOf(status)}});
      }
    }
  });
}

}  // namespace coldshard

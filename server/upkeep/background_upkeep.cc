#include "server/upkeep/background_upkeep.h"

#include <algorithm>
#include <utility>

#include "server/coordinator/rest.h"
#include "server/log.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/scrub.h"
#include "server/upkeep/shards.h"

namespace coldshard {

BackgroundUpkeep::BackgroundUpkeep(Estate estate) : estate_(std::move(estate)) {
  const UpkeepOptions& options = estate_.project->upkeep_options();
  const auto gc_rest = [this] { return estate_.project->upkeep_options().gc.interval; };
  const auto scrub_rest = [this] {
    return std::min(estate_.project->upkeep_options().scrub.interval, absl::Minutes(1));
  };
  if (options.gc.automatic) {
    Repeat("gc", gc_rest, [this](Job& job) { return Collect(estate_, job, {}).status(); });
  }
  if (options.scrub.automatic) {
    // Its cursor says when a cycle is due, so that a restart neither skips nor repeats one.
    Repeat("scrub", scrub_rest,
           [this](Job& job) { return Scrub(*estate_.project, job, /*only_if_due=*/true); });
  }
  Repeat("drain", gc_rest, [this](Job& job) { return ResumeDrains(*estate_.project, job); });
}

BackgroundUpkeep::~BackgroundUpkeep() {
  stop_.Notify();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void BackgroundUpkeep::Repeat(std::string_view task, std::function<absl::Duration()> rest,
                              std::function<absl::Status(Job&)> work) {
  threads_.emplace_back([this, task, rest = std::move(rest), work = std::move(work)] {
    while (Rest(stop_, rest)) {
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

#include "server/coordinator/background_sweep.h"

#include <utility>

#include "server/coordinator/rest.h"
#include "server/coordinator/sweeper.h"
#include "server/log.h"

namespace coldshard {

BackgroundSweep::BackgroundSweep(std::shared_ptr<Project> project)
    : thread_([this, project = std::move(project)] { Run(*project); }) {}

BackgroundSweep::~BackgroundSweep() {
  stop_.Notify();
  thread_.join();
}

void BackgroundSweep::Run(Project& project) {
  Sweeper sweeper(project);
  bool go_on = true;
  while (Rest(stop_,
              [&] { return go_on ? absl::ZeroDuration() : project.sweep_options().interval; })) {
    Job job({.cancelled = [&] { return stop_.HasBeenNotified(); }});
    const absl::Status status = sweeper.Tick(job);
    const Tally tally = job.tally();
    const bool stalled =
        tally.sessions == 0 && tally.backlog.sessions > 0 && tally.stopped_by != "target size";
    const bool expected = status.ok() || Is(status, Reason::kFrozen) || absl::IsCancelled(status);
    LogLevel level = tally.sessions > 0 ? LogLevel::kInfo : LogLevel::kDebug;
    if (stalled || !expected) {
      level = LogLevel::kWarning;
    }
    Log(level, stalled ? "sweep_stalled" : "sweep",
        {{"project", project.name()},
         {"sessions", tally.sessions},
         {"rows", tally.moved.rows},
         {"blocked", tally.blocked_sessions},
         {"failed", tally.failed_sessions},
         {"backlog_sessions", tally.backlog.sessions},
         {"stopped_by", tally.stopped_by},
         {"error", MessageOf(status)}});
    go_on = status.ok() && tally.sessions > 0 && tally.backlog.sessions > 0;
  }
}

}  // namespace coldshard

#pragma once

#include <memory>
#include <thread>

#include "absl/synchronization/notification.h"
#include "server/coordinator/project.h"

namespace coldshard {

// Sweeps one project on its cadence, until destroyed. Ticks repeat at once while a backlog remains.
class BackgroundSweep {
 public:
  explicit BackgroundSweep(std::shared_ptr<Project> project);
  BackgroundSweep(const BackgroundSweep&) = delete;
  BackgroundSweep& operator=(const BackgroundSweep&) = delete;
  // Stops a running tick at its next durable step.
  ~BackgroundSweep();

 private:
  void Run(Project& project);

  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace coldshard

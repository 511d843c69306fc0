#pragma once

#include <functional>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "server/coordinator/job.h"
#include "server/upkeep/estate.h"

namespace coldshard {

// Collects, scrubs and finishes drains for one project, each on its cadence, until destroyed.
class BackgroundUpkeep {
 public:
  explicit BackgroundUpkeep(Estate estate);
  BackgroundUpkeep(const BackgroundUpkeep&) = delete;
  BackgroundUpkeep& operator=(const BackgroundUpkeep&) = delete;
  // Stops running work at its next durable step.
  ~BackgroundUpkeep();

 private:
  void Repeat(std::string_view task, std::function<absl::Duration()> rest,
              std::function<absl::Status(Job&)> work);

  const Estate estate_;
  absl::Notification stop_;
  std::vector<std::thread> threads_;
};

}  // namespace coldshard

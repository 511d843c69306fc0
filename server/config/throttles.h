// The settings that can be changed while the service runs. Each decides how fast work goes, and
// none what is kept or deleted.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace coldshard {

// By name, such as "sweep.row_budget", and spelled as in the config.
using ThrottleValues = std::map<std::string, std::string>;

// The options of one project that have throttles among them.
struct Pace {
  SweepOptions sweep;
  UpkeepOptions upkeep;
  StorageOptions storage;
};

// The project's configured options, with `overrides`. One that CheckThrottle would refuse, as a
// later release may have stored, is passed over.
Pace PaceOf(const Config& config, const ProjectConfig& project, const ThrottleValues& overrides);

// Every throttle.
ThrottleValues ThrottlesIn(const Pace& pace);

// Each gives BAD_REQUEST, with what would be accepted.
absl::Status CheckThrottleName(const std::string& name);
absl::Status CheckThrottle(const std::string& name, const std::string& value);

}  // namespace coldshard

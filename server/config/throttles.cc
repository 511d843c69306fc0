#include "server/config/throttles.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"
#include "server/config/settings.h"

namespace coldshard {
namespace {

constexpr auto kThrottleNames = std::to_array<std::string_view>({
    "gc.batch_sessions",
    "gc.interval",
    "scrub.bytes_per_second",
    "scrub.interval",
    "storage.lock_time",
    "storage.max_batch_rows",
    "storage.quiet_after",
    "storage.quiet_lock_time",
    "sweep.group_rows",
    "sweep.group_sessions",
    "sweep.interval",
    "sweep.row_budget",
    "sweep.session_ceiling",
    "sweep.survey_sessions",
    "sweep.target_root_bytes",
    "sweep.wall_time",
});

constexpr size_t kMostQuotedBytes = 100;

Config ConfigWith(const Pace& pace) {
  return {.sweep = pace.sweep, .storage = pace.storage, .upkeep = pace.upkeep};
}

// They point into `config`.
std::map<std::string, config::Setting> ThrottleSettings(Config& config) {
  std::map<std::string, config::Setting> found;
  for (const auto& [section, settings] : config::SettingsOf(config)) {
    for (const config::Setting& setting : settings) {
      std::string name = fmt::format("{}.{}", section, setting.name);
      if (std::ranges::count(kThrottleNames, name) > 0) {
        found.emplace(std::move(name), setting);
      }
    }
  }
  return found;
}

}  // namespace

Pace PaceOf(const Config& config, const ProjectConfig& project, const ThrottleValues& overrides) {
  Config changed = ConfigWith({project.sweep, project.upkeep, config.storage});
  for (const auto& [name, setting] : ThrottleSettings(changed)) {
    if (const auto found = overrides.find(name); found != overrides.end()) {
      static_cast<void>(config::Assign(setting, found->second, {}));
    }
  }
  return {changed.sweep, changed.upkeep, changed.storage};
}

ThrottleValues ThrottlesIn(const Pace& pace) {
  Config config = ConfigWith(pace);
  ThrottleValues values;
  for (const auto& [name, setting] : ThrottleSettings(config)) {
    values[name] = config::Spell(setting);
  }
  return values;
}

absl::Status CheckThrottleName(const std::string& name) {
  if (std::ranges::count(kThrottleNames, name) > 0) {
    return absl::OkStatus();
  }
  return Error(Reason::kBadRequest,
               fmt::format("`{}` is no throttle", Printable(name.substr(0, kMostQuotedBytes))),
               fmt::format("use one of {}", fmt::join(kThrottleNames, ", ")));
}

absl::Status CheckThrottle(const std::string& name, const std::string& value) {
  RETURN_IF_ERROR(CheckThrottleName(name));
  Config scratch;
  const config::Setting setting = ThrottleSettings(scratch).at(name);
  if (value.size() <= kMostQuotedBytes && config::Assign(setting, value, {})) {
    return absl::OkStatus();
  }
  return Error(
      Reason::kBadRequest,
      fmt::format(R"({} cannot be "{}")", name, Printable(value.substr(0, kMostQuotedBytes))),
      "set it to " + config::Expected(setting));
}

}  // namespace coldshard

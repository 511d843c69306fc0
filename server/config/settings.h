// Every scalar setting: its name, its field and its valid range. These tables drive the reading of
// TOML, the environment overrides and the errors for unknown keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/config/config.h"

namespace coldshard::config {

// Each kind of setting points at the field that it fills. Ranges include both ends.
struct Flag {
  bool* field;
};
struct Count {
  int64_t* field;
  int64_t min;
  int64_t max;
};
struct ByteSize {
  int64_t* field;
  int64_t min;
  int64_t max;
};
struct Duration {
  absl::Duration* field;
  absl::Duration min;
  absl::Duration max;
};
struct Choice {
  std::string* field;
  std::vector<std::string> choices;
};
// HOST:PORT, unix:PATH, or empty.
struct Address {
  std::string* field;
};
struct Path {
  std::filesystem::path* field;
};

// Any text, so that no error has cause to quote it.
struct Secret {
  std::string* field;
};

struct Setting {
  std::string_view name;
  std::variant<Flag, Count, ByteSize, Duration, Choice, Address, Path, Secret> kind;
};

struct SettingGroup {
  std::string_view section;  // Empty for the top level.
  std::vector<Setting> settings;
};

// The results point into their argument.
std::vector<SettingGroup> SettingsOf(Config& config);
std::vector<Setting> SettingsOf(SweepOptions& sweep);
std::vector<Setting> SettingsOf(FeedSpec& feed);
std::vector<Setting> SettingsOf(GcOptions& gc);

// Sets the field from `text`, with paths relative to `folder`. False, and the field is left as it
// was, if `text` is malformed or out of range.
[[nodiscard]] bool Assign(const Setting& setting, const std::string& text,
                          const std::filesystem::path& folder);

// What Assign accepts, such as "a whole number from 1 to 1000".
std::string Expected(const Setting& setting);

// The value of a Count, ByteSize or Duration, as Assign accepts it.
std::string Spell(const Setting& setting);

// Applies each COLDSHARD_<SECTION>_<NAME> variable that is set. Other COLDSHARD_* variables are
// ignored: Kubernetes defines some for any service of that name.
absl::Status ApplyEnvironment(Config& config, const std::filesystem::path& folder);

}  // namespace coldshard::config

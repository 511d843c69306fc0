#include "server/config/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/text.h"

namespace coldshard::config {
namespace {

constexpr int64_t kGiB = 1024 * kMiB;
constexpr int64_t kTiB = 1024 * kGiB;
constexpr int64_t kBillion = 1'000'000'000;
constexpr int64_t kTrillion = 1000 * kBillion;
constexpr absl::Duration kNoTime = absl::ZeroDuration();
constexpr absl::Duration kMillisecond = absl::Milliseconds(1);
constexpr absl::Duration kHour = absl::Hours(1);
constexpr absl::Duration kDay = absl::Hours(24);
constexpr absl::Duration kYear = absl::Hours(365 * 24);
constexpr absl::Duration kCentury = absl::Hours(100 * 365 * 24);

std::vector<Setting> ServiceSettings(ServiceOptions& service) {
  return {
      {"listen", Address{&service.listen}},
      {"advertise", Address{&service.advertise}},
      {"metrics_listen", Address{&service.metrics_listen}},
      {"log_level", Choice{&service.log_level, {"debug", "info", "warning", "error", "off"}}},
      {"projects_dir", Path{&service.projects_dir}},
      {"shutdown_delay", Duration{&service.shutdown_delay, kNoTime, kHour}},
      {"shutdown_timeout", Duration{&service.shutdown_timeout, kNoTime, kHour}},
      {"audit_retention", Duration{&service.audit_retention, kMillisecond, kCentury}},
  };
}

std::vector<Setting> TlsSettings(TlsOptions& tls) {
  return {
      {"certificate", Path{&tls.certificate}},
      {"key", Path{&tls.key}},
      {"ca", Path{&tls.ca}},
  };
}

std::vector<Setting> MoveSettings(MoveOptions& moves) {
  return {
      {"lease", Duration{&moves.lease, kMillisecond, kDay}},
      {"max_attempts", Count{&moves.max_attempts, 1, 1000}},
      {"retry_backoff", Duration{&moves.retry_backoff, kNoTime, kHour}},
      {"cooldown", Duration{&moves.cooldown, kMillisecond, kYear}},
      {"breaker_threshold", Count{&moves.breaker_threshold, 1, kBillion}},
      {"breaker_probe", Duration{&moves.breaker_probe, kMillisecond, kYear}},
      {"history", Duration{&moves.history, kNoTime, kCentury}},
  };
}

std::vector<Setting> JournalSettings(JournalOptions& journal) {
  return {
      {"url", Secret{&journal.url}},
      {"pool_size", Count{&journal.pool_size, 2, 1000}},
      {"timeout", Duration{&journal.timeout, 100 * kMillisecond, kHour}},
  };
}

std::vector<Setting> StorageSettings(StorageOptions& storage) {
  return {
      {"page_rows", Count{&storage.page_rows, 1, kMaxChunkRows}},
      {"chunk_rows", Count{&storage.chunk_rows, 1, kMaxChunkRows}},
      {"chunk_bytes", ByteSize{&storage.chunk_bytes, kKiB, kMaxChunkBytes}},
      {"max_row_bytes", ByteSize{&storage.max_row_bytes, kKiB, kMaxRowBytes}},
      {"compression_level", Count{&storage.compression_level, 1, 19}},
      {"lock_time", Duration{&storage.lock_time, kMillisecond, kHour}},
      {"quiet_lock_time", Duration{&storage.quiet_lock_time, kMillisecond, kHour}},
      {"quiet_after", Duration{&storage.quiet_after, kNoTime, kYear}},
      {"max_batch_rows", Count{&storage.max_batch_rows, 1, kMaxChunkRows}},
      {"busy_timeout", Duration{&storage.busy_timeout, kNoTime, kHour}},
      {"max_wal_bytes", ByteSize{&storage.max_wal_bytes, 64 * kKiB, kTiB}},
      {"reserve_bytes", ByteSize{&storage.reserve_bytes, 0, 64 * kGiB}},
      {"cache_bytes", ByteSize{&storage.cache_bytes, 64 * kKiB, 64 * kGiB}},
      {"max_unindexed_rows", Count{&storage.max_unindexed_rows, 0, kTrillion}},
  };
}

std::vector<Setting> PlacementSettings(PlacementOptions& placement) {
  return {
      {"shard_bytes", ByteSize{&placement.shard_bytes, kMiB, 256 * kTiB}},
      {"min_free_disk_bytes", ByteSize{&placement.min_free_disk_bytes, 0, 256 * kTiB}},
      {"filling_shards", Count{&placement.filling_shards, 1, 1000}},
  };
}

std::vector<Setting> ScrubSettings(ScrubOptions& scrub) {
  return {
      {"automatic", Flag{&scrub.automatic}},
      {"interval", Duration{&scrub.interval, kMillisecond, kYear}},
      {"bytes_per_second", ByteSize{&scrub.bytes_per_second, kKiB, kTiB}},
  };
}

struct ByteUnit {
  std::string_view suffix;
  int64_t bytes;
};

// Binary units come first, largest first, because ranges are shown in the first that fits.
constexpr auto kByteUnits = std::to_array<ByteUnit>({
    {"TiB", kTiB},
    {"GiB", kGiB},
    {"MiB", kMiB},
    {"KiB", kKiB},
    {"TB", kTrillion},
    {"GB", kBillion},
    {"MB", 1'000'000},
    {"KB", 1000},
    {"B", 1},
    {"", 1},
});

// In a double, which no size overflows, and which holds every size in range exactly.
std::optional<double> ParseByteSize(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  const auto* unit = std::ranges::find_if(kByteUnits, [&](const ByteUnit& candidate) {
    return SameName(candidate.suffix, text.substr(digits));
  });
  double number = 0;
  if (unit == kByteUnits.end() || !absl::SimpleAtod(text.substr(0, digits), &number)) {
    return std::nullopt;
  }
  return number * static_cast<double>(unit->bytes);
}

std::string SpellByteSize(int64_t bytes) {
  const auto* unit = std::ranges::find_if(
      kByteUnits, [&](const ByteUnit& candidate) { return bytes % candidate.bytes == 0; });
  return bytes == 0 ? "0" : fmt::format("{}{}", bytes / unit->bytes, unit->suffix);
}

// Abseil's syntax, after an optional number of days: "7d", "1d12h".
std::optional<absl::Duration> ParseDuration(const std::string& text) {
  const size_t mark = text.find('d');
  double days = 0;
  std::string rest = text;
  if (mark != std::string::npos) {
    if (text.find_first_not_of("0123456789.") != mark ||
        !absl::SimpleAtod(text.substr(0, mark), &days)) {
      return std::nullopt;
    }
    rest = "0s" + text.substr(mark + 1);
  }
  absl::Duration duration;
  return absl::ParseDuration(rest, &duration) ? std::optional(days * kDay + duration)
                                              : std::nullopt;
}

std::string SpellDuration(absl::Duration duration) {
  const bool in_days = duration >= kDay && duration % kDay == kNoTime;
  return in_days ? fmt::format("{}d", duration / kDay) : absl::FormatDuration(duration);
}

std::filesystem::path Resolve(const std::filesystem::path& folder, const std::string& path) {
  // Not lexically_normal(): `link/..` is not the folder that holds the link.
  std::filesystem::path resolved;
  for (const std::filesystem::path& part : folder / path) {
    if (part != "." && !part.empty()) {
      resolved /= part;
    }
  }
  return resolved;
}

template <typename Kind, typename Value>
bool SetInRange(const Kind& kind, const std::optional<Value>& value) {
  if (!value || *value < static_cast<Value>(kind.min) || *value > static_cast<Value>(kind.max)) {
    return false;
  }
  *kind.field = static_cast<decltype(kind.min)>(*value);
  return true;
}

struct Assigner {
  const std::string& text;
  const std::filesystem::path& folder;

  bool operator()(const Flag& kind) const { return absl::SimpleAtob(text, kind.field); }
  bool operator()(const ByteSize& kind) const { return SetInRange(kind, ParseByteSize(text)); }
  bool operator()(const Duration& kind) const { return SetInRange(kind, ParseDuration(text)); }

  bool operator()(const Count& kind) const {
    int64_t number = 0;
    return absl::SimpleAtoi(text, &number) && SetInRange(kind, std::optional(number));
  }

  bool operator()(const Choice& kind) const {
    if (std::ranges::find(kind.choices, text) == kind.choices.end()) {
      return false;
    }
    *kind.field = text;
    return true;
  }

  bool operator()(const Address& kind) const {
    constexpr std::string_view kUnix = "unix:";
    if (text.starts_with(kUnix) && text.size() > kUnix.size()) {
      *kind.field = std::string(kUnix) + Resolve(folder, text.substr(kUnix.size())).string();
      return true;
    }
    const size_t colon = text.rfind(':');
    uint32_t port = 0;
    const bool has_port = colon != std::string::npos && colon > 0 &&
                          absl::SimpleAtoi(text.substr(colon + 1), &port) && port <= UINT16_MAX;
    if (!text.empty() && !has_port) {
      return false;
    }
    *kind.field = text;
    return true;
  }

  bool operator()(const Secret& kind) const {
    *kind.field = text;
    return true;
  }

  bool operator()(const Path& kind) const {
    if (text.empty()) {
      return false;
    }
    *kind.field = Resolve(folder, text);
    return true;
  }
};

struct Describer {
  std::string operator()(const Flag& /*kind*/) const { return "true or false"; }
  std::string operator()(const Count& kind) const {
    return fmt::format("a whole number from {} to {}", kind.min, kind.max);
  }
  std::string operator()(const ByteSize& kind) const {
    return fmt::format(R"(a size from {} to {}, in bytes or such as "512KiB")",
                       SpellByteSize(kind.min), SpellByteSize(kind.max));
  }
  std::string operator()(const Duration& kind) const {
    return fmt::format(R"(a duration from {} to {}, with its unit, such as "30s")",
                       SpellDuration(kind.min), SpellDuration(kind.max));
  }
  std::string operator()(const Choice& kind) const {
    return fmt::format(R"(one of "{}")", fmt::join(kind.choices, R"(", ")"));
  }
  std::string operator()(const Address& /*kind*/) const {
    return R"(an address such as "127.0.0.1:7400" or "unix:PATH")";
  }
  std::string operator()(const Path& /*kind*/) const { return "a path"; }
  std::string operator()(const Secret& /*kind*/) const { return "a string"; }
};

}  // namespace

std::vector<Setting> SettingsOf(FeedSpec& feed) {
  return {
      {"enabled", Flag{&feed.enabled}},
      {"retention", Duration{&feed.retention, kMillisecond, kCentury}},
  };
}

std::vector<Setting> SettingsOf(SweepOptions& sweep) {
  return {
      {"automatic", Flag{&sweep.automatic}},
      {"interval", Duration{&sweep.interval, kMillisecond, kYear}},
      {"grace", Duration{&sweep.grace, kNoTime, kCentury}},
      {"row_budget", Count{&sweep.row_budget, 1, kTrillion}},
      {"session_ceiling", Count{&sweep.session_ceiling, 1, kBillion}},
      {"wall_time", Duration{&sweep.wall_time, kMillisecond, kYear}},
      {"survey_sessions", Count{&sweep.survey_sessions, 1, kBillion}},
      {"group_sessions", Count{&sweep.group_sessions, 1, 10'000}},
      {"group_rows", Count{&sweep.group_rows, 1, kBillion}},
      {"target_root_bytes", ByteSize{&sweep.target_root_bytes, 0, 256 * kTiB}},
      {"root_ceiling_bytes", ByteSize{&sweep.root_ceiling_bytes, 0, 256 * kTiB}},
  };
}

std::vector<Setting> SettingsOf(GcOptions& gc) {
  return {
      {"automatic", Flag{&gc.automatic}},
      {"interval", Duration{&gc.interval, kMillisecond, kYear}},
      {"grace", Duration{&gc.grace, kNoTime, kCentury}},
      {"retention", Duration{&gc.retention, kNoTime, kCentury}},
      {"recheck_interval", Duration{&gc.recheck_interval, kNoTime, kYear}},
      {"batch_sessions", Count{&gc.batch_sessions, 1, 100'000}},
      {"max_orphan_percent", Count{&gc.max_orphan_percent, 0, 100}},
  };
}

std::vector<SettingGroup> SettingsOf(Config& config) {
  return {
      {"", {{"data_dir", Path{&config.data_dir}}}},
      {"service", ServiceSettings(config.service)},
      {"tls", TlsSettings(config.tls)},
      {"sweep", SettingsOf(config.sweep)},
      {"moves", MoveSettings(config.moves)},
      {"journal", JournalSettings(config.journal)},
      {"storage", StorageSettings(config.storage)},
      {"gc", SettingsOf(config.upkeep.gc)},
      {"scrub", ScrubSettings(config.upkeep.scrub)},
      {"placement", PlacementSettings(config.upkeep.placement)},
  };
}

bool Assign(const Setting& setting, const std::string& text, const std::filesystem::path& folder) {
  return text.find('\0') == std::string::npos && std::visit(Assigner{text, folder}, setting.kind);
}

std::string Expected(const Setting& setting) { return std::visit(Describer{}, setting.kind); }

std::string Spell(const Setting& setting) {
  if (const auto* duration = std::get_if<Duration>(&setting.kind)) {
    return SpellDuration(*duration->field);
  }
  const auto* size = std::get_if<ByteSize>(&setting.kind);
  return size != nullptr ? SpellByteSize(*size->field)
                         : fmt::to_string(*std::get<Count>(setting.kind).field);
}

absl::Status ApplyEnvironment(Config& config, const std::filesystem::path& folder) {
  for (const auto& [section, settings] : SettingsOf(config)) {
    for (const Setting& setting : settings) {
      const std::string variable = absl::AsciiStrToUpper(
          fmt::format("coldshard_{}{}{}", section, section.empty() ? "" : "_", setting.name));
      const char* text = std::getenv(variable.c_str());
      if (text != nullptr && !Assign(setting, text, folder)) {
        return Error(Reason::kBadConfig,
                     fmt::format(R"({} cannot be "{}")", variable, Printable(text)),
                     fmt::format("unset it, or set it to {}", Expected(setting)));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace coldshard::config

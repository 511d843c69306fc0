#include "client/cli/format.h"

#include <fmt/ranges.h>
#include <google/protobuf/descriptor.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace coldshard::cli {

std::string FormatCount(int64_t count) {
  std::string digits = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t end = digits.size(); end > sign + 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return digits;
}

std::string FormatCount(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    size /= 1024;
  }
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string FormatTimeSpan(absl::Duration duration) {
  const int64_t seconds = absl::ToInt64Seconds(duration);
  if (seconds < 1) {
    return fmt::format("{} ms", absl::ToInt64Milliseconds(duration));
  }
  if (seconds < 60) {
    return fmt::format("{:.1f} s", absl::ToDoubleSeconds(duration));
  }
  if (seconds < 3600) {
    return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  }
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

std::string FormatMoment(int64_t unix_ms) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(unix_ms), absl::UTCTimeZone());
}

std::string FormatSpace(const v1::Space& space) {
  return fmt::format("{} live, {} free, {} on disk", FormatBytes(space.live_bytes()),
                     FormatBytes(space.free_bytes()), FormatBytes(space.file_bytes()));
}

std::string FormatValue(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kInteger:
      return std::to_string(value.integer());
    case v1::Value::kReal:
      return fmt::format("{:#}", value.real());
    case v1::Value::kText:
      return value.text();
    case v1::Value::kRawText:
      return value.raw_text();
    case v1::Value::kBlob:
      return fmt::format("x'{}'", Hex(value.blob()));
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return "NULL";
}

std::string FormatKey(const v1::SessionKey& key) {
  std::vector<std::string> words;
  for (const v1::Value& value : key.values()) {
    words.push_back(FormatValue(value));
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::string FormatEnum(const google::protobuf::EnumDescriptor& type, int number) {
  const auto* value = type.FindValueByNumber(number);
  if (value == nullptr) {
    return std::to_string(number);
  }
  // Every enum's first value is its prefix followed by UNSPECIFIED.
  const size_t prefix = type.value(0)->name().rfind('_') + 1;
  return absl::AsciiStrToLower(value->name().substr(prefix));
}

std::string Labelled(std::string_view label, std::string_view text) {
  return fmt::format("{:<11} {}", label, text);
}

std::vector<std::string> SplitLines(const std::string& text) { return absl::StrSplit(text, '\n'); }

void AppendFailure(std::string_view label, const v1::Failure& failure,
                   std::vector<std::string>& lines) {
  std::string_view before = label;
  for (const std::string& line : SplitLines(failure.message())) {
    lines.push_back(fmt::format("{}{}", before, line));
    before = "  ";
  }
}

void AppendConsumer(std::string_view label, const v1::FeedConsumer& consumer,
                    std::vector<std::string>& lines) {
  const std::string heading = fmt::format("{}{}: ", label, consumer.name());
  if (consumer.has_failure()) {
    AppendFailure(heading, consumer.failure(), lines);
    return;
  }
  lines.push_back(fmt::format("{}{} behind, at revision {}{}{}", heading,
                              FormatCount(consumer.lag(), "write"), consumer.revision(),
                              consumer.tables().empty() ? "" : " of ",
                              fmt::join(consumer.tables(), ", ")));
}

void AppendShard(std::string_view label, const v1::ShardStatus& shard,
                 std::vector<std::string>& lines) {
  const std::string start =
      fmt::format("{}: {}{}{}, ", label, shard.draining() ? "draining, " : "",
                  shard.full() ? "full, " : "", FormatCount(shard.sessions(), "session"));
  if (shard.has_failure()) {
    AppendFailure(start, shard.failure(), lines);
  } else {
    lines.push_back(start + FormatBytes(shard.space().file_bytes()) + " on disk");
  }
}

}  // namespace coldshard::cli

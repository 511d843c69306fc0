// Structured logs: one JSON object a line, on stderr. Never pass row contents.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <variant>

namespace coldshard {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

using LogField = std::pair<std::string_view, std::variant<int64_t, std::string_view>>;

// `level` is "debug", "info", "warning", "error" or "off". Logging is off until this is called.
void SetLogLevel(std::string_view level);

// Thread-safe.
void Log(LogLevel level, std::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace coldshard

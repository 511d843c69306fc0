#include "server/init/finish_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "server/init/words.h"
#include "storage/sql/quote.h"

namespace coldshard::init {
namespace {

// In `test` and `to_ms`, {0} is the value.
struct TimeFormat {
  std::string_view name;
  std::string_view test;
  std::string_view to_ms;
};

// The numeric ranges each span 1973 to 2286, so no value fits two of them.
constexpr auto kClockFormats = std::to_array<TimeFormat>({
    {"ISO text or Julian days", "unixepoch({0}) > 0", "1000 * unixepoch({0})"},
    {"Unix seconds", "{0} + 0 BETWEEN 1e8 AND 1e10", "CAST(1000 * {0} AS INTEGER)"},
    {"Unix milliseconds", "{0} + 0 BETWEEN 1e11 AND 1e13", "CAST({0} AS INTEGER)"},
    {"Unix microseconds", "{0} + 0 BETWEEN 1e14 AND 1e16", "CAST({0} / 1000 AS INTEGER)"},
    {"Unix nanoseconds", "{0} + 0 BETWEEN 1e17 AND 1e19", "CAST({0} / 1000000 AS INTEGER)"},
});
constexpr size_t kCommonClockFormats = 3;

// Its first 12 hex digits count units of 409.6 microseconds from 1582. SQLite has no function that
// reads hex, so each digit is looked up, and shifted into place.
constexpr auto kIdFormats = std::to_array<TimeFormat>({
    {"a version 6 UUID", "{0} LIKE '________-____-6___-____-____________'",
     "(SELECT sum((instr('0123456789abcdef', lower(substr(replace({0}, '-', ''), column1, 1))) - 1)"
     " << (48 - 4 * column1)) FROM (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11),"
     " (12))) * 4096 / 10000 - 12219292800000"},
});

bool IsClockWord(std::string_view word) {
  return IsOneOf(word, {"at", "on", "time", "timestamp", "ts", "date", "datetime", "utc", "unix",
                        "epoch", "ms", "millis", "s", "sec", "secs", "seconds", "us", "ns"});
}

bool IsNamedFor(Moment moment, const std::string& meaning, const std::string& table_noun) {
  switch (moment) {
    case Moment::kEnd:
      return IsOneOf(meaning, {"end", "ended", "finish", "finished", "completed", "completion",
                               "close", "closed", "stop", "stopped", "terminated"});
    case Moment::kUpdate:
      return IsOneOf(
          meaning, {"update", "updated", "lastupdate", "lastupdated", "modified", "lastmodified",
                    "mtime", "lastactive", "lastactivity", "lastmessage", "lastused", "lastseen"});
    case Moment::kCreation:
      break;
  }
  return IsOneOf(meaning,
                 {"", "create", "created", "creation", "inserted", "sent", "saved", table_noun});
}

std::string Apply(std::string_view pattern, const std::string& value) {
  return fmt::format(fmt::runtime(pattern), value);
}

struct Sample {
  bool empty = true;
  std::vector<TimeFormat> formats;  // Those that some value has.
};

absl::StatusOr<Sample> SampleColumn(Database& db, const TableInfo& table, const std::string& column,
                                    std::span<const TimeFormat> formats) {
  const std::string tests = Join(formats, ", ", [](const TimeFormat& format) {
    return fmt::format("max({})", Apply(format.test, "value"));
  });
  Sample sample;
  RETURN_IF_ERROR(db.Sql(fmt::format("SELECT count(*), {0} FROM (SELECT {1} AS value FROM {2} t "
                                     "WHERE {1} NOT IN (0, -1, '') LIMIT 1000)",
                                     tests, Qualified("t", column), Quote(table.name)))
                      .Each([&](const Row& row) {
                        sample.empty = row.Int(0) == 0;
                        for (size_t i = 0; i < formats.size(); ++i) {
                          if (row.Int(static_cast<int>(i) + 1) != 0) {
                            sample.formats.push_back(formats[i]);
                          }
                        }
                      }));
  return sample;
}

TimeColumn Describe(const std::string& column, std::span<const TimeFormat> formats) {
  const std::string value = ReadableName(column);
  const std::string arms = Join(formats, " ", [&](const TimeFormat& format) {
    return fmt::format("WHEN {} THEN {}", Apply(format.test, value), Apply(format.to_ms, value));
  });
  return {column, formats.empty() ? "" : fmt::format("CASE {} END", arms),
          Join(formats, ", or ", [](const TimeFormat& format) { return format.name; })};
}

absl::StatusOr<std::optional<TimeColumn>> FindIdWithTime(Database& db, const TableInfo& table) {
  for (const std::string& column : table.primary_key) {
    // Only the row's own id: the others tell when its owners were made.
    if (!IsOneOf(Squash(WordsOf(column)), {"id", NounOf(table.name).back() + "id"})) {
      continue;
    }
    ASSIGN_OR_RETURN(const Sample sample, SampleColumn(db, table, column, kIdFormats));
    if (!sample.formats.empty()) {
      return Describe(column, sample.formats);
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<TimeColumn>> FindTimeColumn(Database& db, const TableInfo& table,
                                                         Moment moment) {
  const std::string noun = NounOf(table.name).back();
  for (const ColumnInfo& column : table.columns) {
    Words words = WordsOf(column.name);
    const bool names_a_clock = std::erase_if(words, IsClockWord) > 0;
    const size_t first = words.size() > 1 && words[0] == noun ? 1 : 0;
    const std::string meaning = Squash(words, first);
    if (!IsNamedFor(moment, meaning, noun)) {
      continue;
    }
    ASSIGN_OR_RETURN(const Sample sample, SampleColumn(db, table, column.name, kClockFormats));
    // Only their values can show that `finished` is not a flag, or `checkpoint_ns` a namespace.
    if ((names_a_clock && meaning != noun) || !sample.formats.empty()) {
      return Describe(column.name, sample.empty
                                       ? std::span(kClockFormats).first(kCommonClockFormats)
                                       : std::span<const TimeFormat>(sample.formats));
    }
  }
  if (moment == Moment::kCreation) {
    return FindIdWithTime(db, table);
  }
  return std::nullopt;
}

}  // namespace coldshard::init

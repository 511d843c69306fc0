// What the journal tells monitoring alone. Call this inside a transaction of the JournalDb.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "storage/journal/backlog.h"

namespace coldshard {

struct Vitals {
  Flow flow;                              // Since the journal began.
  std::optional<int64_t> oldest_open_ms;  // When the oldest open migration was created.
};

absl::StatusOr<Vitals> ReadVitals(JournalTxn& db, const std::string& project);

}  // namespace coldshard

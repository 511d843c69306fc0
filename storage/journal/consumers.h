// The named consumers of each project's change feed. They are kept here, and not in the root, so
// that a root that is put back from a backup does not take their places back with it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/journal/txn.h"

namespace coldshard {

struct Consumer {
  std::string name;
  std::string cursor;
  int64_t committed_at_ms = 0;
};

// Each is for use inside a transaction of the journal.

// By name.
absl::StatusOr<std::vector<Consumer>> ListConsumers(JournalTxn& db, const std::string& project);
absl::StatusOr<std::optional<Consumer>> FindConsumer(JournalTxn& db, const std::string& project,
                                                     const std::string& name);
absl::Status SaveConsumer(JournalTxn& db, const std::string& project, const Consumer& consumer);
// CONSUMER_NOT_FOUND.
absl::Status RemoveConsumer(JournalTxn& db, const std::string& project, const std::string& name);

}  // namespace coldshard

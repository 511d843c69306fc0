// The throttles that operators have set, which every coordinator follows.
#pragma once

#include <map>
#include <string>

#include "storage/journal/txn.h"

namespace coldshard {

// Each is for use inside a transaction of the journal.

// By project, then by name.
absl::StatusOr<std::map<std::string, std::map<std::string, std::string>>> ReadThrottles(
    JournalTxn& db);

// In place of all that the project has.
absl::Status SaveThrottles(JournalTxn& db, const std::string& project,
                           const std::map<std::string, std::string>& values);

}  // namespace coldshard

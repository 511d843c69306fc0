// The audit log: what admins have done.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/journal/txn.h"

namespace coldshard {

// As in operations.proto.
struct Action {
  int64_t id = 0;
  int64_t started_at_ms = 0;
  std::string caller;
  std::string address;
  std::string method;
  std::string project;
  std::string request;
  std::string reason;
  std::string outcome;
  int64_t ended_at_ms = 0;
};

// Each is for use inside a transaction of the journal.

// Returns its id, which is above every earlier one. Also forgets a few actions that started before
// `keep_from_ms`.
absl::StatusOr<int64_t> BeginAction(JournalTxn& db, const Action& action, int64_t keep_from_ms);
absl::Status EndAction(JournalTxn& db, int64_t id, const std::string& outcome, int64_t now_ms);

// The newest `limit` whose id is below `before`: of one project, or else all.
absl::StatusOr<std::vector<Action>> ListActions(JournalTxn& db,
                                                const std::optional<std::string>& project,
                                                int64_t before, int64_t limit);

}  // namespace coldshard

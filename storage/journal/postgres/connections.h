// The connections of one process to its journal.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "storage/journal/postgres/connection.h"

namespace coldshard::postgres {

// Thread-safe. Connections are opened as they are needed, and again once they are lost. While the
// server is away calls wait for it, until it has been gone for `options.timeout`; then they fail.
class Connections {
 public:
  using Work = absl::FunctionRef<absl::Status(Connection& connection)>;

  Connections(JournalOptions options, std::string name, int64_t limit);

  // Waits for a free connection. `work` leaves no transaction open on it, unless it fails.
  absl::Status Use(Work work);

 private:
  absl::Status Revive(std::unique_ptr<Connection>& connection);

  const JournalOptions options_;
  const std::string name_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> free_ ABSL_GUARDED_BY(mutex_);  // Null until needed.
  std::optional<absl::Time> away_since_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard::postgres

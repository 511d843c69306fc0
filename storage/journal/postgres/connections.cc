#include "storage/journal/postgres/connections.h"

#include <utility>

#include "absl/time/clock.h"

namespace coldshard::postgres {
namespace {

constexpr absl::Duration kReconnectInterval = absl::Milliseconds(50);

}  // namespace

Connections::Connections(JournalOptions options, std::string name, int64_t limit)
    : options_(std::move(options)), name_(std::move(name)), free_(limit) {}

absl::Status Connections::Use(Work work) {
  std::unique_ptr<Connection> connection;
  {
    const auto has_free = [&] {
      mutex_.AssertReaderHeld();
      return !free_.empty();
    };
    const absl::MutexLock lock(&mutex_, absl::Condition(&has_free));
    connection = std::move(free_.back());
    free_.pop_back();
  }
  absl::Status status = Revive(connection);
  if (status.ok()) {
    status = work(*connection);
    if (!status.ok()) {
      connection->Rollback();
    }
  }
  if (connection != nullptr && connection->broken()) {
    connection.reset();  // Now, so that the server lets go of its locks.
  }
  const absl::MutexLock lock(&mutex_);
  free_.push_back(std::move(connection));
  return status;
}

absl::Status Connections::Revive(std::unique_ptr<Connection>& connection) {
  if (connection != nullptr && connection->IsStillOpen()) {
    return absl::OkStatus();
  }
  connection.reset();
  for (;; absl::SleepFor(kReconnectInterval)) {
    const absl::Time tried_at = absl::Now();
    absl::StatusOr<std::unique_ptr<Connection>> opened = Connection::Open(options_, name_);
    const absl::MutexLock lock(&mutex_);
    if (opened.ok()) {
      away_since_.reset();
      connection = *std::move(opened);
      return absl::OkStatus();
    }
    away_since_ = away_since_.value_or(tried_at);
    if (!Is(opened.status(), Reason::kBusy) || absl::Now() - *away_since_ >= options_.timeout) {
      return opened.status();
    }
  }
}

}  // namespace coldshard::postgres

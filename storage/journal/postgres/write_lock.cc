#include "storage/journal/postgres/write_lock.h"

namespace coldshard::postgres {
namespace {

constexpr int64_t kLockKey = 0x636f6c64;  // "cold"
constexpr int kMostWaits = 3;

// The server's own idle timeout misses a holder that stopped in the middle of a pipeline.
absl::Status EvictStalledHolder(Connection& db, absl::Duration timeout) {
  return db
      .Sql(R"(SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
              WHERE locktype = 'advisory' AND granted AND datname = current_database()
                AND classid = 0 AND objid::bigint = ? AND wait_event_type = 'Client'
                AND state_change < clock_timestamp() - ? * interval '1 ms')",
           kLockKey, absl::ToInt64Milliseconds(timeout))
      .Answer()
      .status();
}

}  // namespace

absl::Status BeginWrite(Connection& db, absl::Duration timeout) {
  for (int waits = 1;; ++waits) {
    // At any stricter level, the snapshot would be from before the wait.
    RETURN_IF_ERROR(db.Sql("BEGIN ISOLATION LEVEL READ COMMITTED").Run());
    absl::Status locked = db.Sql("SELECT pg_advisory_xact_lock(?)", kLockKey).Answer().status();
    if (!Is(locked, Reason::kBusy) || db.broken() || waits == kMostWaits) {
      return locked;
    }
    db.Rollback();
    RETURN_IF_ERROR(EvictStalledHolder(db, timeout));
  }
}

}  // namespace coldshard::postgres

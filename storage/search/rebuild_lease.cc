#include "storage/search/rebuild_lease.h"

#include <fmt/core.h>
#include <unistd.h>

#include "absl/time/clock.h"
#include "base/text.h"

namespace coldshard {

void RebuildLease::Take() {
  epoch = LeaseEpoch{Raw(epoch) + 1};
  host = HostName();
  pid = getpid();
  build = COLDSHARD_VERSION;
  error.clear();
}

std::string RebuildLease::Holder() const {
  return Printable(fmt::format("{}, pid {}, build {}, epoch {}", host, pid, build, Raw(epoch)));
}

absl::StatusOr<RebuildLease> ReadLease(Database& db) {
  ASSIGN_OR_RETURN(
      const std::optional<RebuildLease> lease,
      db.Sql(R"(SELECT epoch, index_id, host, pid, build, heartbeat_ms, cursor, snapshot, error
                FROM search_rebuild)")
          .First([](const Row& row) {
            return RebuildLease{
                row.As<LeaseEpoch>(0), row.As<IndexId>(1), row.String(2),     row.Int(3),
                row.String(4),         row.Int(5),         row.As<CopyId>(6), row.As<CopyId>(7),
                row.String(8)};
          }));
  return lease.value_or(RebuildLease{});
}

absl::Status WriteLease(Database& db, const RebuildLease& lease) {
  return db
      .Sql("REPLACE INTO search_rebuild VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?)", lease.epoch,
           lease.index, lease.host, lease.pid, lease.build, absl::ToUnixMillis(absl::Now()),
           lease.cursor, lease.snapshot, lease.error)
      .Run();
}

}  // namespace coldshard

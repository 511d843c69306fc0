#include "server/coordinator/verify.h"

#include <map>

#include "server/coordinator/paging.h"
#include "server/log.h"

namespace coldshard {

absl::Status VerifyArchive(Project& project, Job& job) {
  // A root that remembers sessions which the journal does not must not pass as an empty archive.
  RETURN_IF_ERROR(project.Describe("").status());
  ASSIGN_OR_RETURN(const int64_t rows, CountArchivedRows(project));
  job.Expect(rows);
  return ForEachLocation(project, [&](std::vector<Location>& page) {
    std::map<std::string, Batch> by_shard;
    for (const Location& location : page) {
      by_shard[location.shard].moves.push_back({.key = location.key,
                                                .generation = location.generation,
                                                .source_copy = location.copy,
                                                .hash = location.stats.hash});
    }
    for (const auto& [shard, batch] : by_shard) {
      const auto result = project.Call(shard, &Store::Verify, batch, job.Meter(1));
      RETURN_IF_ERROR(job.CheckCancelled());
      for (size_t i = 0; i < batch.moves.size(); ++i) {
        const absl::Status& status = result.ok() ? result->outcomes[i].status : result.status();
        if (status.ok()) {
          job.Moved(result->outcomes[i].stats);
        } else {
          job.Failed(batch.moves[i].key, 0, status);
          Log(LogLevel::kError, "verify_failed",
              {{"project", project.name()}, {"error", MessageOf(status)}});
        }
      }
    }
    return absl::OkStatus();
  });
}

}  // namespace coldshard

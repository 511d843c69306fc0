#include "server/coordinator/verify.h"

#include <map>

#include "server/coordinator/paging.h"
#include "server/log.h"

namespace coldshard {

absl::StatusOr<std::vector<Outcome>> VerifyCopies(Project& project, Job& job,
                                                  const std::vector<Location>& locations) {
  std::map<std::string, std::vector<size_t>> by_shard;
  for (size_t i = 0; i < locations.size(); ++i) {
    by_shard[locations[i].shard].push_back(i);
  }
  std::vector<Outcome> outcomes(locations.size());
  for (const auto& [shard, positions] : by_shard) {
    Batch batch;
    for (const size_t i : positions) {
      batch.moves.push_back({.key = locations[i].key,
                             .generation = locations[i].generation,
                             .source_copy = locations[i].copy,
                             .hash = locations[i].stats.hash});
    }
    const auto result = project.Call(shard, &Store::Verify, batch, job.Meter(1));
    RETURN_IF_ERROR(job.CheckCancelled());
    for (size_t i = 0; i < positions.size(); ++i) {
      outcomes[positions[i]] = result.ok() ? result->outcomes[i] : Outcome{result.status()};
    }
  }
  return outcomes;
}

absl::StatusOr<std::vector<Outcome>> VerifyAndReport(Project& project, Job& job,
                                                     const std::vector<Location>& locations) {
  ASSIGN_OR_RETURN(std::vector<Outcome> outcomes, VerifyCopies(project, job, locations));
  for (size_t i = 0; i < locations.size(); ++i) {
    const absl::Status& status = outcomes[i].status;
    if (status.ok()) {
      job.Moved(outcomes[i].stats);
      continue;
    }
    // A copy that was left behind and collected while we looked is not damaged.
    ASSIGN_OR_RETURN(const std::optional<Location> now, project.Locate(locations[i].key));
    if (now && now->copy == locations[i].copy) {
      job.Failed(locations[i].key, 0, status);
      Log(LogLevel::kError, "verify_failed",
          {{"project", project.name()}, {"error", MessageOf(status)}});
    }
  }
  return outcomes;
}

absl::Status VerifyArchive(Project& project, Job& job) {
  // A root that remembers sessions which the journal does not must not pass as an empty archive.
  RETURN_IF_ERROR(project.Describe("").status());
  ASSIGN_OR_RETURN(const int64_t rows, CountArchivedRows(project));
  job.Expect(rows);
  return ForEachLocation(project, [&](std::vector<Location>& page) {
    return VerifyAndReport(project, job, page).status();
  });
}

}  // namespace coldshard

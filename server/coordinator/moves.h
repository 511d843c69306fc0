// The moves that an operator, or a write, asks for by name. Each returns when it is done.
#pragma once

#include <string>

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

// `key` is as the root stores it (Project::Resolve). Each first sees any open migration of the
// session to its end, and succeeds at once if the session is where it should be.
absl::Status Archive(Project& project, Job& job, const SessionKey& key, bool force);
absl::Status Restore(Project& project, Job& job, const SessionKey& key, ConflictPolicy on_conflict);
absl::Status Rehome(Project& project, Job& job, const SessionKey& key, const std::string& shard);

// Ends the session's life in the archive without reading its copy, which is left superseded.
absl::Status DiscardToErase(Project& project, Job& job, const SessionKey& key);

// A session that cannot be restored is reported to `job` as failed, and the rest go on.
absl::Status RestoreAll(Project& project, Job& job, ConflictPolicy on_conflict);

// See AdminService.Abandon.
absl::StatusOr<Migration> Abandon(Project& project, Job& job, MigrationId id,
                                  const std::string& reason);

}  // namespace coldshard

#pragma once

#include "server/coordinator/job.h"
#include "server/coordinator/project.h"

namespace coldshard {

// Has each shard read and hash the copy of every session that lives on it. A copy that does not
// match the journal's hash, or cannot be read, is reported to `job` as failed.
absl::Status VerifyArchive(Project& project, Job& job);

}  // namespace coldshard

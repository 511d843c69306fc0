// Walking the journal's tables without holding a snapshot or more than a page.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "server/coordinator/mover.h"
#include "server/coordinator/project.h"

namespace coldshard {

// Visits the project's open migrations, a group's worth at a time, newest first.
absl::Status ForEachOpenMigration(Project& project,
                                  absl::FunctionRef<absl::Status(std::vector<Migration>&)> visit);

// Has `mover` finish the open migrations that pass `test`, where their lease is free.
absl::Status ResumeOpenMigrations(Project& project, Mover& mover,
                                  absl::FunctionRef<bool(const Migration&)> test);

// Visits the project's archived sessions, a group's worth at a time.
absl::Status ForEachLocation(Project& project,
                             absl::FunctionRef<absl::Status(std::vector<Location>&)> visit);

// The rows in all its archived sessions.
absl::StatusOr<int64_t> CountArchivedRows(Project& project);

}  // namespace coldshard

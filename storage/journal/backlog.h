// The sweep's candidates, so that a tick need not look at every session; and the flow through them.
// Call these inside a transaction of the JournalDb. Nothing here is needed for safety: a root
// checks each session again as it moves.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/journal/records.h"
#include "storage/root.h"
#include "storage/sql/database.h"

namespace coldshard {

struct Backlog {
  int64_t sessions = 0;
  int64_t rows = 0;
};

struct Flow {
  int64_t drained_rows = 0;
  int64_t inflow_rows = 0;
};

// The `hour` of the row of `flow` that adds up every hour there has been.
inline constexpr int64_t kAllHours = -2;

// Whether the journal lets a sweep take it: it is not moving, and was not restored after
// `finished_by_ms`.
absl::StatusOr<bool> MayBeSwept(Database& db, const std::string& project, const SessionKey& key,
                                int64_t finished_by_ms);

// Adds a page of candidates, all of which may move, and advances the survey's cursor. At the end of
// a cycle, drops those that the cycle did not see.
absl::Status RecordSurvey(Database& db, const std::string& project, const SurveyPage& page,
                          int64_t finished_by_ms, int64_t now_ms);
absl::Status RecordAudit(Database& db, const std::string& project, Generation next);
absl::Status RestartCycles(Database& db, const std::string& project);

// Largest first; ties go oldest first, then by key.
absl::StatusOr<std::vector<Candidate>> TopCandidates(Database& db, const std::string& project,
                                                     int64_t limit);
absl::Status RemoveCandidate(Database& db, const std::string& project, const SessionKey& key);

// Counts an archive as drained, or starts a restored session's grace period.
absl::Status NotePublished(Database& db, const Migration& migration, int64_t now_ms);

absl::StatusOr<Backlog> ReadBacklog(Database& db, const std::string& project);
// In this hour of the clock and the one before.
absl::StatusOr<Flow> ReadFlow(Database& db, const std::string& project, int64_t now_ms);

}  // namespace coldshard

// The sweep's candidates, so that a tick need not look at every session; and the flow through them.
// Call these inside a transaction of the JournalDb. Nothing here is needed for safety: a root
// checks each session again as it moves.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "storage/journal/records.h"
#include "storage/journal/txn.h"
#include "storage/root.h"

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

// Those that the journal lets a sweep take: they are not moving, and were not restored after
// `finished_by_ms`.
absl::StatusOr<std::vector<Candidate>> KeepSweepable(JournalTxn& db, const std::string& project,
                                                     std::vector<Candidate> candidates,
                                                     int64_t finished_by_ms);

// `read` is the project's state from before the page was made. Each moves its cursor only if no
// other sweep has since, so that a cycle skips nothing.
//
// RecordSurvey adds a page of candidates, all of which may move. At the end of a cycle, it drops
// those that the cycle did not see. False, and nothing is added, if the page may hold an erased
// key.
absl::StatusOr<bool> RecordSurvey(JournalTxn& db, const std::string& project,
                                  const ProjectState& read, const SurveyPage& page,
                                  int64_t finished_by_ms, int64_t now_ms);
absl::Status RecordAudit(JournalTxn& db, const std::string& project, const ProjectState& read,
                         Generation next);
absl::Status RestartCycles(JournalTxn& db, const std::string& project);

// Of those that finished by then: largest first; ties go oldest first, then by key.
absl::StatusOr<std::vector<Candidate>> TopCandidates(JournalTxn& db, const std::string& project,
                                                     int64_t finished_by_ms, int64_t limit);
// Removes each plan's session from the backlog, and says whether it was there.
absl::StatusOr<std::vector<bool>> TakeCandidates(JournalTxn& db, const std::string& project,
                                                 std::span<const MovePlan> plans);

// Counts an archive as drained, or starts a restored session's grace period.
absl::Status NotePublished(JournalTxn& db, const Migration& migration, int64_t now_ms);

absl::StatusOr<Backlog> ReadBacklog(JournalTxn& db, const std::string& project);
// In this hour of the clock and the one before.
absl::StatusOr<Flow> ReadFlow(JournalTxn& db, const std::string& project, int64_t now_ms);

}  // namespace coldshard

// The sweep: finishes interrupted work, reconciles strays, and archives finished sessions.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "server/coordinator/detours.h"
#include "server/coordinator/mover.h"
#include "server/coordinator/tick_budget.h"
#include "storage/journal/records.h"

namespace coldshard {

// Not thread-safe. Between ticks it remembers which sessions to leave alone for a while.
class Sweeper {
 public:
  explicit Sweeper(Project& project) : project_(project) {}

  // FROZEN if the project is, or its breaker is open, once interrupted work has been seen to.
  absl::Status Tick(Job& job);

  // Ticks until a whole pass over the sessions finds nothing to do, for any coordinator. DISK_FULL
  // if that leaves a migration waiting for room.
  absl::Status Drain(Job& job);

 private:
  // What one tick did and found.
  struct Findings {
    bool acted = false;
    bool survey_ended = false;
    bool audit_ended = false;
  };
  struct Snub {
    int64_t setbacks = 0;
    int64_t until_ms = 0;
  };

  absl::StatusOr<bool> AwaitOthers(Job& job);
  absl::StatusOr<Findings> RunTick(Job& job, int64_t finished_by_ms, bool draining);
  absl::Status ResumeOpen(Job& job, Mover& mover, const ProjectState& state, bool draining);
  absl::Status Reconcile(Mover& mover, const ProjectState& state, Findings& findings);
  absl::Status Survey(Job& job, const ProjectState& state, int64_t finished_by_ms,
                      Findings& findings);
  absl::StatusOr<bool> ConsultBreaker(const ProjectState& state);
  absl::StatusOr<std::string> ArchiveCandidates(Mover& mover, int64_t finished_by_ms,
                                                int64_t deadline_ms, bool probing,
                                                Findings& findings);
  absl::StatusOr<int64_t> RowsAboveTarget(Mover& mover, const TickBudget& spent,
                                          int64_t& first_live_bytes);
  void NoteSetback(Job& job, const Setback& setback, bool draining);
  bool IsSnubbed(const SessionKey& key) const;
  void SnubFor(const SessionKey& key, absl::Duration time);

  Project& project_;
  Detours detours_;
  std::map<SessionKey, Snub> snubs_;
  std::set<SessionKey> reported_;  // Blocked sessions that the job has heard of.
  // The last tick did some work and left more. The next then surveys only once that is due.
  bool left_backlog_ = false;
  int64_t survey_due_ms_ = 0;
};

bool BreakerIsOpen(const Project& project, const ProjectState& state);

}  // namespace coldshard

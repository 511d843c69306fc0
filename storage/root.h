// What the coordinator asks of a root, beyond the steps of a move.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "storage/root/finding.h"
#include "storage/store.h"

namespace coldshard {

// A finished session that has rows in the root.
struct Candidate {
  SessionKey key;
  int64_t finished_at_ms = 0;
  int64_t rows = 0;      // Counted up to a million a table.
  absl::Status blocked;  // Why it may not move now, if that is so.
};

struct SurveyRequest {
  int64_t finished_by_ms = 0;
  SessionKey after;  // Empty at the start of a cycle.
  int64_t limit = 0;
};

struct SurveyPage {
  std::vector<Candidate> candidates;  // In key order.
  SessionKey next;                    // Empty at the end of a cycle.
};

struct AuditPage {
  // Archived sessions that have rows in the root, or whose ids SQLite is about to hand out again.
  std::vector<SessionKey> to_restore;
  Generation next{};  // 0 at the end of a cycle.
};

struct Checkup {
  std::vector<Finding> findings;
  // An estimate of the root bytes that a moved row takes, its index entries included.
  int64_t bytes_per_row = 0;
};

struct Compaction {
  Space before;
  absl::Duration forecast_pause;
  int64_t spare_disk_needed_bytes = 0;
  Space after;
};

// Thread-safe.
class Root : public Store {
 public:
  // The key as the root stores it. Text that matches no session is also tried as the number or blob
  // that it spells. SESSION_NOT_FOUND also once the application has deleted it.
  virtual absl::StatusOr<SessionKey> Resolve(const Binding& binding, const SessionKey& key) = 0;

  // Each looks at up to `limit` sessions and changes nothing.
  // UNSAFE_SCHEMA from Survey if Check would find a blocker.
  virtual absl::StatusOr<SurveyPage> Survey(const Binding& binding,
                                            const SurveyRequest& request) = 0;
  virtual absl::StatusOr<AuditPage> Audit(const Binding& binding, Generation after,
                                          int64_t limit) = 0;

  // The same judgement, on one session. With no `finished_by_ms`, it need not have finished.
  virtual absl::StatusOr<Candidate> Weigh(const Binding& binding, const SessionKey& key,
                                          std::optional<int64_t> finished_by_ms) = 0;

  // Changes nothing.
  virtual absl::StatusOr<Checkup> Check(const Binding& binding) = 0;

  // Upkeep, in short transactions: puts back missing fences, keeps AUTOINCREMENT above archived
  // ids, and gives free pages and the log back to the disk where the root allows it.
  virtual absl::Status Tidy(const Binding& binding) = 0;

  // Rewrites the file without its free pages, holding the write lock throughout.
  virtual absl::StatusOr<Compaction> Compact(const Binding& binding, bool dry_run) = 0;

  // Drops every coldshard_* object. STILL_ARCHIVED if any session has a marker.
  virtual absl::Status Detach(const Binding& binding) = 0;
};

}  // namespace coldshard

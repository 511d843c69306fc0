// What the journal keeps for garbage collection, the scrub and erasure. Call these inside a
// transaction of the JournalDb.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/journal/records.h"
#include "storage/journal/txn.h"

namespace coldshard {

// The numbers are stored in the journal.
enum class Patrol { kRecheck = 1, kScrub = 2 };

// How far a walk over the archived sessions has come. A missing row reads as the default.
struct Cursor {
  Generation after{};  // 0 between cycles.
  int64_t cycles = 0;  // Completed.
  int64_t started_at_ms = 0;

  // Whether a cycle is under way, or the last one began at least `interval` ago.
  bool IsDue(absl::Duration interval, int64_t now_ms) const {
    return after != Generation{} || absl::Milliseconds(now_ms - started_at_ms) >= interval;
  }
  bool operator==(const Cursor&) const = default;
};

absl::StatusOr<Cursor> ReadCursor(JournalTxn& db, const std::string& project, Patrol patrol);

// Moves it to `next`, where 0 ends the cycle, but only if it still stands at `read`. Returns where
// it now stands.
absl::StatusOr<Cursor> AdvanceCursor(JournalTxn& db, const std::string& project, Patrol patrol,
                                     const Cursor& read, Generation next, int64_t now_ms);

// Orphans are archived sessions whose anchor went unseen. Each is listed with when it was found.
// This gives those in (after, last].
absl::StatusOr<std::map<Generation, int64_t>> ListOrphans(JournalTxn& db,
                                                          const std::string& project,
                                                          Generation after, Generation last,
                                                          int64_t limit);
absl::Status AddOrphan(JournalTxn& db, const std::string& project, Generation generation,
                       int64_t now_ms);
absl::Status RemoveOrphan(JournalTxn& db, const std::string& project, Generation generation);

// What the last collection found, and what all of them have deleted.
struct Collection {
  int64_t ran_at_ms = 0;
  int64_t waiting_copies = 0;
  int64_t waiting_bytes = 0;
  int64_t kept_copies = 0;
  int64_t collected_copies = 0;
  int64_t collected_bytes = 0;
  std::string failure;
};

// Adds what `run` collected to the totals, and replaces the rest.
absl::Status RecordCollection(JournalTxn& db, const std::string& project, const Collection& run);

// Holds until the copy is found sound, or the session leaves it.
absl::Status RecordDamage(JournalTxn& db, const std::string& project, const Location& location,
                          bool damaged);

struct UpkeepReport {
  Collection collection;
  int64_t orphans = 0;
  Cursor scrub;
  int64_t damaged_sessions = 0;
  std::vector<SessionKey> some_damaged;  // The first hundred.
};

absl::StatusOr<UpkeepReport> ReadUpkeep(JournalTxn& db, const std::string& project);

// The keys that the sweep remembers, as candidates or as lately restored, in order.
absl::StatusOr<std::vector<SessionKey>> ListSweptKeys(JournalTxn& db, const std::string& project,
                                                      const SessionKey& after, int64_t limit);

// If the session is neither archived nor moving, deletes every mention of its key and returns the
// newest migration: no copy of the session up to that one is needed.
absl::StatusOr<std::optional<MigrationId>> ForgetSession(JournalTxn& db, const std::string& project,
                                                         const SessionKey& key);

}  // namespace coldshard

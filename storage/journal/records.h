// What the journal stores.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/journal/state_machine.h"
#include "storage/store.h"

namespace coldshard {

// The numbers are stored in the journal, and are those of the API.
enum class Direction { kArchive = 1, kRestore = 2, kRehome = 3 };

inline std::string_view NameOf(Direction direction) {
  if (direction == Direction::kArchive) {
    return "archive";
  }
  return direction == Direction::kRestore ? "restore" : "rehome";
}

// What a migration is to do.
struct MovePlan {
  SessionKey key;
  Direction direction = Direction::kArchive;
  std::string target_shard;  // Empty for the root.
  std::optional<int64_t> finished_by_ms;
  ConflictPolicy on_conflict = ConflictPolicy::kRefuse;
  // For a restore. Not when the sweep restores a session only to archive it afresh.
  bool renews_grace = true;
  Discard discard = Discard::kNo;
  // For a sweep: only if the session is still in the backlog. Not stored.
  bool from_backlog = false;

  // What someone has asked for by name, a restore or an erasure, goes on.
  bool StopsWhenFrozen() const {
    return direction != Direction::kRestore || discard == Discard::kIfDeleted ||
           discard == Discard::kExpire;
  }
};

inline std::string_view NameOf(const MovePlan& plan) {
  return plan.discard == Discard::kNo ? NameOf(plan.direction) : "discard";
}

struct Migration {
  MigrationId id{};
  std::string project;
  MovePlan plan;
  std::string source_shard;  // Empty for the root.
  CopyId source_copy{};
  Generation generation{};

  MigrationState state = MigrationState::kLeased;
  LeaseEpoch epoch{};
  std::string owner;  // Empty if nobody holds the lease.
  int64_t created_at_ms = 0;
  int64_t updated_at_ms = 0;

  // The lease holder changes these; the journal saves them with each step.
  int64_t attempts = 0;
  int64_t retry_at_ms = 0;
  CopyStats stats;
  std::string error;
  // Set once it is to be abandoned, so that whoever takes over goes on unwinding.
  std::string outcome;

  Lease lease() const { return {id, epoch}; }
};

// Where an archived session lives. A session with none lives in the root.
struct Location {
  SessionKey key;
  std::string shard;
  CopyId copy{};
  Generation generation{};
  CopyStats stats;
  int64_t archived_at_ms = 0;  // A rehome keeps it.
};

struct ShardTotals {
  int64_t sessions = 0;
  CopyStats stats;  // With no hash.
};

struct ProjectState {
  std::optional<std::string> frozen_reason;
  int64_t poisoned_streak = 0;  // Since the last session that was archived.
  int64_t last_probe_ms = 0;
  SessionKey survey_cursor;
  Generation audit_cursor{};
  int64_t erasures = 0;
};

}  // namespace coldshard

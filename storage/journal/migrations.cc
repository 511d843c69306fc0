#include "storage/journal/migrations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "storage/journal/backlog.h"
#include "storage/journal/locations.h"
#include "storage/journal/projects.h"
#include "storage/journal/shards.h"

namespace coldshard {
namespace {

std::string Select(std::string_view where) {
  return fmt::format(R"(SELECT id, project, session_key, direction, target_shard, finished_by_ms,
      on_conflict, renews_grace, source_shard, source_copy, generation, state, epoch, owner,
      created_at_ms, updated_at_ms, attempts, retry_at_ms, hash, row_count, bytes, stored_bytes,
      error, outcome, discard FROM migrations WHERE {})",
                     where);
}

Migration ReadMigration(const Row& row) {
  return {.id = row.As<MigrationId>(0),
          .project = row.String(1),
          .plan = {.key = SessionKey(row.String(2)),
                   .direction = row.As<Direction>(3),
                   .target_shard = row.String(4),
                   .finished_by_ms = row[5].is_null() ? std::nullopt : std::optional(row.Int(5)),
                   .on_conflict = row.As<ConflictPolicy>(6),
                   .renews_grace = row.Int(7) != 0,
                   .discard = row.As<Discard>(24)},
          .source_shard = row.String(8),
          .source_copy = row.As<CopyId>(9),
          .generation = row.As<Generation>(10),
          .state = row.As<MigrationState>(11),
          .epoch = row.As<LeaseEpoch>(12),
          .owner = row.String(13),
          .created_at_ms = row.Int(14),
          .updated_at_ms = row.Int(15),
          .attempts = row.Int(16),
          .retry_at_ms = row.Int(17),
          .stats = {row.String(18), row.Int(19), row.Int(20), row.Int(21)},
          .error = row.String(22),
          .outcome = row.String(23)};
}

absl::StatusOr<Migration> Load(Database& db, MigrationId id) {
  ASSIGN_OR_RETURN(std::optional<Migration> found,
                   db.Sql(Select("id = ?"), id).First(ReadMigration));
  if (!found) {
    return Error(Reason::kMigrationNotFound, fmt::format("there is no migration {}", Raw(id)),
                 "coldshard migrations --all");
  }
  return *std::move(found);
}

absl::Status Stale(const Migration& migration) {
  return Error(Reason::kStaleEpoch,
               fmt::format("migration {} has been taken over or closed", Raw(migration.id)));
}

// A refusal concerns one item of a call. Anything else fails the transaction.
absl::Status UnlessRefusal(const absl::Status& status) {
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

}  // namespace

Migrations::Migrations(JournalDb& db, std::string owner, absl::Duration lease_time)
    : db_(db), owner_(std::move(owner)), lease_time_(lease_time) {}

int64_t Migrations::LeaseEndMs() const {
  return db_.NowMs() + absl::ToInt64Milliseconds(lease_time_);
}

absl::Status Migrations::ReleaseEveryLease() {
  return db_.Write([](Database& db) {
    return db.Sql("UPDATE migrations SET owner = NULL WHERE NOT closed AND owner NOTNULL").Run();
  });
}

absl::StatusOr<Migration> Migrations::Open(Database& db, const std::string& project,
                                           const MovePlan& plan) {
  RETURN_IF_ERROR(RemoveCandidate(db, project, plan.key));
  ASSIGN_OR_RETURN(const std::optional<Location> location, FindLocation(db, project, plan.key));
  if (location.has_value() == (plan.direction == Direction::kArchive) ||
      (location && location->shard == plan.target_shard)) {
    return Error(Reason::kLocationChanged, "it has moved in the meantime");
  }
  // A discard was meant for what the session was then, not for a later archiving of it.
  if (plan.discard != Discard::kNo && location &&
      location->archived_at_ms > plan.finished_by_ms.value_or(INT64_MAX)) {
    return Error(Reason::kLocationChanged, "it has been archived again in the meantime");
  }
  ASSIGN_OR_RETURN(const ShardState target, ReadShardState(db, project, plan.target_shard));
  if (target != ShardState::kOpen) {
    return Error(Reason::kLocationChanged,
                 fmt::format("shard {} has stopped taking sessions", plan.target_shard));
  }
  ASSIGN_OR_RETURN(const int64_t id, db.Sql("SELECT last_migration + 1 FROM journal").Int());
  const Location source = location.value_or(Location{.generation = Generation{id}});
  const Migration migration{.id = MigrationId{id},
                            .project = project,
                            .plan = plan,
                            .source_shard = source.shard,
                            .source_copy = source.copy,
                            .generation = source.generation,
                            .epoch = LeaseEpoch{1},
                            .owner = owner_,
                            .created_at_ms = db_.NowMs(),
                            .stats = source.stats};
  const absl::Status inserted =
      db.Sql(R"(INSERT INTO migrations(id, project, session_key, direction, target_shard,
                  finished_by_ms, on_conflict, renews_grace, source_shard, source_copy, generation,
                  state, epoch, owner, created_at_ms, updated_at_ms, lease_until_ms, discard)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?15, ?15, ?, ?))",
             id, project, plan.key, plan.direction, plan.target_shard, plan.finished_by_ms,
             plan.on_conflict, plan.renews_grace, source.shard, source.copy, source.generation,
             migration.state, migration.epoch, owner_, migration.created_at_ms, LeaseEndMs(),
             plan.discard)
          .Run();
  if (Is(inserted, Reason::kAlreadyExists)) {
    return Error(Reason::kLeaseHeld, "another migration is moving it", "coldshard migrations");
  }
  RETURN_IF_ERROR(inserted);
  RETURN_IF_ERROR(db.Sql("UPDATE journal SET last_migration = ?", id).Run());
  return migration;
}

absl::StatusOr<std::vector<absl::StatusOr<Migration>>> Migrations::Begin(
    const std::string& project, std::span<const MovePlan> plans) {
  std::vector<absl::StatusOr<Migration>> begun;
  RETURN_IF_ERROR(db_.Write([&](Database& db) {
    ASSIGN_OR_RETURN(const ProjectState state, ReadProject(db, project));
    ASSIGN_OR_RETURN(const Binding root, ReadBinding(db, {.project = project}));
    if (root.store_id.empty()) {
      return Error(Reason::kFrozen, "the project has just been detached or removed");
    }
    for (const MovePlan& plan : plans) {
      if (plan.StopsWhenFrozen()) {
        RETURN_IF_ERROR(RequireUnfrozen(project, state));
      }
      RETURN_IF_ERROR(UnlessRefusal(begun.emplace_back(Open(db, project, plan)).status()));
    }
    return db
        .Sql(
            "UPDATE stores SET last_migration = (SELECT last_migration FROM journal) WHERE project "
            "= ?",
            project)
        .Run();
  }));
  return begun;
}

absl::StatusOr<std::vector<absl::StatusOr<Migration>>> Migrations::Acquire(
    std::span<const Migration> migrations) {
  const auto acquire = [&](Database& db, const Migration& wanted) -> absl::StatusOr<Migration> {
    ASSIGN_OR_RETURN(
        const int64_t taken,
        db.Sql(R"(UPDATE migrations SET epoch = epoch + 1, owner = ?, lease_until_ms = ?,
                                 error = iif(?3 = '', error, ?4),
                                 outcome = iif(?3 = '', outcome, ?3)
                               WHERE id = ? AND NOT closed
                                 AND (owner ISNULL OR lease_until_ms < ?))",
               owner_, LeaseEndMs(), wanted.outcome, wanted.error, wanted.id, db_.NowMs())
            .Changes());
    ASSIGN_OR_RETURN(Migration now, Load(db, wanted.id));
    if (taken == 0 && !IsClosed(now.state)) {
      return Error(
          Reason::kLeaseHeld,
          fmt::format("{} is working on migration {}", Printable(now.owner), Raw(now.id)),
          "wait until it finishes or fails; `coldshard freeze` keeps new ones from starting");
    }
    return taken == 0 ? absl::StatusOr<Migration>(Stale(now)) : now;
  };
  std::vector<absl::StatusOr<Migration>> acquired;
  RETURN_IF_ERROR(db_.Write([&](Database& db) {
    for (const Migration& migration : migrations) {
      RETURN_IF_ERROR(UnlessRefusal(acquired.emplace_back(acquire(db, migration)).status()));
    }
    return absl::OkStatus();
  }));
  return acquired;
}

absl::Status Migrations::Save(Database& db, const Migration& migration, MigrationState next,
                              bool keep_lease) {
  const CopyStats& stats = migration.stats;
  ASSIGN_OR_RETURN(
      const int64_t swapped,
      db.Sql(R"(UPDATE migrations SET state = ?, owner = iif(?, owner, NULL), updated_at_ms = ?,
                  attempts = ?, retry_at_ms = ?, hash = ?, row_count = ?, bytes = ?,
                  stored_bytes = ?, error = ?, outcome = ?
                WHERE id = ? AND state = ? AND epoch = ?)",
             next, keep_lease, db_.NowMs(), migration.attempts, migration.retry_at_ms,
             Value::Blob(stats.hash), stats.rows, stats.bytes, stats.stored_bytes, migration.error,
             migration.outcome, migration.id, migration.state, migration.epoch)
          .Changes());
  if (swapped == 0) {
    return Stale(migration);
  }
  return IsClosed(next)
             ? db.Sql("UPDATE migrations SET closed = 1 WHERE id = ?", migration.id).Run()
             : absl::OkStatus();
}

absl::StatusOr<std::vector<absl::Status>> Migrations::Advance(std::span<Migration> migrations,
                                                              MigrationEvent event) {
  const auto advance = [&](Database& db, const Migration& migration) {
    ASSIGN_OR_RETURN(const MigrationState next, Next(migration.state, event));
    RETURN_IF_ERROR(Save(db, migration, next, /*keep_lease=*/!IsClosed(next)));
    if (next == MigrationState::kPublished) {
      RETURN_IF_ERROR(FlipLocation(db, migration, db_.NowMs()));
      RETURN_IF_ERROR(NotePublished(db, migration, db_.NowMs()));
    }
    return NoteForBreaker(db, migration, next, db_.NowMs());
  };
  std::vector<absl::Status> outcomes;
  RETURN_IF_ERROR(db_.Write([&](Database& db) {
    for (const Migration& migration : migrations) {
      RETURN_IF_ERROR(UnlessRefusal(outcomes.emplace_back(advance(db, migration))));
    }
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < migrations.size(); ++i) {
    if (outcomes[i].ok()) {
      migrations[i].state = *Next(migrations[i].state, event);
    }
  }
  return outcomes;
}

absl::Status Migrations::Save(std::span<const Migration> migrations) {
  return SaveAll(migrations, /*keep_leases=*/true);
}

absl::Status Migrations::Release(std::span<const Migration> migrations) {
  return SaveAll(migrations, /*keep_leases=*/false);
}

absl::Status Migrations::SaveAll(std::span<const Migration> migrations, bool keep_leases) {
  return db_.Write([&](Database& db) {
    for (const Migration& migration : migrations) {
      RETURN_IF_ERROR(UnlessRefusal(Save(db, migration, migration.state, keep_leases)));
    }
    return absl::OkStatus();
  });
}

absl::Status Migrations::Renew(std::span<const Lease> leases) {
  return db_.Write([&](Database& db) {
    for (const Lease& lease : leases) {
      RETURN_IF_ERROR(db.Sql("UPDATE migrations SET lease_until_ms = ? WHERE id = ? AND epoch = ?",
                             LeaseEndMs(), lease.migration, lease.epoch)
                          .Run());
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<Migration> Migrations::Get(MigrationId id) {
  return db_.Get([&](Database& db) { return Load(db, id); });
}

absl::StatusOr<std::optional<Migration>> Migrations::FindOpen(const std::string& project,
                                                              const SessionKey& key) {
  return db_.Get([&](Database& db) {
    return db.Sql(Select("project = ? AND session_key = ? AND NOT closed"), project, key)
        .First(ReadMigration);
  });
}

absl::StatusOr<std::vector<Migration>> Migrations::List(const std::string& project,
                                                        bool include_closed, MigrationId before,
                                                        int64_t limit) {
  std::vector<Migration> listed;
  RETURN_IF_ERROR(db_.Read([&](Database& db) {
    for (int closed = 0; closed <= static_cast<int>(include_closed); ++closed) {
      RETURN_IF_ERROR(
          db.Sql(Select("project = ? AND closed = ? AND id < ? ORDER BY id DESC LIMIT ?"), project,
                 closed, before, limit)
              .Each([&](const Row& row) { listed.push_back(ReadMigration(row)); }));
    }
    return absl::OkStatus();
  }));
  std::ranges::sort(listed, std::greater(), &Migration::id);
  listed.resize(std::min<size_t>(listed.size(), limit));
  return listed;
}

absl::StatusOr<std::map<MigrationState, int64_t>> Migrations::CountOpen(
    const std::string& project) {
  std::map<MigrationState, int64_t> counts;
  RETURN_IF_ERROR(db_.Read([&](Database& db) {
    return db
        .Sql(
            "SELECT state, count(*) FROM migrations WHERE project = ? AND closed = 0 GROUP BY "
            "state",
            project)
        .Each([&](const Row& row) { counts[row.As<MigrationState>(0)] = row.Int(1); });
  }));
  return counts;
}

absl::StatusOr<MigrationId> Migrations::Newest(const std::string& project) {
  ASSIGN_OR_RETURN(const int64_t id, db_.Get([&](Database& db) {
    return db.Sql("SELECT max(last_migration) FROM stores WHERE project = ?", project).Int();
  }));
  return MigrationId{id};
}

absl::Status Migrations::Prune(const std::string& project, int64_t before_ms) {
  return db_.Write(
      [&](Database& db) {
        return db
            .Sql(R"(DELETE FROM migrations WHERE updated_at_ms < ?2 AND id IN (
                      SELECT id FROM migrations WHERE project = ?1 AND closed = 1
                      ORDER BY id LIMIT 10000))",
                 project, before_ms)
            .Run();
      },
      Durability::kRedoable);
}

}  // namespace coldshard

#include "storage/journal/migrations.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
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

Migration ReadMigration(const JournalRow& row) {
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

JournalQuery ById(JournalTxn& db, MigrationId id) { return db.Sql(Select("id = ?"), id); }

JournalQuery OpenByKey(JournalTxn& db, const std::string& project, const SessionKey& key) {
  return db.Sql(Select("project = ? AND session_key = ? AND closed = 0"), project, key);
}

absl::Status Stale(const Migration& migration) {
  return Error(Reason::kStaleEpoch,
               fmt::format("migration {} has been taken over or closed", Raw(migration.id)));
}

// Why `plan` cannot start from `location`, if it cannot.
absl::Status CheckStart(const MovePlan& plan, const std::optional<Location>& location,
                        bool in_backlog, const ShardRecords& shards) {
  if (plan.from_backlog && !in_backlog) {
    return Error(Reason::kLocationChanged, "another sweep has taken it");
  }
  if (location.has_value() == (plan.direction == Direction::kArchive) ||
      (location && location->shard == plan.target_shard)) {
    return Error(Reason::kLocationChanged, "it has moved in the meantime");
  }
  // A discard was meant for what the session was then, not for a later archiving of it.
  if (plan.discard != Discard::kNo && location &&
      location->archived_at_ms > plan.finished_by_ms.value_or(INT64_MAX)) {
    return Error(Reason::kLocationChanged, "it has been archived again in the meantime");
  }
  if (const auto target = shards.find(plan.target_shard);
      target != shards.end() && target->second.state != ShardState::kOpen) {
    return Error(Reason::kLocationChanged,
                 fmt::format("shard {} has stopped taking sessions", plan.target_shard));
  }
  return absl::OkStatus();
}

absl::Status CheckProject(JournalTxn& db, const std::string& project,
                          std::span<const MovePlan> plans) {
  ASSIGN_OR_RETURN(const Binding root, ReadBinding(db, {.project = project}));
  if (root.store_id.empty()) {
    return Error(Reason::kFrozen, "the project has just been detached or removed");
  }
  ASSIGN_OR_RETURN(const ProjectState state, ReadProject(db, project));
  return std::ranges::any_of(plans, &MovePlan::StopsWhenFrozen) ? RequireUnfrozen(project, state)
                                                                : absl::OkStatus();
}

absl::Status Insert(JournalTxn& db, const Migration& migration, int64_t lease_until_ms) {
  const MovePlan& plan = migration.plan;
  return db
      .Sql(R"(INSERT INTO migrations(id, project, session_key, direction, target_shard,
                finished_by_ms, on_conflict, renews_grace, source_shard, source_copy, generation,
                state, epoch, owner, created_at_ms, updated_at_ms, lease_until_ms, discard)
              VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?15, ?15, ?, ?))",
           migration.id, migration.project, plan.key, plan.direction, plan.target_shard,
           plan.finished_by_ms, plan.on_conflict, plan.renews_grace, migration.source_shard,
           migration.source_copy, migration.generation, migration.state, migration.epoch,
           migration.owner, migration.created_at_ms, lease_until_ms, plan.discard)
      .Run();
}

// The compare-and-swap. It changes no row if the migration has been taken over.
JournalQuery Swap(JournalTxn& db, const Migration& migration, MigrationState next, bool keep_lease,
                  int64_t now_ms) {
  // Only what changes is assigned, which spares SQLite the indexes on `closed`.
  std::string sql = "UPDATE migrations SET ";
  sql.append(keep_lease ? "" : "owner = NULL, ").append(IsClosed(next) ? "closed = 1, " : "");
  sql.append(R"(state = ?, updated_at_ms = ?, attempts = ?, retry_at_ms = ?, hash = ?,
                row_count = ?, bytes = ?, stored_bytes = ?, error = ?, outcome = ?
                WHERE id = ? AND state = ? AND epoch = ?)");
  const CopyStats& stats = migration.stats;
  return db.Sql(std::move(sql), next, now_ms, migration.attempts, migration.retry_at_ms,
                Value::Blob(stats.hash), stats.rows, stats.bytes, stats.stored_bytes,
                migration.error, migration.outcome, migration.id, migration.state, migration.epoch);
}

}  // namespace

Migrations::Migrations(JournalDb& db, std::string owner, absl::Duration lease_time)
    : db_(db), owner_(std::move(owner)), lease_time_(lease_time) {}

int64_t Migrations::LeaseEndMs() const {
  return db_.NowMs() + absl::ToInt64Milliseconds(lease_time_);
}

absl::Status Migrations::ReleaseEveryLease(const std::string& owner_prefix) {
  return db_.Write([&](JournalTxn& db) {
    return db
        .Sql(R"(UPDATE migrations SET owner = NULL
                WHERE closed = 0 AND substr(owner, 1, length(?1)) = ?1)",
             owner_prefix)
        .Run();
  });
}

absl::StatusOr<std::vector<absl::StatusOr<Migration>>> Migrations::Begin(
    const std::string& project, std::span<const MovePlan> plans) {
  std::vector<absl::StatusOr<Migration>> begun;
  RETURN_IF_ERROR(db_.Write([&](JournalTxn& db) {
    RETURN_IF_ERROR(CheckProject(db, project, plans));
    ASSIGN_OR_RETURN(const ShardRecords shards, ReadShards(db, project));
    ASSIGN_OR_RETURN(const auto locations, FindLocations(db, project, plans));
    ASSIGN_OR_RETURN(const auto open, db.Batch(plans, [&](const MovePlan& plan) {
      return OpenByKey(db, project, plan.key);
    }));
    ASSIGN_OR_RETURN(const std::vector<bool> in_backlog, TakeCandidates(db, project, plans));
    ASSIGN_OR_RETURN(int64_t last_id, db.Sql("SELECT last_migration FROM journal").Int());
    std::set<SessionKey> opened;
    for (size_t i = 0; i < plans.size(); ++i) {
      absl::Status refusal = CheckStart(plans[i], locations[i], in_backlog[i], shards);
      if (refusal.ok() && (!open[i].rows.empty() || !opened.insert(plans[i].key).second)) {
        refusal =
            Error(Reason::kLeaseHeld, "another migration is moving it", "coldshard migrations");
      }
      if (!refusal.ok()) {
        begun.emplace_back(std::move(refusal));
        continue;
      }
      const MigrationId id{++last_id};
      const Location source = locations[i].value_or(Location{.generation = Generation{last_id}});
      begun.emplace_back(Migration{.id = id,
                                   .project = project,
                                   .plan = plans[i],
                                   .source_shard = source.shard,
                                   .source_copy = source.copy,
                                   .generation = source.generation,
                                   .epoch = LeaseEpoch{1},
                                   .owner = owner_,
                                   .created_at_ms = db_.NowMs(),
                                   .stats = source.stats});
      RETURN_IF_ERROR(Insert(db, *begun.back(), LeaseEndMs()));
    }
    RETURN_IF_ERROR(db.Sql("UPDATE journal SET last_migration = ?", last_id).Run());
    return db.Sql("UPDATE stores SET last_migration = ? WHERE project = ?", last_id, project).Run();
  }));
  return begun;
}

absl::StatusOr<std::vector<absl::StatusOr<Migration>>> Migrations::Acquire(
    std::span<const Migration> migrations) {
  std::vector<absl::StatusOr<Migration>> acquired;
  RETURN_IF_ERROR(db_.Write([&](JournalTxn& db) {
    const auto take = [&](const Migration& wanted) {
      return db.Sql(R"(UPDATE migrations SET epoch = epoch + 1, owner = ?1, lease_until_ms = ?2,
                         error = CASE WHEN ?3 = '' THEN error ELSE ?4 END,
                         outcome = CASE WHEN ?3 = '' THEN outcome ELSE ?3 END
                       WHERE id = ?5 AND closed <> 1 AND (owner ISNULL OR lease_until_ms < ?6))",
                    owner_, LeaseEndMs(), wanted.outcome, wanted.error, wanted.id, db_.NowMs());
    };
    ASSIGN_OR_RETURN(const auto taken, db.Batch(migrations, take));
    ASSIGN_OR_RETURN(const auto stored, db.Batch(migrations, [&](const Migration& wanted) {
      return ById(db, wanted.id);
    }));
    for (size_t i = 0; i < migrations.size(); ++i) {
      // One that is gone was closed, and then pruned or erased.
      std::optional<Migration> now = stored[i].First(ReadMigration);
      if (!now || IsClosed(now->state)) {
        acquired.emplace_back(Stale(migrations[i]));
      } else if (taken[i].changes > 0) {
        acquired.emplace_back(*std::move(now));
      } else {
        acquired.emplace_back(Error(
            Reason::kLeaseHeld,
            fmt::format("{} is working on migration {}", Printable(now->owner), Raw(now->id)),
            "wait until it finishes or fails; `coldshard freeze` keeps new ones from starting"));
      }
    }
    return absl::OkStatus();
  }));
  return acquired;
}

absl::StatusOr<std::vector<absl::Status>> Migrations::Advance(std::span<Migration> migrations,
                                                              MigrationEvent event) {
  for (const Migration& migration : migrations) {
    RETURN_IF_ERROR(Next(migration.state, event).status());
  }
  const auto next = [&](const Migration& migration) { return *Next(migration.state, event); };
  std::vector<absl::Status> outcomes(migrations.size());
  RETURN_IF_ERROR(db_.Write([&](JournalTxn& db) {
    const int64_t now_ms = db_.NowMs();
    ASSIGN_OR_RETURN(const auto swapped, db.Batch(migrations, [&](const Migration& each) {
      return Swap(db, each, next(each), /*keep_lease=*/!IsClosed(next(each)), now_ms);
    }));
    for (size_t i = 0; i < migrations.size(); ++i) {
      const Migration& migration = migrations[i];
      if (swapped[i].changes == 0) {
        outcomes[i] = Stale(migration);
        continue;
      }
      if (next(migration) == MigrationState::kPublished) {
        RETURN_IF_ERROR(FlipLocation(db, migration, now_ms));
        RETURN_IF_ERROR(NotePublished(db, migration, now_ms));
      }
      RETURN_IF_ERROR(NoteForBreaker(db, migration, next(migration), now_ms));
    }
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < migrations.size(); ++i) {
    if (outcomes[i].ok()) {
      migrations[i].state = next(migrations[i]);
    }
  }
  return outcomes;
}

absl::StatusOr<std::vector<absl::Status>> Migrations::Save(std::span<const Migration> migrations) {
  return SaveAll(migrations, /*keep_leases=*/true);
}

absl::Status Migrations::Release(std::span<const Migration> migrations) {
  return SaveAll(migrations, /*keep_leases=*/false).status();
}

absl::StatusOr<std::vector<absl::Status>> Migrations::SaveAll(std::span<const Migration> migrations,
                                                              bool keep_leases) {
  std::vector<absl::Status> outcomes;
  RETURN_IF_ERROR(db_.Write([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(const auto swapped, db.Batch(migrations, [&](const Migration& each) {
      return Swap(db, each, each.state, keep_leases, db_.NowMs());
    }));
    for (size_t i = 0; i < migrations.size(); ++i) {
      outcomes.push_back(swapped[i].changes == 0 ? Stale(migrations[i]) : absl::OkStatus());
    }
    return absl::OkStatus();
  }));
  return outcomes;
}

absl::Status Migrations::Renew(std::span<const Lease> leases) {
  return db_.Write([&](JournalTxn& db) {
    for (const Lease& lease : leases) {
      RETURN_IF_ERROR(db.Sql("UPDATE migrations SET lease_until_ms = ? WHERE id = ? AND epoch = ?",
                             LeaseEndMs(), lease.migration, lease.epoch)
                          .Run());
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<Migration> Migrations::Get(MigrationId id) {
  ASSIGN_OR_RETURN(std::optional<Migration> found,
                   db_.Get([&](JournalTxn& db) { return ById(db, id).First(ReadMigration); }));
  if (!found) {
    return Error(Reason::kMigrationNotFound, fmt::format("there is no migration {}", Raw(id)),
                 "coldshard migrations --all");
  }
  return *std::move(found);
}

absl::StatusOr<std::optional<Migration>> Migrations::FindOpen(const std::string& project,
                                                              const SessionKey& key) {
  return db_.Get([&](JournalTxn& db) { return OpenByKey(db, project, key).First(ReadMigration); });
}

absl::StatusOr<std::vector<Migration>> Migrations::List(const std::string& project,
                                                        bool include_closed, MigrationId before,
                                                        int64_t limit) {
  std::vector<Migration> listed;
  RETURN_IF_ERROR(db_.Read([&](JournalTxn& db) {
    for (int closed = 0; closed <= static_cast<int>(include_closed); ++closed) {
      RETURN_IF_ERROR(
          db.Sql(Select("project = ? AND closed = ? AND id < ? ORDER BY id DESC LIMIT ?"), project,
                 closed, before, limit)
              .Each([&](const JournalRow& row) { listed.push_back(ReadMigration(row)); }));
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
  RETURN_IF_ERROR(db_.Read([&](JournalTxn& db) {
    return db
        .Sql(
            "SELECT state, count(*) FROM migrations WHERE project = ? AND closed = 0 GROUP BY "
            "state",
            project)
        .Each([&](const JournalRow& row) { counts[row.As<MigrationState>(0)] = row.Int(1); });
  }));
  return counts;
}

absl::StatusOr<MigrationId> Migrations::Newest(const std::string& project) {
  ASSIGN_OR_RETURN(const int64_t id, db_.Get([&](JournalTxn& db) {
    return db.Sql("SELECT max(last_migration) FROM stores WHERE project = ?", project).Int();
  }));
  return MigrationId{id};
}

absl::Status Migrations::Prune(const std::string& project, int64_t before_ms) {
  return db_.Write(
      [&](JournalTxn& db) {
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

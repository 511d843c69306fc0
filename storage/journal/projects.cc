#include "storage/journal/projects.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "storage/sql/quote.h"

namespace coldshard {

absl::StatusOr<ProjectState> ReadProject(JournalTxn& db, const std::string& project) {
  ProjectState state;
  RETURN_IF_ERROR(db.Sql(R"(SELECT frozen_reason, poisoned_streak, last_probe_ms, survey_cursor,
                              audit_cursor, erasures FROM projects WHERE name = ?)",
                         project)
                      .Each([&](const JournalRow& row) {
                        state = {row[0].is_null() ? std::nullopt : std::optional(row.String(0)),
                                 row.Int(1),
                                 row.Int(2),
                                 SessionKey(row.String(3)),
                                 row.As<Generation>(4),
                                 row.Int(5)};
                      }));
  return state;
}

absl::Status Freeze(JournalTxn& db, const std::string& project, const std::string& reason) {
  return UpdateProject(db, project, "frozen_reason = ?2", reason);
}

absl::Status Unfreeze(JournalTxn& db, const std::string& project) {
  return UpdateProject(db, project, "frozen_reason = NULL, poisoned_streak = 0");
}

absl::Status RequireUnfrozen(const std::string& project, const ProjectState& state) {
  if (!state.frozen_reason) {
    return absl::OkStatus();
  }
  const std::string& reason = *state.frozen_reason;
  return Error(Reason::kFrozen,
               fmt::format("project {} is frozen{}{}", project, reason.empty() ? "" : ": ",
                           Printable(reason)),
               "coldshard unfreeze");
}

absl::Status NoteForBreaker(JournalTxn& db, const Migration& migration, MigrationState state,
                            int64_t now_ms) {
  if (migration.plan.direction != Direction::kArchive) {
    return absl::OkStatus();
  }
  if (state == MigrationState::kPoisoned) {
    return UpdateProject(db, migration.project,
                         "poisoned_streak = poisoned_streak + 1, last_probe_ms = ?2", now_ms);
  }
  return state == MigrationState::kPublished ? db.Sql(
                                                     "UPDATE projects SET poisoned_streak = 0 "
                                                     "WHERE name = ? AND poisoned_streak > 0",
                                                     migration.project)
                                                   .Run()
                                             : absl::OkStatus();
}

absl::Status NoteProbe(JournalTxn& db, const std::string& project, int64_t now_ms) {
  return UpdateProject(db, project, "last_probe_ms = ?2", now_ms);
}

absl::StatusOr<int64_t> ReadCatalogVersion(JournalTxn& db) {
  return db.Sql("SELECT catalog_version FROM journal").Int();
}

absl::Status NoteCatalogChange(JournalTxn& db) {
  return db.Sql("UPDATE journal SET catalog_version = catalog_version + 1").Run();
}

absl::StatusOr<std::vector<std::string>> ListDefinitions(JournalTxn& db) {
  return db.Sql("SELECT definition FROM projects WHERE definition NOTNULL").All(FirstText);
}

absl::Status Define(JournalTxn& db, const std::string& project, const std::string& definition) {
  RETURN_IF_ERROR(NoteCatalogChange(db));
  return UpdateProject(db, project, "definition = ?2", definition);
}

absl::Status Undefine(JournalTxn& db, const std::string& project) {
  // Its shards stay bound: their files remain, with the superseded copies in them.
  RETURN_IF_ERROR(UnbindRoot(db, project));
  for (const char* table : {"candidates", "restores", "flow", "throttles"}) {
    RETURN_IF_ERROR(db.Sql(fmt::format("DELETE FROM {} WHERE project = ?", table), project).Run());
  }
  RETURN_IF_ERROR(NoteCatalogChange(db));
  return db.Sql("DELETE FROM projects WHERE name = ?", project).Run();
}

absl::StatusOr<bool> HasStake(JournalTxn& db, const std::string& project) {
  return db
      .Sql(R"(SELECT 1 FROM locations WHERE project = ?1
              UNION ALL SELECT 1 FROM migrations WHERE project = ?1 AND closed = 0)",
           project)
      .Exists();
}

absl::StatusOr<Bindings> ReadBindings(JournalTxn& db, const std::string& project,
                                      const std::vector<std::string>& shards) {
  JournalQuery query = db.Sql(fmt::format(R"(
      SELECT shard, store_id, revision, coalesce(
        (SELECT min(id) FROM migrations WHERE project = ?1 AND closed = 0),
        (SELECT last_migration + 1 FROM journal))
      FROM stores WHERE project = ?1 AND shard IN ({})
      UNION ALL SELECT NULL, NULL, NULL, NULL
      FROM projects WHERE name = ?1 AND recovery NOTNULL)",
                                          Parameters(2, shards.size())),
                              project);
  Bindings bindings;
  for (const std::string& shard : shards) {
    query.Bind(shard);
    bindings[shard] = {};
  }
  bool recovering = false;
  RETURN_IF_ERROR(std::move(query).Each([&](const JournalRow& row) {
    recovering |= row[0].is_null();
    bindings[row.String(0)] = {"", row.String(1), row.Int(2), row.As<MigrationId>(3)};
  }));
  if (recovering) {
    return Error(Reason::kStoreMismatch,
                 fmt::format("project {} awaits recovery: the journal is from a backup, has lost "
                             "commits, or is in the middle of one",
                             project),
                 "coldshard recover");
  }
  return bindings;
}

absl::StatusOr<Binding> ReadBinding(JournalTxn& db, const StoreName& store) {
  ASSIGN_OR_RETURN(Bindings bindings, ReadBindings(db, store.project, {store.shard}));
  return std::move(bindings[store.shard]);
}

absl::Status Bind(JournalTxn& db, const StoreName& store, const StoreInfo& info) {
  ASSIGN_OR_RETURN(const int64_t last, db.Sql("SELECT last_migration FROM journal").Int());
  RETURN_IF_ERROR(RequireNotRewound(store.shard, MigrationId{last}, info));
  return db
      .Sql(R"(INSERT INTO stores(project, shard, store_id, revision, last_migration)
              VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING)",
           store.project, store.shard, info.store_id, info.revision, info.newest_migration)
      .Run();
}

absl::Status RequireNotRewound(const std::string& shard, MigrationId newest,
                               const StoreInfo& info) {
  if (info.newest_migration <= newest) {
    return absl::OkStatus();
  }
  return Error(Reason::kStoreMismatch,
               fmt::format("the journal is older than {}: it ends at migration {}, not {}",
                           shard.empty() ? "the root" : "shard " + shard, Raw(newest),
                           Raw(info.newest_migration)),
               "put back the latest journal, or run `coldshard recover`; nothing is moved or "
               "deleted until then");
}

absl::Status NoteRevision(JournalTxn& db, const StoreName& store, int64_t revision) {
  return db
      .Sql("UPDATE stores SET revision = ?3 WHERE project = ?1 AND shard = ?2 AND revision < ?3",
           store.project, store.shard, revision)
      .Run();
}

absl::Status UnbindRoot(JournalTxn& db, const std::string& project) {
  ASSIGN_OR_RETURN(const bool has_stake, HasStake(db, project));
  if (has_stake) {
    return Error(Reason::kStillArchived,
                 fmt::format("project {} has sessions that are archived or moving", project),
                 "coldshard restore --all");
  }
  return db.Sql("DELETE FROM stores WHERE project = ? AND shard = ''", project).Run();
}

absl::StatusOr<bool> IsUnused(JournalTxn& db) {
  ASSIGN_OR_RETURN(const bool used, db.Sql(R"(SELECT 1 FROM stores UNION ALL SELECT 1 FROM shards
                             UNION ALL SELECT 1 FROM throttles UNION ALL SELECT 1 FROM consumers
                             UNION ALL SELECT 1 FROM actions WHERE outcome = 'OK'
                             UNION ALL SELECT 1 FROM projects
                             WHERE definition NOTNULL OR frozen_reason NOTNULL
                               OR length(survey_cursor) > 0)")
                                        .Exists());
  return !used;
}

}  // namespace coldshard

#include "storage/ledger.h"

#include <fmt/core.h>

#include <utility>

#include "absl/time/clock.h"
#include "base/text.h"
#include "storage/rescue.h"

namespace coldshard {
namespace {

// The version of a root's objects and of a shard's tables.
constexpr int64_t kStoreFormat = 1;

constexpr const char* kTables = R"(
CREATE TABLE IF NOT EXISTS coldshard_store(
  format INTEGER NOT NULL,
  store_id TEXT NOT NULL,
  journal_id TEXT NOT NULL,
  revision INTEGER NOT NULL DEFAULT 0,
  oldest_open_migration INTEGER NOT NULL DEFAULT 0,
  newest_migration INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS coldshard_leases(
  migration INTEGER PRIMARY KEY,
  epoch INTEGER NOT NULL,
  abandoned INTEGER NOT NULL);
)";

absl::StatusOr<bool> BelongsTo(Database& db, const StoreInfo& info, const std::string& journal_id) {
  return info.store_id.empty()
             ? false
             : db.Sql("SELECT 1 FROM coldshard_store WHERE journal_id = ?", journal_id).Exists();
}

}  // namespace

Ledger::Ledger(Database& db, std::string sessions_table)
    : db_(db), sessions_table_(std::move(sessions_table)) {}

absl::StatusOr<StoreInfo> Ledger::Read() {
  const auto select = [&] {
    return db_
        .Sql("SELECT store_id, revision, newest_migration FROM coldshard_store WHERE format <= ?",
             kStoreFormat)
        .First([](const Row& row) {
          return StoreInfo{row.String(0), row.Int(1), row.As<MigrationId>(2)};
        });
  };
  // Every call to a store comes by here, so the usual case is tried first.
  if (const std::optional<StoreInfo> usual = select().value_or(std::nullopt)) {
    return *usual;
  }
  ASSIGN_OR_RETURN(const bool claimed, db_.HasTable("coldshard_store"));
  if (!claimed) {
    return StoreInfo{};
  }
  ASSIGN_OR_RETURN(const int64_t format, db_.Sql("SELECT format FROM coldshard_store").Int());
  if (format > kStoreFormat) {
    return Error(Reason::kNewerFormat,
                 fmt::format("a later release wrote {} (format {}; this one knows {})",
                             Printable(db_.path().native()), format, kStoreFormat),
                 "upgrade coldshard");
  }
  ASSIGN_OR_RETURN(std::optional<StoreInfo> info, select());
  return std::move(info).value_or(StoreInfo{});
}

absl::Status Ledger::RequireNoSessions() {
  ASSIGN_OR_RETURN(const bool exists, db_.HasTable(sessions_table_));
  ASSIGN_OR_RETURN(const bool holds_sessions,
                   exists ? db_.Sql("SELECT 1 FROM " + sessions_table_).Exists() : false);
  return holds_sessions ? Mismatch("has archived sessions of which this journal knows nothing")
                        : absl::OkStatus();
}

absl::Status Ledger::Mismatch(std::string_view what) const {
  return Error(Reason::kStoreMismatch, fmt::format("{} {}", Printable(db_.path().native()), what),
               "put back the files that belong together, or run `coldshard recover --dry-run`; "
               "nothing is moved or deleted until then");
}

absl::StatusOr<StoreInfo> Ledger::Check(const Binding& binding) {
  ASSIGN_OR_RETURN(StoreInfo info, Read());
  if (binding.store_id.empty()) {
    // It may have been claimed since `binding` was made.
    ASSIGN_OR_RETURN(const bool ours, BelongsTo(db_, info, binding.journal_id));
    if (!ours) {
      RETURN_IF_ERROR(RequireNoSessions());
      return StoreInfo{};
    }
  } else if (info.store_id != binding.store_id) {
    return Mismatch("is not the database that the journal knows: it is another, or an old backup");
  } else if (info.revision < binding.min_revision) {
    return Mismatch(fmt::format("is an older backup (revision {}; the journal has seen {})",
                                info.revision, binding.min_revision));
  }
  return info;
}

absl::Status Ledger::Claim(const std::string& journal_id) {
  ASSIGN_OR_RETURN(const StoreInfo info, Read());
  RETURN_IF_ERROR(RequireNoSessions());
  ASSIGN_OR_RETURN(const bool ours, BelongsTo(db_, info, journal_id));
  if (ours) {
    // This may be a backup, so it leaps past every revision that its other copies can have reached.
    return db_
        .Sql("UPDATE coldshard_store SET revision = max(revision + 1, ?)",
             absl::ToUnixMicros(absl::Now()))
        .Run();
  }
  RETURN_IF_ERROR(db_.Script(kTables));
  RETURN_IF_ERROR(db_.Script("DELETE FROM coldshard_store; DELETE FROM coldshard_leases"));
  return db_
      .Sql("INSERT INTO coldshard_store(format, store_id, journal_id) VALUES (?, ?, ?)",
           kStoreFormat, RandomId(), journal_id)
      .Run();
}

absl::StatusOr<Credentials> Ledger::Identify() {
  ASSIGN_OR_RETURN(const StoreInfo info, Read());
  if (info.store_id.empty()) {
    return Credentials{};
  }
  ASSIGN_OR_RETURN(
      const int64_t highest,
      db_.Sql("SELECT max(newest_migration, oldest_open_migration - 1) FROM coldshard_store")
          .Int());
  return Credentials{info.store_id, info.newest_migration, MigrationId{highest}};
}

absl::StatusOr<Credentials> Ledger::Adopt(const Binding& binding) {
  RETURN_IF_ERROR(BeginStep(binding).status());
  RETURN_IF_ERROR(db_.Sql("UPDATE coldshard_store SET store_id = ?, journal_id = ?", RandomId(),
                          binding.journal_id)
                      .Run());
  return Identify();
}

absl::StatusOr<int64_t> Ledger::BeginStep(const Binding& binding) {
  if (binding.store_id.empty()) {
    return Mismatch("has not been claimed");
  }
  ASSIGN_OR_RETURN(const StoreInfo info, Check(binding));
  RETURN_IF_ERROR(db_.Sql(R"(UPDATE coldshard_store SET revision = revision + 1,
                               oldest_open_migration = max(oldest_open_migration, ?))",
                          binding.oldest_open)
                      .Run());
  RETURN_IF_ERROR(
      db_.Sql("DELETE FROM coldshard_leases WHERE migration < ?", binding.oldest_open).Run());
  return info.revision + 1;
}

absl::Status Ledger::CheckLease(const Lease& lease, bool unwinding) {
  ASSIGN_OR_RETURN(const bool stale,
                   db_.Sql(R"(SELECT 1 FROM coldshard_store WHERE ?1 < oldest_open_migration
                              UNION ALL
                              SELECT 1 FROM coldshard_leases
                              WHERE migration = ?1 AND (?2 < epoch OR (abandoned AND NOT ?3)))",
                           lease.migration, lease.epoch, unwinding)
                       .Exists());
  if (stale) {
    return Error(Reason::kStaleEpoch,
                 fmt::format("epoch {} of migration {} is over: it was taken over or closed",
                             Raw(lease.epoch), Raw(lease.migration)));
  }
  return absl::OkStatus();
}

absl::Status Ledger::Record(const Lease& lease, bool abandoned) {
  ASSIGN_OR_RETURN(const int64_t changed,
                   db_.Sql(R"(INSERT INTO coldshard_leases VALUES (?1, ?2, ?3)
                              ON CONFLICT DO UPDATE SET epoch = ?2, abandoned = abandoned OR ?3
                              WHERE epoch <> ?2 OR ?3)",
                           lease.migration, lease.epoch, abandoned)
                       .Changes());
  return changed == 0 ? absl::OkStatus()
                      : db_.Sql(
                               "UPDATE coldshard_store SET newest_migration = ?1 WHERE "
                               "newest_migration < ?1",
                               lease.migration)
                            .Run();
}

absl::Status Ledger::CheckLease(const Lease& lease) {
  return CheckLease(lease, /*unwinding=*/false);
}

absl::Status Ledger::Admit(const Lease& lease) {
  RETURN_IF_ERROR(CheckLease(lease));
  return Record(lease, /*abandoned=*/false);
}

absl::Status Ledger::AdmitToUnwind(const Lease& lease) {
  RETURN_IF_ERROR(CheckLease(lease, /*unwinding=*/true));
  return Record(lease, /*abandoned=*/false);
}

absl::Status Ledger::Abandon(const Lease& lease) {
  RETURN_IF_ERROR(CheckLease(lease, /*unwinding=*/true));
  return Record(lease, /*abandoned=*/true);
}

}  // namespace coldshard

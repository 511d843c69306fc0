#include "storage/shard/shard_rescue.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/time/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "storage/shard/copies.h"
#include "storage/shard/copy_reader.h"
#include "storage/snapshot.h"

namespace coldshard {
namespace {

Standing StandingOf(CopyState state) {
  return static_cast<Standing>(Raw(Standing::kSealed) + Raw(state) - Raw(CopyState::kSealed));
}

absl::Status GoOn(int64_t /*rows*/, int64_t /*bytes*/) { return absl::OkStatus(); }

absl::StatusOr<Manifest> FindComplete(Database& db, CopyId id) {
  ASSIGN_OR_RETURN(std::optional<Manifest> copy, Copies(db).Find(id));
  if (!copy || copy->state == CopyState::kCopying) {
    return Error(Reason::kDamaged, "a copy's manifest is missing");
  }
  return *std::move(copy);
}

absl::StatusOr<Credentials> IdentifyShard(ShardFile& file) {
  Credentials credentials;
  RETURN_IF_ERROR(file.Read([&](Database& db) {
    ASSIGN_OR_RETURN(credentials, ShardLedger(db).Identify());
    return absl::OkStatus();
  }));
  return credentials;
}

class ShardRescue final : public Rescue {
 public:
  ShardRescue(std::shared_ptr<ShardFile> file, std::shared_ptr<ShardIndex> index,
              std::filesystem::path scratch)
      : file_(std::move(file)), index_(std::move(index)), scratch_(std::move(scratch)) {}

  absl::StatusOr<Credentials> Identify() override { return IdentifyShard(*file_); }

  absl::StatusOr<Credentials> Adopt(const Binding& binding) override {
    Credentials adopted;
    RETURN_IF_ERROR(file_->Write(Durability::kPowerLoss, [&](Database& db) {
      ASSIGN_OR_RETURN(adopted, ShardLedger(db).Adopt(binding));
      return absl::OkStatus();
    }));
    return adopted;
  }

  absl::StatusOr<std::vector<Holding>> List(const Binding& binding, Generation after,
                                            Generation last, int64_t limit) override {
    std::vector<Holding> holdings;
    RETURN_IF_ERROR(Look(binding, [&](Database& db) {
      return db
          .Sql(R"(SELECT generation, state, session_key, hash, row_count, bytes, stored_bytes, id
                  FROM copies WHERE state >= ?1 AND generation IN (
                    SELECT DISTINCT generation FROM copies
                    WHERE state >= ?1 AND generation > ?2 AND generation <= ?3
                    ORDER BY generation LIMIT ?4)
                  ORDER BY generation, id)",
               CopyState::kSealed, after, last, limit)
          .Each([&](const Row& row) {
            holdings.push_back({row.As<Generation>(0),
                                StandingOf(row.As<CopyState>(1)),
                                SessionKey(row.String(2)),
                                {row.String(3), row.Int(4), row.Int(5), row.Int(6)},
                                row.As<CopyId>(7)});
          });
    }));
    return holdings;
  }

  absl::Status Verify(const Binding& binding, CopyId id) override {
    Manifest copy;
    RETURN_IF_ERROR(Look(binding, [&](Database& db) {
      ASSIGN_OR_RETURN(copy, FindComplete(db, id));
      return absl::OkStatus();
    }));
    ChunkDecoder decoder;
    ASSIGN_OR_RETURN(const CopyStats stats, HashCopy(*file_, copy, decoder, GoOn));
    return stats.hash == copy.stats.hash ? absl::OkStatus()
                                         : Error(Reason::kDamaged, "its hash has changed");
  }

  absl::StatusOr<int64_t> Settle(const Binding& binding, const Settlement& settlement) override {
    RETURN_IF_ERROR(Look(binding, [](Database&) { return absl::OkStatus(); }));
    for (const CopyId id : settlement.live) {
      // A damaged copy is for `verify` to report. It must not keep the others from their homes.
      const absl::Status covered = index_->Cover({id}, GoOn);
      RETURN_IF_ERROR(Is(covered, Reason::kDamaged) ? absl::OkStatus() : covered);
    }
    int64_t revision = 0;
    RETURN_IF_ERROR(file_->Write(Durability::kPowerLoss, [&](Database& db) {
      ASSIGN_OR_RETURN(revision, ShardLedger(db).BeginStep(binding));
      for (const CopyId id : settlement.live) {
        RETURN_IF_ERROR(FindComplete(db, id).status());
        RETURN_IF_ERROR(Copies(db).SetState(id, CopyState::kLive));
        RETURN_IF_ERROR(Copies(db).SetLeavingBy(id, MigrationId{}));
      }
      for (const CopyId id : settlement.superseded) {
        RETURN_IF_ERROR(FindComplete(db, id).status());
        RETURN_IF_ERROR(Copies(db).Supersede(id, absl::ToUnixMillis(absl::Now())));
      }
      return absl::OkStatus();
    }));
    return revision;
  }

  absl::Status Snapshot(const Binding& binding, const ByteSink& sink) override {
    const auto check = [&](Database& db) { return ShardLedger(db).Check(binding).status(); };
    RETURN_IF_ERROR(file_->Read(check));  // For its account of a file that is missing.
    return SendSnapshot(file_->path(), scratch_ / RandomId(), check, sink);
  }

 private:
  absl::Status Look(const Binding& binding, ShardFile::Body body) {
    return file_->Read([&](Database& db) {
      RETURN_IF_ERROR(ShardLedger(db).Check(binding).status());
      return body(db);
    });
  }

  const std::shared_ptr<ShardFile> file_;
  const std::shared_ptr<ShardIndex> index_;
  const std::filesystem::path scratch_;
};

// None if `folder` is not there, or is no folder.
absl::StatusOr<std::vector<std::filesystem::path>> ListFolder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
    errno = error.value();
    return FileError("list", folder);
  }
  return entries;
}

}  // namespace

std::unique_ptr<Rescue> MakeShardRescue(std::shared_ptr<ShardFile> file,
                                        std::shared_ptr<ShardIndex> index,
                                        std::filesystem::path scratch) {
  return std::make_unique<ShardRescue>(std::move(file), std::move(index), std::move(scratch));
}

absl::StatusOr<std::vector<FoundShard>> FindShardFiles(const std::filesystem::path& folder) {
  std::vector<FoundShard> found;
  ASSIGN_OR_RETURN(const auto projects, ListFolder(folder));
  for (const std::filesystem::path& project : projects) {
    ASSIGN_OR_RETURN(const auto files, ListFolder(project));
    for (const std::filesystem::path& path : files) {
      if (path.extension() == ".db") {
        ShardFile file(path);
        found.push_back({{project.filename(), path.stem()},
                         IdentifyShard(file).value_or(Credentials{}).store_id});
      }
    }
  }
  return found;
}

}  // namespace coldshard

#include "storage/snapshot.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstdio>
#include <memory>
#include <system_error>

#include "absl/time/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "storage/storage_options.h"

namespace coldshard {
namespace {

constexpr int64_t kStepBytes = 4 * kMiB;
constexpr size_t kPieceBytes = kMiB;
constexpr int kMostRestarts = 50;
// Longer than the first sleeps of SQLite's busy handler, so that a waiting writer gets its turn.
constexpr absl::Duration kWritersTurn = absl::Milliseconds(15);

// The disk may be the root's, which the application must not find full.
absl::Status RequireRoom(Database& source, const std::filesystem::path& scratch) {
  ASSIGN_OR_RETURN(const Space space, source.MeasureSpace());
  const int64_t bytes = space.live_bytes + space.free_bytes;
  const int64_t needed = bytes + bytes / 4;
  std::error_code unknown;
  const auto available = std::filesystem::space(scratch, unknown).available;
  if (available >= static_cast<uintmax_t>(needed)) {
    return absl::OkStatus();
  }
  return Error(Reason::kDiskFull,
               fmt::format("a snapshot of {} needs {} spare bytes in {}, which has {}",
                           Printable(source.path().native()), needed,
                           Printable(scratch.parent_path().native()), available),
               "free some space there");
}

class PageCopier {
 public:
  PageCopier(Database& source, Database& target, absl::FunctionRef<absl::Status(Database&)> check)
      : source_(source),
        target_(target),
        check_(check),
        backup_(sqlite3_backup_init(target.handle(), "main", source.handle(), "main"),
                sqlite3_backup_finish) {}

  absl::Status Run(const ByteSink& sink) {
    RETURN_IF_ERROR(backup_ == nullptr ? target_.Failure(sqlite3_errcode(target_.handle()))
                                       : absl::OkStatus());
    ASSIGN_OR_RETURN(const bool has_log,
                     source_.Sql("SELECT journal_mode = 'wal' FROM pragma_journal_mode").Int());
    RETURN_IF_ERROR(has_log ? InOneSnapshot(sink) : BetweenWrites(sink));
    backup_.reset();
    // SQLite gives the copy a version of its own, and a root's markers and feed go by it.
    return target_.Script(fmt::format("PRAGMA schema_version = {}", schema_version_));
  }

 private:
  absl::Status InOneSnapshot(const ByteSink& sink) {
    return source_.Read([&] {
      while (!done_) {
        RETURN_IF_ERROR(Step());
        RETURN_IF_ERROR(sink({}));
      }
      return absl::OkStatus();
    });
  }

  absl::Status BetweenWrites(const ByteSink& sink) {
    int restarts = 0;
    for (int most_copied = 0; restarts < kMostRestarts;) {
      RETURN_IF_ERROR(source_.Read([&] { return Step(); }));
      if (done_) {
        return absl::OkStatus();
      }
      const int copied =
          sqlite3_backup_pagecount(backup_.get()) - sqlite3_backup_remaining(backup_.get());
      restarts += copied <= std::exchange(most_copied, copied) ? 1 : 0;
      RETURN_IF_ERROR(sink({}));
      absl::SleepFor(kWritersTurn);
    }
    return Error(Reason::kBusy,
                 fmt::format("{} is not in WAL mode, and keeps being written while it is copied",
                             Printable(source_.path().native())),
                 "use PRAGMA journal_mode = WAL; or run `coldshard freeze` and pause the "
                 "application's writes for the backup");
  }

  // Inside a read transaction.
  absl::Status Step() {
    RETURN_IF_ERROR(check_(source_));
    ASSIGN_OR_RETURN(schema_version_, source_.Sql("PRAGMA schema_version").Int());
    ASSIGN_OR_RETURN(const int64_t page_bytes, source_.Sql("PRAGMA page_size").Int());
    const int code = sqlite3_backup_step(backup_.get(), static_cast<int>(kStepBytes / page_bytes));
    done_ = code == SQLITE_DONE;
    if (code == SQLITE_OK || done_) {
      return absl::OkStatus();
    }
    backup_.reset();  // Hands the failure to the target's connection.
    return Annotate(target_.Failure(code), "copying " + Printable(source_.path().native()));
  }

  Database& source_;
  Database& target_;
  const absl::FunctionRef<absl::Status(Database&)> check_;
  std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup_;
  int64_t schema_version_ = 0;
  bool done_ = false;
};

absl::Status CopyDatabase(const std::filesystem::path& from, const std::filesystem::path& to,
                          absl::FunctionRef<absl::Status(Database&)> check, const ByteSink& sink) {
  ASSIGN_OR_RETURN(const auto source, Database::Open(from, Database::Mode::kExisting));
  RETURN_IF_ERROR(CreatePrivateFile(to));
  RETURN_IF_ERROR(RequireRoom(*source, to));
  ASSIGN_OR_RETURN(const auto target, Database::Open(to, Database::Mode::kExisting));
  // Whoever receives the copy makes it durable.
  RETURN_IF_ERROR(target->Script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
  return PageCopier(*source, *target, check).Run(sink);
}

}  // namespace

absl::Status SendSnapshot(const std::filesystem::path& source, const std::filesystem::path& scratch,
                          absl::FunctionRef<absl::Status(Database&)> check, const ByteSink& sink) {
  const ScratchDatabase copy(scratch);
  RETURN_IF_ERROR(CopyDatabase(source, copy.path(), check, sink));
  return SendFile(copy.path(), sink);
}

absl::Status SendFile(const std::filesystem::path& path, const ByteSink& sink) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (file == nullptr) {
    return FileError("read", path);
  }
  std::string piece(kPieceBytes, '\0');
  while (const size_t size = std::fread(piece.data(), 1, piece.size(), file.get())) {
    RETURN_IF_ERROR(sink({piece.data(), size}));
  }
  return std::ferror(file.get()) == 0 ? absl::OkStatus() : FileError("read", path);
}

ScratchDatabase::~ScratchDatabase() {
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) {
    std::error_code ignored;  // The next start empties the scratch folder.
    std::filesystem::remove(path_.native() + suffix, ignored);
  }
}

}  // namespace coldshard

#include "storage/journal/home.h"

#include <fmt/core.h>

#include <system_error>

#include "absl/time/clock.h"
#include "base/text.h"
#include "storage/journal/copy.h"
#include "storage/journal/migrations.h"
#include "storage/journal/projects.h"
#include "storage/journal/sqlite_journal.h"

namespace coldshard {
namespace {

bool IsThere(const std::filesystem::path& file) {
  std::error_code unknown;
  return std::filesystem::exists(file, unknown) || unknown;
}

absl::Status RequireUnused(JournalTxn& target) {
  ASSIGN_OR_RETURN(const bool unused, IsUnused(target));
  return unused ? absl::OkStatus()
                : Error(Reason::kAlreadyExists,
                        "the database at journal.url already holds a journal, which is in use",
                        "name an empty database; nothing has been changed");
}

}  // namespace

absl::StatusOr<std::unique_ptr<JournalDb>> OpenJournal(const std::filesystem::path& file,
                                                       const JournalOptions& options) {
  if (options.url.empty()) {
    return JournalDb::Open(file, absl::Now);
  }
  if (IsThere(file)) {
    ASSIGN_OR_RETURN(const std::unique_ptr<JournalDb> old, OpenJournalFile(file, absl::Now));
    ASSIGN_OR_RETURN(const FileState state, ReadFileState(*old));
    ASSIGN_OR_RETURN(const bool unused, old->Get(IsUnused));
    if (state == FileState::kLeaving || (state == FileState::kInUse && !unused)) {
      return Error(
          Reason::kBadConfig,
          fmt::format("journal.url is set, but the journal in {} has not been moved there",
                      Printable(file.native())),
          "coldshard move-journal; or, if the one in PostgreSQL counts, move the file away");
    }
  }
  return JournalDb::Connect(options);
}

absl::StatusOr<int64_t> MoveJournal(const std::filesystem::path& file,
                                    const JournalOptions& options) {
  if (!IsThere(file)) {
    return Error(Reason::kBadRequest, "there is no journal to move at " + Printable(file.native()),
                 "check `data_dir`; a new installation needs only journal.url");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<JournalDb> from, OpenJournalFile(file, absl::Now));
  ASSIGN_OR_RETURN(const FileState state, ReadFileState(*from));
  ASSIGN_OR_RETURN(const std::unique_ptr<JournalDb> to, JournalDb::Connect(options));
  int64_t rows = 0;
  // The id arrives with the rest, in one commit.
  if (state == FileState::kInUse || to->id() != from->id()) {
    if (state == FileState::kLeft) {
      return Error(Reason::kBadConfig,
                   Printable(file.native()) + " was moved to another database, and is out of date",
                   "point journal.url at that database; if it is lost, run `coldshard recover`");
    }
    // Their owners are gone, which nobody could tell once the journal is shared.
    RETURN_IF_ERROR(Migrations(*from, "", {}).ReleaseEveryLease());
    RETURN_IF_ERROR(to->Write([&](JournalTxn& target) {
      RETURN_IF_ERROR(RequireUnused(target));
      ASSIGN_OR_RETURN(rows,
                       from->Get([&](JournalTxn& source) { return CopyJournal(source, target); }));
      // Before the commit, so that the two are never both usable; and no sooner, so that a move
      // that fails leaves the file in service.
      return WriteFileState(*from, FileState::kLeaving);
    }));
  }
  RETURN_IF_ERROR(WriteFileState(*from, FileState::kLeft));
  return rows;
}

}  // namespace coldshard

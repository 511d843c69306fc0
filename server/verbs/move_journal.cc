#include <fmt/core.h>

#include "base/text.h"
#include "client/cli/context.h"
#include "server/data_dir.h"
#include "server/verbs/find_config.h"
#include "server/verbs/verbs.h"
#include "storage/journal/home.h"

namespace coldshard {
namespace {

absl::Status RunMoveJournal(cli::Context& context) {
  if (!context.flags().server.empty()) {
    return Error(Reason::kBadRequest, "move-journal works on files, not through a server",
                 "stop the coordinator, and run it there without --server");
  }
  ASSIGN_OR_RETURN(const Config config,
                   FindConfig(context.flags().config, BuiltInChat::kIfPresent));
  if (config.journal.url.empty()) {
    return Error(Reason::kBadConfig, "the config does not say where the journal is to go",
                 "set `url` under [journal], or COLDSHARD_JOURNAL_URL");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<DataDir> data_dir, DataDir::Open(config.data_dir));
  ASSIGN_OR_RETURN(const bool locked, data_dir->TryLock(""));
  if (!locked) {
    return Error(Reason::kBusy,
                 "another coldshard process is using " + Printable(config.data_dir.native()),
                 "stop it first; storage nodes may keep running");
  }
  const absl::StatusOr<int64_t> rows = MoveJournal(data_dir->journal_path(), config.journal);
  if (!rows.ok()) {
    data_dir->RemoveIfNew();
    return rows.status();
  }
  if (context.console().json()) {
    return cli::Console::Emit(fmt::format(R"({{"rows":{}}})", *rows));
  }
  return context.console().Say(
      {*rows == 0 ? "The journal is already in PostgreSQL."
                  : fmt::format("Copied {} rows to PostgreSQL, and read them back.", *rows),
       fmt::format("{} is retired, and may be deleted.", data_dir->journal_path().native())});
}

}  // namespace

cli::Verb MoveJournalVerb() {
  return {"move-journal", "Move the embedded journal to PostgreSQL", {}, RunMoveJournal};
}

}  // namespace coldshard

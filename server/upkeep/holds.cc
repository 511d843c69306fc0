#include "server/upkeep/holds.h"

#include "storage/journal/recovery.h"

namespace coldshard {

absl::StatusOr<bool> MayCollect(const Estate& estate, const SessionKey& key,
                                Generation /*generation*/) {
  Project& project = *estate.project;
  ASSIGN_OR_RETURN(const std::optional<Migration> open,
                   project.context().migrations.FindOpen(project.name(), key));
  return !open.has_value();
}

absl::Status RequireNoBackup(JournalTxn& db, const Project& project) {
  return RequireNoHold(db, project.name(), project.journal().NowMs());
}

}  // namespace coldshard

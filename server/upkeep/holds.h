#pragma once

#include "server/upkeep/estate.h"

namespace coldshard {

// False while something holds back a generation that is otherwise ready to be discarded, or to
// have a spare copy deleted. An erasure does not ask.
absl::StatusOr<bool> MayCollect(const Estate& estate, const SessionKey& key, Generation generation);

// BUSY while a backup holds the project's copies. Ask after the evidence against a copy has been
// gathered: a backup that begins later cannot need it.
absl::Status RequireNoBackup(JournalTxn& db, const Project& project);

}  // namespace coldshard

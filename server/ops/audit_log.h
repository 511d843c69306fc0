// Records admins' calls in the journal, and in the service's log.
#pragma once

#include "absl/time/time.h"
#include "server/auth/gate.h"
#include "storage/journal/journal_db.h"

namespace coldshard {

// A call that cannot be recorded does not run. The exception is a full disk, which an admin's calls
// are needed to cure: those are then only logged. `journal` must outlive the result.
Gate::Recorder AuditLogIn(JournalDb& journal, absl::Duration retention);

}  // namespace coldshard

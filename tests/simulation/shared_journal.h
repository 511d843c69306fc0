#pragma once

#include <memory>

#include "storage/journal/journal_db.h"
#include "tests/simulation/chaos.h"

namespace coldshard::simulation {

// Makes a journal file stand for a PostgreSQL server, as the current process reaches it: others use
// it too, and a write can commit and yet fail.
std::unique_ptr<JournalDb> Share(Chaos& chaos, std::unique_ptr<JournalDb> file);

}  // namespace coldshard::simulation

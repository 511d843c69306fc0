// The journal that a test runs on: a file, unless $PROTOCOL_TEST_SCRATCH_DATABASE is the URL of a
// PostgreSQL database. Each test wipes that, so it serves one process at a time.
#pragma once

#include <filesystem>
#include <memory>

#include "storage/journal/journal_db.h"

namespace coldshard {

void WipeTestJournal();

std::unique_ptr<JournalDb> OpenTestJournal(const std::filesystem::path& file, Clock clock);

}  // namespace coldshard

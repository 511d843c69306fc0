#include "tests/support/journals.h"

#include <cstdlib>
#include <utility>

#include "storage/journal/postgres/connection.h"
#include "tests/support/matchers.h"

namespace coldshard {
namespace {

JournalOptions ScratchDatabase() {
  const char* const url = std::getenv("PROTOCOL_TEST_SCRATCH_DATABASE");
  return {.url = url == nullptr ? "" : url};
}

}  // namespace

void WipeTestJournal() {
  if (const JournalOptions options = ScratchDatabase(); !options.url.empty()) {
    const auto db = postgres::Connection::Open(options, "the scratch database").value();
    EXPECT_OK(db->Sql("DROP SCHEMA IF EXISTS coldshard CASCADE").Answer());
  }
}

std::unique_ptr<JournalDb> OpenTestJournal(const std::filesystem::path& file, Clock clock) {
  const JournalOptions options = ScratchDatabase();
  return (options.url.empty() ? JournalDb::Open(file, std::move(clock))
                              : JournalDb::Connect(options, std::move(clock)))
      .value();
}

}  // namespace coldshard

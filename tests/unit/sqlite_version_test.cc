#include <gtest/gtest.h>
#include <sqlite3.h>

#include <cstdlib>
#include <string>

namespace coldshard {
namespace {

// A run that means to swap the library names its release, and so fails if the swap did not happen.
TEST(SqliteVersion, IsAtLeastTheOneAskedFor) {
  const char* const asked = std::getenv("TEST_OLDEST_SQLITE");
  EXPECT_GE(sqlite3_libversion_number(),
            asked == nullptr ? SQLITE_VERSION_NUMBER : std::stoi(asked));
}

}  // namespace
}  // namespace coldshard

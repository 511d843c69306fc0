// What a sweep spends on looking for work.
#include "tests/support/cluster.h"

namespace coldshard {
namespace {

using Sweep = Cluster;

TEST_F(Sweep, ASlowSurveyIsNotRepeatedAtEveryTickOfABacklog) {
  sweep_.session_ceiling = 1;
  GivenDefaultRoot();
  std::vector<int64_t> rows_at_surveys;
  hook_ = [&](const std::string& point, const StoreName&) {
    if (point == "before Survey") {
      AdvanceClock(absl::Seconds(10));
      rows_at_surveys.push_back(RowsInRoot("a") + RowsInRoot("b") + RowsInRoot("c"));
    }
    return absl::OkStatus();
  };
  EXPECT_EQ(Drain()->sessions, 3);
  EXPECT_THAT(rows_at_surveys, testing::ElementsAre(3 * 2 * kMessages, 0));
}

}  // namespace
}  // namespace coldshard

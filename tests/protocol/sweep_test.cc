// What a sweep spends on looking for work.
#include "server/coordinator/sweeper.h"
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
  EXPECT_THAT(rows_at_surveys, testing::ElementsAre(3 * 2 * kMessages, 0, 0));
}

TEST_F(Sweep, ATickThatRunsOutOfCandidatesLooksForMore) {
  sweep_.session_ceiling = 1;
  sweep_.survey_sessions = 2;
  GivenDefaultRoot();
  hook_ = [&](const std::string& point, const StoreName&) {
    AdvanceClock(absl::Seconds(point == "before Survey" ? 10 : 0));
    return absl::OkStatus();
  };
  Sweeper sweeper(project());
  for (const int backlog : {1, 1, 0}) {
    Job job;
    ASSERT_OK(sweeper.Tick(job));
    EXPECT_EQ(job.tally().sessions, 1);
    EXPECT_EQ(job.tally().backlog.sessions, backlog);
  }
}

}  // namespace
}  // namespace coldshard

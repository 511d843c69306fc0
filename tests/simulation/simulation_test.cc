#include "tests/simulation/simulation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace coldshard::simulation {
namespace {

TEST(Simulation, LosesNothingAndSettles) {
  std::map<std::string, int64_t> counts;
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    const Report report = Simulate(seed);
    EXPECT_THAT(report.findings, testing::IsEmpty()) << "simulate --trace --first " << seed;
    for (const auto& [event, count] : report.counts) {
      counts[event] += count;
    }
  }
  // A storm that stopped reaching any of these would pass for the wrong reason.
  for (const char* event : {"fault: lost request",
                            "fault: lost reply",
                            "fault: cut stream",
                            "fault: repeated call",
                            "fault: late call",
                            "fault: slow call",
                            "fault: crash",
                            "fault: pause",
                            "fault: clock jump",
                            "fault: failed commit",
                            "fault: unanswered commit",
                            "attempt to archive: OK",
                            "attempt to restore: OK",
                            "attempt to rehome: OK",
                            "attempt to discard: OK",
                            "attempt to archive: SESSION_CHANGED",
                            "a store refused a stale epoch",
                            "abandon: OK",
                            "abandon: PAST_POINT_OF_NO_RETURN",
                            "copies collected",
                            "write: OK",
                            "API write: OK",
                            "read: OK",
                            "search: OK",
                            "feed: OK"}) {
    EXPECT_GT(counts[event], 0) << event;
  }
}

// A seal that meets an abandon, a read of a half-made shard, and a search beside an erasure.
TEST(Simulation, PassesTheSeedsOfRareRaces) {
  for (const uint64_t seed : {413, 4378, 7517, 9242}) {
    EXPECT_THAT(Simulate(seed).findings, testing::IsEmpty()) << seed;
  }
}

TEST(Simulation, ASeedReplaysExactly) {
  std::vector<std::vector<std::string>> traces;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    traces.push_back(Simulate(seed).trace);
  }
  EXPECT_NE(traces[0], traces[1]);
  // In the other order, so that nothing can carry over from the seed before.
  for (uint64_t seed = traces.size(); seed-- > 0;) {
    EXPECT_TRUE(Simulate(seed).trace == traces[seed]) << "seed " << seed;
  }
}

bool SomeSeedFinds(Bug bug, const std::string& symptom) {
  const auto shows_it = testing::Matches(testing::Contains(testing::HasSubstr(symptom)));
  for (uint64_t seed = 1; seed <= 2000; ++seed) {
    if (shows_it(Simulate(seed, bug).findings)) {
      return true;
    }
  }
  return false;
}

TEST(Simulation, FindsAnAbandonThatDropsTheTargetFirst) {
  EXPECT_TRUE(SomeSeedFinds(Bug::kAbandonTargetFirst, "has no whole copy"));
}

TEST(Simulation, FindsStoresThatIgnoreEpochs) {
  EXPECT_TRUE(SomeSeedFinds(Bug::kStoresIgnoreEpochs, "was left behind"));
}

TEST(Simulation, FindsATimeoutThatIsTakenForSuccess) {
  EXPECT_TRUE(SomeSeedFinds(Bug::kTimeoutMeansSuccess, "both the root and"));
}

}  // namespace
}  // namespace coldshard::simulation

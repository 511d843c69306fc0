#include "storage/journal/state_machine.h"

#include <set>

#include "tests/support/matchers.h"

namespace coldshard {
namespace {

using State = MigrationState;
using Event = MigrationEvent;

std::set<State> ReachableFrom(State start) {
  std::set<State> seen;
  for (std::vector<State> next{start}; !next.empty();) {
    const State state = next.back();
    next.pop_back();
    for (int event = 0; event <= static_cast<int>(Event::kBothSidesAbandoned); ++event) {
      if (const auto after = Next(state, static_cast<Event>(event));
          after.ok() && seen.insert(*after).second) {
        next.push_back(*after);
      }
    }
  }
  return seen;
}

TEST(StateMachine, ThereIsNoWayBackFromFinalized) {
  EXPECT_THAT(ReachableFrom(State::kFinalized),
              testing::ElementsAre(State::kPublished, State::kPurged));
}

TEST(StateMachine, ClosedStatesAreFinalAndEveryOtherCanClose) {
  for (const State state : ReachableFrom(State::kLeased)) {
    EXPECT_EQ(ReachableFrom(state).contains(State::kPurged), !IsClosed(state)) << NameOf(state);
  }
  EXPECT_EQ(ReachableFrom(State::kLeased).size(), 10);
}

TEST(StateMachine, NothingIsPurgedBeforeItIsPublished) {
  for (const State state : ReachableFrom(State::kLeased)) {
    EXPECT_EQ(Next(state, Event::kSourcePurged).ok(), state == State::kPublished);
    EXPECT_EQ(Next(state, Event::kLocationFlipped).ok(), state == State::kFinalized);
  }
}

TEST(StateMachine, APoisonedMigrationIsNotRetried) {
  EXPECT_THAT(ReachableFrom(State::kPoisoned),
              testing::ElementsAre(State::kFinalized, State::kPublished, State::kPurged,
                                   State::kAbandoned));
}

}  // namespace
}  // namespace coldshard

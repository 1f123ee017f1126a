// The search across runs, on given times.
#include "runtime/tune/cross_run_search.h"

#include <gtest/gtest.h>

namespace loopswap::tune {
namespace {

/// Gives both sides runs until the comparison is decided.
bool challengerWins(CrossRunSearch& search, double challengerNs, bool isOriginal = false) {
  search.startComparison();
  for (int run = 0; run < 8; ++run) {
    search.record(1000, 0);
    search.record(0, challengerNs);
    if (const std::optional<bool> won = search.judge(isOriginal)) return *won;
  }
  ADD_FAILURE() << "eight runs of each did not decide";
  return false;
}

TEST(CrossRunSearch, MakesTheChallengersTimesTheWinners) {
  CrossRunSearch search;
  search.noteFailure();
  EXPECT_TRUE(challengerWins(search, 500));
  EXPECT_EQ(search.history.winnerTimes, (std::vector<double>{500, 500}));
  EXPECT_TRUE(search.history.challengerTimes.empty());
  EXPECT_EQ(search.history.losses, 0U);
}

TEST(CrossRunSearch, AsksNoMarginOfTheOriginal) {
  CrossRunSearch search;
  EXPECT_FALSE(challengerWins(search, 995));
  EXPECT_TRUE(challengerWins(search, 995, true));
}

TEST(CrossRunSearch, EndsAfterSixLossesInARow) {
  CrossRunSearch search;
  for (int loss = 0; loss < 5; ++loss) EXPECT_FALSE(challengerWins(search, 1500));
  EXPECT_FALSE(search.over());
  search.noteFailure();
  EXPECT_TRUE(search.over());
}

TEST(CrossRunSearch, LetsTheWinnerAndTheChallengerTakeTurns) {
  store::Entry entry{.winner = {.object = {1}}};
  entry.history = {.runs = 1, .challenger = protocol::CompiledVariant{}, .winnerTimes = {9}};
  const auto challenges = [&](bool adapts) { return &runnerOf(entry, adapts) != &entry.winner; };
  EXPECT_FALSE(challenges(true)) << "the second run shows what the first found";
  entry.history.runs = 2;
  EXPECT_TRUE(challenges(true));
  EXPECT_FALSE(challenges(false));
  entry.history.challengerTimes = {9};
  EXPECT_FALSE(challenges(true));
  entry.history.winnerTimes = {9, 9};
  EXPECT_TRUE(challenges(true));
  entry.settled = true;
  EXPECT_FALSE(challenges(true));
}

} // namespace
} // namespace loopswap::tune

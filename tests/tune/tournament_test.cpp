// The tournament on simulated call times.
#include "runtime/tune/tournament.h"

#include <gtest/gtest.h>

#include <cmath>

namespace loopswap::tune {
namespace {

using testing::Test;

/// The share of comparisons that a challenger wins when its calls take `ratio` of the incumbent's
/// time.
double winRate(double ratio, double noise, double spikeChance, int comparisons) {
  std::mt19937 random(1);
  int wins = 0;
  for (int comparison = 0; comparison < comparisons; ++comparison) {
    Tournament tournament;
    const auto run = [&](VariantId id, bool inRound) {
      const double spike = std::bernoulli_distribution(spikeChance)(random) ? 10 : 1;
      const double jitter = std::exp(noise * std::normal_distribution()(random));
      tournament.record(id, 1e5 * (id == 1 ? ratio : 1) * jitter * spike, inRound);
    };
    for (int call = 0; call < 2 + comparison % 20; ++call) run(0, false);
    tournament.enter(1);
    do {
      const Round round = tournament.startRound();
      for (std::uint32_t turn = 0; turn < round.turns; ++turn) run(round.pattern >> turn & 1, true);
    } while (!tournament.judge());
    wins += tournament.incumbent() == 1;
  }
  Test::RecordProperty("wins at " + std::to_string(ratio), wins);
  return static_cast<double>(wins) / comparisons;
}

TEST(Tournament, DecidesSoundlyUnderNoise) {
  EXPECT_GE(winRate(0.9, 0.2, 0, 1000), 0.95);
  EXPECT_LT(winRate(1.05, 0.2, 0, 1000), 0.01);
}

TEST(Tournament, IsNotMisledByDisturbedCalls) {
  EXPECT_GE(winRate(0.9, 0.03, 0.05, 500), 0.95);
  EXPECT_LT(winRate(1.05, 0.03, 0.05, 500), 0.01);
}

TEST(Tournament, KeepsTheIncumbentAgainstAnEqual) { EXPECT_LT(winRate(1, 0.05, 0, 500), 0.02); }

} // namespace
} // namespace loopswap::tune

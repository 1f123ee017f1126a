// The significance test, on fixed samples and on seeded noise.
#include "runtime/tune/comparison.h"
#include "runtime/tune/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace loopswap::tune {
namespace {

using enum Finding;
using Times = std::vector<double>;

/// The finding if each side has `samples` equal times, and the incumbent's are 1000 ns.
Finding findingOf(const ComparisonRules& rules, std::size_t samples, double challengerNs,
                  Comparison comparison = {}) {
  const Times incumbent(samples, 1000);
  const Times challenger(samples, challengerNs);
  comparison.incumbent = incumbent;
  comparison.challenger = challenger;
  return judge(comparison, rules).finding;
}

/// Times that lie 20% above and below `ns` in turn.
Times scattered(std::size_t samples, double ns) {
  Times times(samples);
  for (std::size_t i = 0; i < samples; ++i) times[i] = i % 2 ? ns * 1.2 : ns / 1.2;
  return times;
}

TEST(Statistics, TheMedianHasItsBinomialInterval) {
  Times times;
  for (int ns = 100; ns >= 1; --ns) times.push_back(ns);
  const Estimate estimate = estimateMedian(times);
  EXPECT_EQ(estimate.median, 50.5);
  EXPECT_EQ(estimate.low, 40);
  EXPECT_EQ(estimate.high, 61);
}

TEST(Statistics, TheGainIgnoresOutliersAndAssumesSomeNoise) {
  const Gain gain = estimateGain(Times{200, 200, 9000, 200, 200}, Times{100, 100, 100, 2, 100});
  EXPECT_NEAR(gain.value, std::log(2), 1e-12);
  // Three samples are left on each side, and only the prior gives them any variance.
  EXPECT_NEAR(gain.standardError, std::sqrt(0.02 / 6 * (2.0 / 3)), 1e-12);
}

TEST(Comparison, NeedsSamplesOnBothSides) {
  const Times some(400, 1000);
  EXPECT_EQ(judge({some, {}}, liveRules).finding, Undecided);
  EXPECT_EQ(judge({{}, some}, liveRules).finding, Undecided);
}

TEST(Comparison, NeedsMoreSamplesForASmallerGain) {
  for (const ComparisonRules& rules : {liveRules, crossRunRules}) {
    EXPECT_EQ(findingOf(rules, 1, 300), ChallengerWins);
    EXPECT_EQ(findingOf(rules, 1, 500), Undecided);
    EXPECT_EQ(findingOf(rules, 2, 500), ChallengerWins);
    EXPECT_EQ(findingOf(rules, 2, 850), Undecided);
    EXPECT_EQ(findingOf(rules, 8, 850), ChallengerWins);
  }
}

TEST(Comparison, NeverSwapsForUnderOnePercent) {
  EXPECT_EQ(findingOf(liveRules, 384, 992), ChallengerLoses);
  EXPECT_EQ(findingOf(liveRules, 384, 985), ChallengerWins);
}

TEST(Comparison, EndsOnceThreePercentAreOutOfReach) {
  EXPECT_EQ(findingOf(liveRules, 8, 1000), Undecided);
  EXPECT_EQ(findingOf(liveRules, 24, 1000), ChallengerLoses);
}

TEST(Comparison, RelaxesOnlyTheLastLiveTest) {
  // This gain is between two and three standard errors above 1%.
  EXPECT_EQ(judge({scattered(382, 1000), scattered(382, 938)}, liveRules).finding, Undecided);
  EXPECT_EQ(judge({scattered(384, 1000), scattered(384, 938)}, liveRules).finding, ChallengerWins);
  EXPECT_EQ(judge({scattered(384, 1000), scattered(384, 960)}, liveRules).finding, ChallengerLoses);
  // So is this one.
  EXPECT_EQ(findingOf(crossRunRules, 7, 930), Undecided);
  EXPECT_EQ(findingOf(crossRunRules, 8, 930), ChallengerLoses);
}

TEST(Comparison, GivesTheOriginalAnyComparisonThatItDoesNotTrail) {
  const Comparison original{.original = Original::Challenger};
  for (const ComparisonRules& rules : {liveRules, crossRunRules}) {
    EXPECT_EQ(findingOf(rules, 2, 999, original), Undecided);
    EXPECT_EQ(findingOf(rules, rules.maxSamples, 999, original), ChallengerWins);
    EXPECT_EQ(findingOf(rules, rules.maxSamples, 1000, original), ChallengerWins);
    EXPECT_EQ(findingOf(rules, rules.maxSamples, 1001, original), ChallengerLoses);
    EXPECT_EQ(findingOf(rules, rules.maxSamples, 999), ChallengerLoses);
  }
}

TEST(Comparison, ChargesDispatchOnlyAgainstTheOriginal) {
  const auto with = [](Original side) { return Comparison{.original = side, .dispatchNs = 120}; };
  EXPECT_EQ(findingOf(liveRules, 50, 900, with(Original::Neither)), ChallengerWins);
  EXPECT_EQ(findingOf(liveRules, 50, 900, with(Original::Incumbent)), ChallengerLoses);
  EXPECT_EQ(findingOf(liveRules, 50, 800, with(Original::Incumbent)), ChallengerWins);
  EXPECT_EQ(findingOf(liveRules, 50, 1100, with(Original::Challenger)), ChallengerWins);
  EXPECT_EQ(findingOf(liveRules, 50, 1140, with(Original::Challenger)), ChallengerLoses);
  EXPECT_NEAR(judge({Times{1000}, Times{500}, Original::Incumbent, 120}, liveRules).gain,
              std::log(2), 1e-12);
}

TEST(Comparison, RepeatsOneSlowCallIfThatIsCheap) {
  const Times incumbent(8, 1000);
  const auto after = [&](const Times& challenger, bool cheap) {
    return judge({.incumbent = incumbent, .challenger = challenger, .samplesAreCheap = cheap},
                 liveRules)
        .finding;
  };
  EXPECT_EQ(after({1800}, false), ChallengerLoses);
  EXPECT_EQ(after({1800}, true), Undecided);
  EXPECT_EQ(after({2200}, true), ChallengerLoses);
  EXPECT_EQ(after({1800, 1800}, true), ChallengerLoses);
}

TEST(Comparison, RanksReplayedVariantsQuicklyAndByAnyGain) {
  EXPECT_EQ(findingOf(replayRankingRules, 1, 690), ChallengerWins);
  EXPECT_EQ(findingOf(replayRankingRules, 1, 1450), ChallengerLoses);
  EXPECT_EQ(findingOf(replayRankingRules, 15, 999), Undecided);
  EXPECT_EQ(findingOf(replayRankingRules, 16, 999), ChallengerWins);
  EXPECT_EQ(findingOf(replayRankingRules, 16, 1001), ChallengerLoses);
}

TEST(Comparison, DropsAFinalistOnlyAfterEightRounds) {
  EXPECT_EQ(findingOf(replayFinalRules, 7, 5000), Undecided);
  EXPECT_EQ(findingOf(replayFinalRules, 8, 1110), ChallengerLoses);
  EXPECT_EQ(findingOf(replayFinalRules, 8, 1090), Undecided);
}

TEST(Comparison, AsksTwoPercentAndDispatchOfReplaysWinner) {
  const Comparison original{.original = Original::Incumbent, .dispatchNs = 30};
  EXPECT_EQ(findingOf(replayWinnerRules, 1, 950, original), ChallengerWins);
  EXPECT_EQ(findingOf(replayWinnerRules, 1, 951, original), ChallengerLoses);
}

TEST(Comparison, GoesToTheOriginalAtExitUnlessTheVariantHasLed) {
  EXPECT_TRUE(originalWinsAtExit(0.99, std::nullopt));
  EXPECT_TRUE(originalWinsAtExit(1, 1));
  EXPECT_FALSE(originalWinsAtExit(1.01, 0.5));
  EXPECT_FALSE(originalWinsAtExit(0.5, 1.01));
  EXPECT_FALSE(originalWinsAtExit(std::nullopt, 0.5));
}

struct Simulation {
  double winRate = 0;
  double meanSamples = 0;
};

/// Comparisons that are judged after every pair, of a challenger that takes `ratio` of the
/// incumbent's time. Times have 5% of noise, and one in 20 is disturbed to three times its length.
Simulation simulate(const ComparisonRules& rules, double ratio) {
  constexpr int comparisons = 400;
  std::mt19937 random(7);
  const auto sample = [&](double ns) {
    const double disturbance = std::bernoulli_distribution(0.05)(random) ? 3 : 1;
    return ns * disturbance * std::exp(0.05 * std::normal_distribution()(random));
  };
  Simulation result;
  for (int comparison = 0; comparison < comparisons; ++comparison) {
    Times incumbent;
    Times challenger;
    Finding finding = Undecided;
    while (finding == Undecided) {
      incumbent.push_back(sample(1e5));
      challenger.push_back(sample(1e5 * ratio));
      finding = judge({incumbent, challenger}, rules).finding;
    }
    result.winRate += finding == ChallengerWins ? 1.0 / comparisons : 0;
    result.meanSamples += static_cast<double>(challenger.size()) / comparisons;
  }
  return result;
}

TEST(Comparison, SeldomPromotesAChallengerThatIsNoFaster) {
  for (const ComparisonRules& rules : {liveRules, crossRunRules}) {
    EXPECT_LT(simulate(rules, 1).winRate, 0.03);
    EXPECT_LT(simulate(rules, 1.1).winRate, 0.015);
  }
}

TEST(Comparison, FindsARealGainInFewSamples) {
  for (const ComparisonRules& rules : {liveRules, crossRunRules, replayRankingRules}) {
    const Simulation result = simulate(rules, 0.7);
    EXPECT_GT(result.winRate, 0.9);
    EXPECT_LT(result.meanSamples, 5);
  }
  EXPECT_GT(simulate(liveRules, 0.9).winRate, 0.9);
}

} // namespace
} // namespace loopswap::tune

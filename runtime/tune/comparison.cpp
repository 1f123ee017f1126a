#include "runtime/tune/comparison.h"

#include "runtime/tune/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace loopswap::tune {
namespace {

/// A call that took less than twice the incumbent's time may only have been disturbed.
constexpr double worstDisturbedGain = -std::numbers::ln2;

double marginOf(const Threshold& threshold, const Gain& gain, std::size_t samples) {
  return (threshold.standardErrors + threshold.extraWhileFew / static_cast<double>(samples)) *
         gain.standardError;
}

/// What the cost of dispatch adds to the challenger's gain.
double dispatchGain(const Comparison& comparison) {
  const auto slowdownOf = [&](std::span<const double> variant) {
    return std::log1p(comparison.dispatchNs / estimateMedian(variant).median);
  };
  switch (comparison.original) {
  case Original::Incumbent: return -slowdownOf(comparison.challenger);
  case Original::Challenger: return slowdownOf(comparison.incumbent);
  case Original::Neither: break;
  }
  return 0;
}

bool originalWinsWith(double gain) { return gain >= 0; }

Finding findingOf(const Gain& gain, const Comparison& comparison, const ComparisonRules& rules) {
  const std::size_t trials = comparison.challenger.size();
  if (trials < rules.minSamples) return Finding::Undecided;
  const std::size_t samples = std::min(trials, comparison.incumbent.size());
  const auto isSurelyAbove = [&](const Threshold& threshold) {
    return gain.value - marginOf(threshold, gain, samples) > threshold.gain;
  };
  if (isSurelyAbove(rules.win)) return Finding::ChallengerWins;

  const bool mayBeDisturbed =
      comparison.samplesAreCheap && trials == 1 && gain.value > worstDisturbedGain;
  const bool isHopeless =
      gain.value + marginOf(rules.lose, gain, samples) < rules.lose.gain && !mayBeDisturbed;
  if (!isHopeless && trials < rules.maxSamples) return Finding::Undecided;

  const bool wins = comparison.original == Original::Challenger
                        ? originalWinsWith(gain.value)
                        : !isHopeless && isSurelyAbove(rules.winAtEnd);
  return wins ? Finding::ChallengerWins : Finding::ChallengerLoses;
}

} // namespace

Judgement judge(const Comparison& comparison, const ComparisonRules& rules) {
  if (comparison.incumbent.empty() || comparison.challenger.empty()) return {};
  const Gain measured = estimateGain(comparison.incumbent, comparison.challenger);
  const Gain net{measured.value + dispatchGain(comparison), measured.standardError};
  return {findingOf(net, comparison, rules), measured.value};
}

bool originalWinsAtExit(std::optional<double> speedup, std::optional<double> storedSpeedup) {
  return speedup && originalWinsWith(-std::log(*speedup)) &&
         (!storedSpeedup || originalWinsWith(-std::log(*storedSpeedup)));
}

} // namespace loopswap::tune

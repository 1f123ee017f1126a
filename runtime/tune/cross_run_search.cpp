#include "runtime/tune/cross_run_search.h"

#include "runtime/tune/comparison.h"

namespace loopswap::tune {
namespace {

/// Every challenger costs a compile and some runs, so the search ends after this many losses.
constexpr std::uint32_t patience = 6;
/// A new comparison starts with only this many of the winner's times, since older runs may have met
/// the machine in another state.
constexpr std::size_t reusedWinnerTimes = 2;

void keepLast(std::vector<double>& times, std::size_t count) {
  if (times.size() > count) times.erase(times.begin(), times.end() - std::ptrdiff_t(count));
}

} // namespace

const protocol::CompiledVariant& runnerOf(const store::Entry& entry, bool adapts) {
  const store::History& history = entry.history;
  // The second run always starts on what the first found.
  const bool showsWinner = history.runs < 2 && !entry.winner.object.empty();
  if (!adapts || entry.settled || !history.challenger || showsWinner) return entry.winner;
  // The two take turns, and the challenger goes first.
  const std::size_t trials = history.challengerTimes.size();
  return trials == 0 || trials < history.winnerTimes.size() ? *history.challenger : entry.winner;
}

bool CrossRunSearch::over() const { return history.losses >= patience; }
void CrossRunSearch::giveUp() { history.losses = patience; }

void CrossRunSearch::startComparison() {
  history.challengerTimes.clear();
  keepLast(history.winnerTimes, reusedWinnerTimes);
}

void CrossRunSearch::record(double winnerNs, double challengerNs) {
  if (winnerNs > 0) history.winnerTimes.push_back(winnerNs);
  if (challengerNs > 0) history.challengerTimes.push_back(challengerNs);
  keepLast(history.winnerTimes, crossRunRules.maxSamples);
}

std::optional<bool> CrossRunSearch::judge(bool originalChallenges) {
  const Comparison comparison{.incumbent = history.winnerTimes,
                              .challenger = history.challengerTimes,
                              .original =
                                  originalChallenges ? Original::Challenger : Original::Neither};
  const Finding finding = tune::judge(comparison, crossRunRules).finding;
  if (finding == Finding::Undecided) return std::nullopt;
  const bool won = finding == Finding::ChallengerWins;
  if (won) history.winnerTimes = history.challengerTimes;
  history.challengerTimes.clear();
  history.losses = won ? 0 : history.losses + 1;
  return won;
}

} // namespace loopswap::tune

#include "runtime/tune/cross_run_search.h"

#include "runtime/tune/statistics.h"

namespace loopswap::tune {
namespace {

constexpr std::size_t longestDuel = 8;
constexpr std::uint32_t patience = 6;

void keepLast(std::vector<double>& times, std::size_t count) {
  if (times.size() > count) times.erase(times.begin(), times.end() - std::ptrdiff_t(count));
}

} // namespace

const protocol::CompiledVariant& runnerOf(const store::Entry& entry, bool adapts) {
  const store::History& history = entry.history;
  // The second run always starts on what the first found.
  const bool showsWinner = history.runs < 2 && !entry.winner.object.empty();
  if (!adapts || entry.settled || !history.challenger || showsWinner) return entry.winner;
  const std::size_t trials = history.challengerTimes.size();
  return trials == 0 || trials < history.winnerTimes.size() ? *history.challenger : entry.winner;
}

bool CrossRunSearch::over() const { return history.losses >= patience; }
void CrossRunSearch::giveUp() { history.losses = patience; }

void CrossRunSearch::openDuel() {
  history.challengerTimes.clear();
  // Older runs may have met a machine in another state.
  keepLast(history.winnerTimes, 2);
}

void CrossRunSearch::record(double winnerNs, double challengerNs) {
  if (winnerNs > 0) history.winnerTimes.push_back(winnerNs);
  if (challengerNs > 0) history.challengerTimes.push_back(challengerNs);
  keepLast(history.winnerTimes, longestDuel);
}

std::optional<bool> CrossRunSearch::judge(bool originalChallenges) {
  std::vector<double>& theirs = history.winnerTimes;
  std::vector<double>& ours = history.challengerTimes;
  if (theirs.empty() || ours.empty()) return std::nullopt;
  const Gain gain = compareTimes(theirs, ours);
  const Finding finding = judgeGain(gain, std::min(theirs.size(), ours.size()));
  if (finding == Finding::Undecided && ours.size() < longestDuel) return std::nullopt;
  const bool won = finding == Finding::Faster || (originalChallenges && gain.value > 0);
  if (won) theirs = ours;
  ours.clear();
  history.losses = won ? 0 : history.losses + 1;
  return won;
}

} // namespace loopswap::tune

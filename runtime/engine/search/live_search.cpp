#include "runtime/engine/search/live_search.h"

#include "runtime/engine/timing/call_steering.h"

namespace loopswap::engine {
namespace {

using tune::Standing;

/// These losers keep their code, to be compared again if the search is reopened.
constexpr std::size_t keptRunnersUp = 2;
/// The original is compared again too, unless it took this many times as long as the winner.
constexpr double hopelessOriginalFactor = 3;

/// A first call may be the only one: trials may lose this share of it, and not in its last quarter.
constexpr double firstCallTrialShare = 0.08;
constexpr double firstCallTrialEnd = 0.75;

constexpr std::uint64_t leastCallsForRecall = 3;
constexpr double mostCallsOnPrediction = 16;
/// After this many calls for each unit of gain, two calls of the original add 2% to the shape's
/// time.
constexpr double callsPerGainForRecheck = 100;
/// A winner that has become much faster than it was has other data, for which it may not have won.
constexpr double leastTrustedScale = 0.5;
/// A speed-up is measured again if this many samples of the winner suggest this many times as much.
constexpr std::uint64_t warmSamples = 16;
constexpr double doubtedSpeedupFactor = 1.3;

} // namespace

void LiveSearch::applyDecision(const tune::Decision& decision) {
  crossRun_.noteDecision();
  if (decision.swapped) {
    progress_.publishSwap(decision.loser, "faster");
    candidates_.noteResult(true);
  }
  variants_[decision.winner].counted = true;
  context_.trace.result(record_.id(), variants_.result(decision.loser));
  const std::vector<VariantId> losers = variants_.runnersUp();
  for (std::size_t place = keptRunnersUp; place < losers.size(); ++place)
    variants_.withdraw(losers[place]);
}

void LiveSearch::countResults() {
  for (VariantId id = 1; id < variants_.size(); ++id) {
    const Standing standing = variants_.tournament().standing(id);
    const bool known = standing == Standing::Lost || standing == Standing::Postponed ||
                       (standing == Standing::Incumbent && variants_.medianNs(id) > 0);
    if (known && !std::exchange(variants_[id].counted, true)) candidates_.noteResult(false);
  }
}

void LiveSearch::recallOriginalIfDue() {
  tune::Tournament& tournament = variants_.tournament();
  const std::uint64_t calls = record_.shape().calls;
  const double winnerNs = variants_.medianNs(variants_.incumbent());
  const std::optional<double> speedup = tournament.speedup(variants_.incumbent());
  // A clear win is decided by a few cold calls. Their speed-up must not starve the budget.
  const bool seemsFaster = speedup &&
                           tournament.sampleCount(variants_.incumbent()) >= warmSamples &&
                           variants_.medianNs(0) > doubtedSpeedupFactor * *speedup * winnerNs;
  const bool compared = tournament.sampleCount(0) >= 2 && speedup && !seemsFaster;
  if (tournament.standing(0) != Standing::Lost || compared || originalRecalled_ ||
      crossRun_.comparison() || winnerNs == 0 || calls < leastCallsForRecall)
    return;
  // The more the winner is thought to gain, the more a call of the original gives up.
  const double gain = timings_.originalNs() * std::min(1.0, timings_.timeScale()) / winnerNs - 1;
  const bool isTrusted = timings_.originalMeasured() && timings_.timeScale() > leastTrustedScale;
  const double callsDue =
      isTrusted ? callsPerGainForRecheck * gain : std::min(2 * gain, mostCallsOnPrediction);
  // Whoever asks for a trace wants to see the speedup, and will spend more to know it.
  const bool forTrace = context_.trace.isOpen() && !timings_.originalMeasured() &&
                        timings_.originalNs() <= std::max(variants_.runNs(), longCallNs);
  if (static_cast<double>(calls) < callsDue && !forTrace) return;
  originalRecalled_ = true;
  if (isTrusted)
    tournament.recall(0);
  else
    tournament.enter(0);
}

void LiveSearch::reopen(const std::string& reason) {
  if (progress_.phase() != Phase::Settled) return;
  std::vector<VariantId> recalled = variants_.runnersUp();
  if (timings_.originalNs() < hopelessOriginalFactor * variants_.medianNs(variants_.incumbent()))
    recalled.push_back(0);
  variants_.tournament().reopen(recalled);
  candidates_.renewPatience();
  progress_.enterSilently(Phase::Searching);
  context_.trace.phase(record_.id(), record_.shape().calls, "reopened", reason);
}

bool LiveSearch::firstCallAffordsTrials() const {
  const dispatch::Shape& shape = record_.shape();
  if (shape.stepsPerPiece == 0 || shape.calls >= 2) return true;
  return timings_.savingOverFirstNs() >= -firstCallTrialShare * variants_.medianNs(1) &&
         variants_.callsRun() < firstCallTrialEnd;
}

} // namespace loopswap::engine

#include "runtime/engine/jobs/throttle.h"

#include <bit>

namespace loopswap::engine {
namespace {

constexpr Nanoseconds sampleIntervalNs = 10'000'000;
/// Older samples say nothing of the present.
constexpr Nanoseconds staleNs = 250'000'000;
/// The processors count as busy if this many of the last four samples say so. Fewer can be other
/// programs that woke for a moment.
constexpr int leastBusySamples = 3;
constexpr unsigned allSamples = 0b1111;

/// About what a first variant takes. Less would be wasted if the run ended soon after.
constexpr double burstNs = 50e6;
/// A short run loses nothing, since the worker first runs when the budget has reached this.
constexpr double leastBurstPriceNs = 120e6;

} // namespace

void Throttle::sample(std::size_t workerThreads) {
  const Nanoseconds now = context_.host.now();
  if (lastSample_ && now - *lastSample_ < sampleIntervalNs) return;
  const bool fresh = !lastSample_ || now - *lastSample_ > staleNs;
  lastSample_ = now;
  const bool busy = !context_.node.hasIdleProcessor(workerThreads, workerNs_);
  // A lone sample counts for just enough to be overruled by the next.
  busySamples_ =
      fresh ? (busy ? 0b1101 : 0b0011) : (busySamples_ << 1 | unsigned{busy}) & allSamples;
  contended_ = std::popcount(busySamples_) >= leastBusySamples;
  context_.budget.setWorkerPrice(contended_ ? std::optional(price()) : std::nullopt);
}

// Ranks wait for each other, so the losses of all add up. The first gets half of the job's budget,
// and the others can take its winners from the store.
double Throttle::price() const {
  const NodeInfo& node = context_.node;
  if (node.rankCount < 2) return 1;
  return node.isFirstRank() ? 2 : 2.0 * (node.rankCount - 1);
}

Throttle::Use Throttle::account(std::size_t jobs, bool exempt) {
  const double usedNs = context_.compiler.takeProcessorNs();
  workerNs_ += usedNs;
  if (jobs > 0 && !exempt) sample(running_ ? jobs : 0);
  if (exempt) return {usedNs};
  context_.budget.useWorker(usedNs);
  if (!contended_) return {usedNs};
  context_.budget.pay(usedNs * price());
  return {usedNs, usedNs};
}

bool Throttle::admits() {
  // In the other modes, the user has asked for the compiling.
  if (context_.config.mode != Mode::Adapt) return true;
  if (!running_) sample(0);
  const tune::Budget& budget = context_.budget;
  const double runNs = context_.runNs();
  const double neededNs = inBurst_ ? 0 : std::max(leastBurstPriceNs, burstNs * price());
  inBurst_ = contended_ && budget.balanceNs(runNs) > neededNs;
  countHeldBackTime();
  return contended_ ? inBurst_ : budget.affordsCompiling(runNs);
}

// A job that still waits is offered again at each tick.
void Throttle::countHeldBackTime() {
  const Nanoseconds now = context_.host.now();
  if (lastHeldBack_)
    context_.heldBackNs += static_cast<double>(std::min(now - *lastHeldBack_, staleNs));
  lastHeldBack_ = contended_ && !inBurst_ ? std::optional(now) : std::nullopt;
}

void Throttle::apply(std::size_t jobs, bool exempt, bool wanted) {
  running_ = jobs > 0 && (exempt || (admits() && wanted));
  context_.compiler.setSuspended(jobs > 0 && !running_);
  if (running_)
    context_.workerIdleSince.reset();
  else if (!context_.workerIdleSince)
    context_.workerIdleSince = context_.host.now();
}

std::optional<Nanoseconds> Throttle::nextCheckNs() const {
  // A verdict that one more sample could overturn is checked soon.
  const bool doubtful = contended_ && busySamples_ != allSamples;
  return running_ || doubtful ? std::optional(sampleIntervalNs) : std::nullopt;
}

} // namespace loopswap::engine

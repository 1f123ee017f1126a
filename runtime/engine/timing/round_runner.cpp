#include "runtime/engine/timing/round_runner.h"

namespace loopswap::engine {
namespace {

/// The application may never make a round's calls. So a round keeps the worker idle only for some
/// multiple of the time that they should take, plus the slack, and never for longer than the limit.
constexpr Nanoseconds holdFactor = 4;
constexpr Nanoseconds holdSlackNs = 50'000'000;
constexpr Nanoseconds longestHoldNs = 2'000'000'000;

/// A sample is lost if the queue was full, or an exception or longjmp left the region. It is given
/// up after this time plus that of so many calls.
constexpr Nanoseconds sampleWaitNs = 1'000'000'000;
constexpr Nanoseconds sampleWaitCalls = 50;

} // namespace

void RoundRunner::start() {
  const tune::Round round = variants_.tournament().startRound();
  shape_.challenger = variants_[round.challenger].variant;
  shape_.batch = round.batch;
  shape_.pattern = round.pattern;
  samplesDue_ = std::int64_t{round.turns} * round.batch;
  samplesDeadline_ = 0;
  running_ = true;
  holdsWorkerUntil_ =
      context_.host.now() +
      std::min(longestHoldNs, holdSlackNs + holdFactor * samplesDue_ * shape_.typicalNs);
  beforeFirstCall_();
  shape_.roundCallsLeft = static_cast<std::int32_t>(samplesDue_);
}

void RoundRunner::cancel() {
  shape_.roundCallsLeft = 0;
  samplesDue_ = 0;
  running_ = false;
}

void RoundRunner::noteSample(const dispatch::Sample& sample) {
  samplesDue_ -= sample.inRound;
  samplesSinceRound_ = sample.inRound ? 0 : samplesSinceRound_ + 1;
}

bool RoundRunner::awaitsSamples() {
  if (shape_.roundCallsLeft > 0) return true;
  if (samplesDue_ <= 0) return false;
  if (samplesDeadline_ == 0)
    samplesDeadline_ = context_.host.now() + sampleWaitNs + sampleWaitCalls * shape_.typicalNs;
  return context_.host.now() < samplesDeadline_;
}

bool RoundRunner::needsIdleWorker() const {
  return running_ && context_.threadsFillProcessors() && context_.host.now() < holdsWorkerUntil_;
}

} // namespace loopswap::engine

#include "tools/tuner/replay_harness.h"

#include "tools/tuner/signals.h"

#include <algorithm>
#include <cfenv>
#include <numeric>

namespace loopswap::tuner {
namespace {

constexpr double shortestSampleNs = 100e3;
constexpr double mostCallsPerSample = 400;
/// Reading the thread's clock would swamp a shorter call.
constexpr double shortestClockedNs = 50e3;
/// In a longer call, what the caches held at its start hardly matters.
constexpr double longestProbedNs = 500e6;

} // namespace

Runner::Runner(protocol::CompiledVariant compiled, jit::Linker& linker)
    : compiled(std::move(compiled)), code(linker.link(this->compiled.object, schedule(), {})) {
  variant.entry = code->entry;
  variant.scratchBytes = this->compiled.scratchBytes;
  variant.threadScratchBytes = this->compiled.threadScratchBytes;
}

struct ReplayHarness::Call {
  Ending ending = Ending::Cut;
  std::int32_t exit = 0;
  double ns = 0;
};

ReplayHarness::ReplayHarness(const capture::Capture& capture, protocol::Bytes data,
                             dispatch::Host& host)
    : replay_(capture, std::move(data)), host_(host), threads_(capture.entry.key.threads),
      seats_(std::make_unique<dispatch::HazardSlots>(threads_)),
      stepCount_(capture.entry.description.stepCount),
      dispatchNs_(dispatch::dispatchCostNs(capture.entry.description.guard, replay_.frame(),
                                           capture.inputs.size())),
      floatEnvironment_(capture.floatEnvironment) {}

ReplayHarness::Call ReplayHarness::call(Runner& runner, double limitNs) {
  Call call;
  const dispatch::ProtectedVariant lease = seats_->protect(runner.variant);
  if (!lease) return call;
  const bool clocked = threads_ == 1 && (runner.ns == 0 || runner.ns >= shortestClockedNs);
  const auto timed = [&] {
    const dispatch::Nanoseconds threadStart = clocked ? host_.threadTime() : 0;
    const dispatch::Nanoseconds start = host_.now();
    call.exit = lease.run(replay_.frame(), 0, stepCount_, host_);
    const dispatch::Nanoseconds ns = host_.now() - start;
    call.ns = static_cast<double>(clocked ? std::min(ns, host_.threadTime() - threadStart) : ns);
  };
  if (floatEnvironment_.size() == sizeof(std::fenv_t))
    std::fesetenv(reinterpret_cast<const std::fenv_t*>(floatEnvironment_.data()));
  // Other threads cannot be made to leave a parallel loop.
  call.ending = runProtected(timed, threads_ == 1 ? limitNs : 0);
  std::fesetenv(FE_DFL_ENV);
  call.ns = std::max(call.ns, 1.0);
  return call;
}

bool ReplayHarness::overwritesUnread(Runner& original, double limitNs) {
  replay_.spoilResult();
  const Call again = call(original, std::min(limitNs, 4 * longestProbedNs));
  const bool same = again.ending == Ending::Returned && replay_.agrees(again.exit);
  replay_.reset();
  return same;
}

void ReplayHarness::learnFrom(Runner& original, double limitNs) {
  const Call first = call(original, limitNs);
  if (first.ending == Ending::Faulted)
    throw std::runtime_error(
        "not all that it reads is known, so it can be tuned only in a live run");
  if (first.ending == Ending::Cut) throw std::runtime_error("one call takes too long");
  replay_.learnResult(first.exit);
  original.ns = first.ns;
  if (!replay_.changesNothing()) {
    rewindsToTime_ = first.ns > longestProbedNs || !overwritesUnread(original, limitNs);
    return;
  }
  // On this data, a variant that left out its stores would pass.
  replay_.disturb();
  if (const Call again = call(original, limitNs); again.ending == Ending::Returned)
    replay_.learnResult(again.exit);
  else
    replay_.disturb();
}

Verdict ReplayHarness::check(Runner& runner, double limitNs) {
  replay_.rewind();
  const Call first = call(runner, limitNs);
  runner.ns = first.ending == Ending::Returned ? first.ns : limitNs;
  if (first.ending == Ending::Returned && replay_.agrees(first.exit)) return Verdict::Right;
  replay_.reset();
  return first.ending == Ending::Cut ? Verdict::TooSlow : Verdict::Wrong;
}

double ReplayHarness::time(Runner& runner) {
  std::vector<double> times(
      static_cast<std::size_t>(std::clamp(shortestSampleNs / runner.ns, 1.0, mostCallsPerSample)));
  for (double& ns : times) {
    if (rewindsToTime_) replay_.rewind();
    const Call timed = call(runner, 0);
    if (timed.ending != Ending::Returned)
      throw std::runtime_error("'" + runner.schedule() + "' ran once and then failed");
    ns = timed.ns;
  }
  // The mean of the faster half is finer than the clock, and leaves out interruptions.
  std::ranges::sort(times);
  times.resize((times.size() + 1) / 2);
  return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
}

} // namespace loopswap::tuner

#include "tools/tuner/replay_harness.h"

#include "protocol/side_exits.h"
#include "tools/tuner/signals.h"

#include <algorithm>
#include <cfenv>
#include <numeric>

namespace loopswap::tuner {
namespace {

/// Short calls are repeated until a sample is long enough for the clock, up to a limit that bounds
/// the time spent restoring their data.
constexpr double shortestSampleNs = 100e3;
constexpr double mostCallsPerSample = 400;
/// Reading the thread's clock would swamp a shorter call.
constexpr double shortestClockedNs = 50e3;
/// In a longer call, what the caches held at its start hardly matters.
constexpr double longestProbedNs = 500e6;
/// Disturbed data may keep a loop from ending.
constexpr double probeLimitNs = 4 * longestProbedNs;
/// A call on disturbed data is taken never to end only if it may run this many times as long as the
/// first one did.
constexpr double secondCallFactor = 2;

/// No variant runs such a call, so it can tell nothing about them.
void requireNoSideExit(Ending ending, std::int32_t exit) {
  if (ending == Ending::Returned && exit == protocol::declinedExit)
    throw std::runtime_error("this call takes a side exit, so only the original can run it");
}

} // namespace

LinkedVariant::LinkedVariant(protocol::CompiledVariant compiled, jit::Linker& linker)
    : compiled(std::move(compiled)), code(linker.link(this->compiled.object, schedule(), {})) {
  dispatchable.entry = code->entry;
  dispatchable.scratchBytes = this->compiled.scratchBytes;
  dispatchable.threadScratchBytes = this->compiled.threadScratchBytes;
}

struct ReplayHarness::Call {
  Ending ending = Ending::Stopped;
  std::int32_t exit = 0;
  double ns = 0;
};

ReplayHarness::ReplayHarness(const capture::Capture& capture, const protocol::Bytes& bytes,
                             dispatch::Host& host)
    : data_(capture, bytes), host_(host), threads_(capture.entry.key.threads),
      hazardSlots_(std::make_unique<dispatch::HazardSlots>(threads_)),
      stepCount_(capture.entry.description.stepCount),
      dispatchNs_(dispatch::dispatchCostNs(capture.entry.description.guard, data_.frame(),
                                           capture.inputs.size())),
      floatEnvironment_(capture.floatEnvironment) {}

ReplayHarness::Call ReplayHarness::call(LinkedVariant& variant, double limitNs) {
  Call call;
  const dispatch::ProtectedVariant protectedVariant = hazardSlots_->protect(variant.dispatchable);
  if (!protectedVariant) return call;
  const bool clocked = threads_ == 1 && (variant.ns == 0 || variant.ns >= shortestClockedNs);
  const auto timed = [&] {
    const dispatch::Nanoseconds threadStart = clocked ? host_.threadTime() : 0;
    const dispatch::Nanoseconds start = host_.now();
    call.exit = protectedVariant.run(data_.frame(), 0, stepCount_, host_);
    const dispatch::Nanoseconds ns = host_.now() - start;
    // The thread's clock leaves out the time that it spent off its processor.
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

/// If the call gives the right result from its own disturbed result, it does not read what it
/// writes.
bool ReplayHarness::overwritesUnread(LinkedVariant& original, double limitNs) {
  data_.disturbResult();
  const Call again = call(original, std::min(limitNs, probeLimitNs));
  const bool same = again.ending == Ending::Returned && data_.hasExpectedResult(again.exit);
  data_.restoreAll();
  return same;
}

bool ReplayHarness::learnFrom(LinkedVariant& original, double limitNs) {
  const Call first = call(original, limitNs);
  if (first.ending == Ending::Faulted)
    throw std::runtime_error(
        "not all that it reads is known, so it can be tuned only in a live run");
  if (first.ending == Ending::Stopped) return false;
  requireNoSideExit(first.ending, first.exit);
  data_.expectResult(first.exit);
  original.ns = first.ns;
  const double leftNs = limitNs - first.ns;
  if (!data_.originalChangesNothing()) {
    restoresBeforeTiming_ =
        first.ns > std::min(longestProbedNs, leftNs) || !overwritesUnread(original, leftNs);
    return true;
  }
  if (leftNs < secondCallFactor * first.ns) return false;
  // On this data, a variant that left out its stores would pass.
  data_.disturbInput();
  // If the original cannot run on the disturbed data, or leaves by another way, the captured data
  // is put back.
  if (const Call again = call(original, leftNs);
      again.ending == Ending::Returned && again.exit == first.exit)
    data_.expectResult(again.exit);
  else
    data_.disturbInput();
  return true;
}

CheckResult ReplayHarness::check(LinkedVariant& variant, double limitNs) {
  data_.restoreChanges();
  const Call first = call(variant, limitNs);
  requireNoSideExit(first.ending, first.exit);
  variant.ns = first.ending == Ending::Returned ? first.ns : limitNs;
  if (first.ending == Ending::Returned && data_.hasExpectedResult(first.exit))
    return CheckResult::Right;
  data_.restoreAll();
  return first.ending == Ending::Stopped ? CheckResult::TooSlow : CheckResult::Wrong;
}

double ReplayHarness::time(LinkedVariant& variant) {
  std::vector<double> times(
      static_cast<std::size_t>(std::clamp(shortestSampleNs / variant.ns, 1.0, mostCallsPerSample)));
  for (double& ns : times) {
    if (restoresBeforeTiming_) data_.restoreChanges();
    const Call timed = call(variant, 0);
    if (timed.ending != Ending::Returned)
      throw std::runtime_error("'" + variant.schedule() + "' ran once and then failed");
    ns = timed.ns;
  }
  // The mean of the faster half is finer than the clock, and leaves out interruptions.
  std::ranges::sort(times);
  times.resize((times.size() + 1) / 2);
  return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
}

} // namespace loopswap::tuner

#include "runtime/dispatch/call_timer.h"

#include "runtime/dispatch/back_off.h"

#include <algorithm>

namespace loopswap::dispatch {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// After this many calls of a watched shape, only one in `watchPeriod` is timed.
constexpr std::uint64_t watchEveryCallUpTo = 64;
constexpr std::uint64_t watchPeriod = 17;
/// After a longer call that ends a round, the next one waits a little for the engine's decision.
constexpr Nanoseconds shortestAwaitedNs = 2'000'000;
constexpr Nanoseconds longestDecisionNs = 2'000'000;

/// From 1; 0 until the thread first needs it. The other models may call malloc on first use.
[[gnu::tls_model("initial-exec")]] thread_local std::uint32_t threadNumber;
std::atomic<std::uint32_t> threadCount;

std::uint32_t threadIndex() {
  if (threadNumber == 0) threadNumber = ++threadCount;
  return threadNumber - 1;
}

} // namespace

Timing CallTimer::claimSample(Shape& shape, std::uint64_t call) noexcept {
  const bool tracked = shape.state.load(relaxed) == ShapeState::Tracked;
  const std::uint64_t watchStep = call < watchEveryCallUpTo ? 1 : watchPeriod;
  shape.nextSampleCall.store(call + (tracked ? shape.samplePeriod.load(relaxed) : watchStep),
                             relaxed);
  return tracked ? Timing::Sample : Timing::Watch;
}

void CallTimer::start(Stopwatch& watch, Shape& shape, const Variant& variant, Timing timing,
                      std::uint64_t call, const Word* frame) noexcept {
  const Region& region = *shape.region;
  watch = {.shape = &shape,
           .call = call,
           .threadStart = -1,
           .variant = variant.id,
           .timing = timing,
           .inWindow = variant.id == 0 && BackOff::samples(region, frame)};
  const bool workVaries =
      region.hasBounds || shape.sizes->inputs.size() < region.table.folded.size();
  if (workVaries && region.descriptor.estimateWork)
    watch.work = region.descriptor.estimateWork(frame);
  if (timing == Timing::Watch) {
    if (watch.work > shape.mostWork.load(relaxed)) shape.mostWork.store(watch.work, relaxed);
  } else if (timing != Timing::Window) {
    const Nanoseconds typical = shape.typicalNs.load(relaxed);
    if (typical == 0 || typical >= shortestClockedNs) watch.threadStart = host_.threadTime();
    if (timing == Timing::Sample || watch.threadStart >= 0) watch.counters = host_.readCounters();
  }
  watch.start = host_.now();
}

void CallTimer::finish(const Stopwatch& watch, double share) noexcept {
  const Nanoseconds end = host_.now();
  Shape& shape = *watch.shape;
  Nanoseconds ns = end - watch.start;
  if (watch.inWindow) shape.region->window.sampledNs.fetch_add(ns, relaxed);
  if (watch.timing == Timing::Window) return;
  if (watch.timing == Timing::Watch) {
    const std::uint64_t weight = watch.call < watchEveryCallUpTo   ? 1
                                 : watch.call < countEveryCallUpTo ? watchPeriod
                                                                   : countPeriod;
    hotShapes_.addCall(shape, watch.call, end, ns, static_cast<Nanoseconds>(weight));
    return;
  }
  const std::optional<Counts> counts = host_.countsSince(watch.counters);
  // A thread that waits for its helpers is off the processor too, but that time counts.
  if (watch.threadStart >= 0 && options_.threads == 1)
    ns = std::min(ns, host_.threadTime() - watch.threadStart);

  const bool inRound = watch.timing == Timing::Round;
  const bool endsRound = inRound && shape.roundCallsLeft.load() == 0;
  if (Nanoseconds open = 0; endsRound && ns >= shortestAwaitedNs)
    shape.gate.compare_exchange_strong(open, end + std::min(ns / 50, longestDecisionNs));
  channel_.events().push({.kind = EventKind::Timed,
                          .variant = watch.variant,
                          .shape = &shape,
                          .sample = {watch.start, ns, watch.call, share, watch.work, threadIndex(),
                                     inRound, counts.has_value(), counts.value_or(Counts{})}});
  // A shape that was hot only by its estimate has now been called again.
  const bool provedHot = !channel_.engineRuns() && watch.call > 0 && channel_.runIsLongEnough(end);
  if (endsRound || provedHot || (watch.call < eagerCalls && share < 1)) host_.wakeEngine();
}

} // namespace loopswap::dispatch

#include "runtime/dispatch/hot_shapes.h"

#include "runtime/dispatch/work_estimate.h"

namespace loopswap::dispatch {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// A shorter call, with its clock readings, cannot win back the cost of dispatch.
constexpr Nanoseconds shortestUsefulCallNs = 200;
/// A second thread costs a program glibc's single-thread paths, so the engine is started only once
/// regions have taken one part in this many of the run.
constexpr Nanoseconds leastShareOfRun = 20;
/// Shorter calls lose over 2% to dispatch, and cannot back off until there is an engine to arm
/// their slot again. So they start the engine without waiting for the run to be long enough.
constexpr Nanoseconds shortestCheapCallNs = 2500;

/// A first call with this many estimated instructions makes its shape hot at once.
constexpr double hotWork = 5e6;
/// With this many, the worker may finish something while the call runs.
constexpr double overlappedWork = 2e8;

/// Variants are planned for the call that reports a shape. Where calls differ, the large ones take
/// most of the time, so a small one leaves that to a later call. Large ones may never come again,
/// so each call that passes lowers the bar.
constexpr double leastShareOfMostWork = 0.25;
constexpr double mostWorkDecay = 0.99;

} // namespace

void HotShapeDetector::addCall(Shape& shape, std::uint64_t call, Nanoseconds end, Nanoseconds ns,
                               Nanoseconds weight) noexcept {
  const auto add = [&](std::atomic<Nanoseconds>& sum) {
    return sum.fetch_add(ns * weight, relaxed) + ns * weight;
  };
  const Nanoseconds own = add(shape.watchedNs);
  add(shape.region->watchedNs);
  add(shape.region->outer ? innerWatchedNs_ : watchedNs_);
  const Nanoseconds all = std::max(watchedNs_.load(relaxed), innerWatchedNs_.load(relaxed));
  // One call that was interrupted must not outweigh all the others.
  shape.region->window.surplusNs.fetch_add(
      std::min(ns, 4 * shortestUsefulCallNs) - shortestUsefulCallNs, relaxed);

  const Nanoseconds typical = own / static_cast<Nanoseconds>(call + 1);
  const bool worthAnEngine = all * leastShareOfRun >= channel_.runNs(end) &&
                             (channel_.runIsLongEnough(end) || typical < shortestCheapCallNs);
  if (own >= hotNs && typical >= shortestUsefulCallNs &&
      (channel_.engineRuns() || options_.awaited || worthAnEngine))
    shape.hot.store(true, relaxed);
}

void HotShapeDetector::reportIfHot(Shape& shape, const Word* frame) noexcept {
  if (!options_.tunes) return;
  Region& region = *shape.region;
  const bool isFirst = shape.calls.load(relaxed) == 0;
  // Only a region's first hot shape may be so by its estimate: later ones may never be seen again.
  const bool hot = isFirst ? !region.hasHotShape.load(relaxed) && workOf(region, frame) >= hotWork
                           : shape.hot.load(relaxed);
  if (!hot) return;
  const double work = workOf(region, frame);
  if (const double most = shape.mostWork.load(relaxed); work < leastShareOfMostWork * most) {
    shape.mostWork.store(most * mostWorkDecay, relaxed);
    return;
  }
  const ShapeState before = shape.state.exchange(ShapeState::Tracked);
  if (before == ShapeState::Tracked) return; // Another thread reports it.
  region.hasHotShape = true;
  // A search across runs compiles beside even a short call, so that the exit need not wait as long.
  const bool overlaps =
      (work >= overlappedWork || region.storeHint.load().stored > Stored::Nothing) &&
      channel_.runIsLongEnough(host_.now() + leastTimeOf(region, work));
  if (!channel_.announce(EventKind::Hot, shape, frame, work)) {
    shape.watchedNs = 0;
    shape.state = before;
    shape.hot = false;
  } else if (!isFirst || overlaps) {
    host_.wakeEngine();
  }
}

} // namespace loopswap::dispatch

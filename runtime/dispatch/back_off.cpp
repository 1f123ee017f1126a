#include "runtime/dispatch/back_off.h"

#include "runtime/dispatch/hot_shapes.h"

#include <bit>

namespace loopswap::dispatch {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

constexpr std::int32_t firstWindowCalls = 1024;
constexpr std::int32_t laterWindowCalls = 128;
/// A region whose calls are long enough to gain stays armed until they have taken this long.
constexpr Nanoseconds leastWatchedNs = 4 * hotNs;
/// Calls further apart than this pay under 0.5% for being dispatched. A trace is worth more, since
/// it cannot count the calls of a region that has backed off.
constexpr Nanoseconds leastIntervalNs = 50'000;
constexpr Nanoseconds leastTracedIntervalNs = 10'000;

/// A region adds its calls to those of the process in batches of this many.
constexpr std::int32_t batchCalls = 32;
static_assert(firstWindowCalls % batchCalls == 0 && laterWindowCalls % batchCalls == 0);
/// Dispatch adds over 1% to a shorter call.
constexpr Nanoseconds longestShortCallNs = 10'000;
/// This many cost a few milliseconds, and give dozens of regions a whole first window.
constexpr std::int64_t toleratedShortCalls = 65'536;
/// A region that takes less than one part in this many of the time is not worth watching.
constexpr Nanoseconds leastShareOfTime = 1000;

Nanoseconds typicalNsOf(const Shape& shape) {
  if (const Nanoseconds ns = shape.typicalNs.load(relaxed)) return ns;
  return shape.watchedNs.load(relaxed) / static_cast<Nanoseconds>(shape.calls.load(relaxed) + 1);
}

/// The calls of a window took `callsNs` of its `windowNs`. They count for at most all of it.
Nanoseconds unwatchedNsOf(Nanoseconds callsNs, Nanoseconds windowNs, Nanoseconds backOffNs) {
  const double share =
      static_cast<double>(callsNs) / static_cast<double>(std::max(windowNs, callsNs) + 1);
  return static_cast<Nanoseconds>(share * static_cast<double>(std::max<Nanoseconds>(backOffNs, 0)));
}

/// The value of `RegionSlot::armed` that lets through only sizes of over twice those in `seen`.
std::uint32_t maskAbove(std::uint32_t seen) {
  const int bits = std::bit_width(seen | 1U) + 1;
  return bits < 32 ? ~0U << bits : 0;
}

} // namespace

void BackOff::openFirstWindow(Region& region, Nanoseconds now) noexcept {
  region.window.calls = region.window.callsLeft = firstWindowCalls;
  region.window.start = now;
}

void BackOff::openLaterWindow(Region& region, Nanoseconds now) noexcept {
  // Large calls have come through meanwhile, and are no part of the new window.
  region.window.calls = region.window.callsLeft = laterWindowCalls;
  region.window.armedAt = now;
}

void BackOff::noteOriginalCall(Region& region, Shape* shape, const Word* frame) noexcept {
  if (!options_.backsOff || region.activeShapes.load(relaxed) > 0) return;
  CallWindow& window = region.window;
  const std::int32_t left = window.callsLeft.load(relaxed);
  window.callsLeft.store(left - 1, relaxed);
  if (left == window.calls.load(relaxed)) window.start.store(host_.now(), relaxed);
  std::uint32_t sizes = window.sizes.load(relaxed);
  for (std::uint32_t tested = region.slot->testedSizes; tested != 0; tested &= tested - 1)
    sizes |= static_cast<std::uint32_t>(frame[std::countr_zero(tested)]);
  window.sizes.store(sizes, relaxed);
  const std::int32_t calls = window.calls.load(relaxed) - left + 1;
  if (calls % batchCalls == 0 && addsToCostlyCalls(region, shape, calls)) {
    endWindow(region, shape, calls, true);
  } else if (left <= 1) {
    const Nanoseconds took = host_.now() - window.start.load(relaxed);
    endWindow(region, shape, calls, !mayGetHot(region) && took < calls * leastInterval());
  }
}

Nanoseconds BackOff::leastInterval() const noexcept {
  return options_.traced ? leastTracedIntervalNs : leastIntervalNs;
}

bool BackOff::mayGetHot(const Region& region) const noexcept {
  return region.window.surplusNs.load(relaxed) > 0 && options_.tunes && !channel_.stopped() &&
         (!channel_.engineRuns() || region.watchedNs.load(relaxed) < leastWatchedNs);
}

bool BackOff::addsToCostlyCalls(const Region& region, const Shape* shape,
                                std::int32_t calls) noexcept {
  const Nanoseconds typical = shape ? typicalNsOf(*shape) : 0;
  if (typical > longestShortCallNs) return false;
  const std::int64_t all = shortCalls_.fetch_add(batchCalls, relaxed);
  if (all < toleratedShortCalls) return false;
  const Nanoseconds now = host_.now();
  const bool isNegligible =
      typical * calls * leastShareOfTime < now - region.window.start.load(relaxed);
  return all * leastInterval() > channel_.runNs(now) && (isNegligible || !mayGetHot(region));
}

void BackOff::endWindow(Region& region, Shape* shape, std::int32_t calls, bool backsOff) noexcept {
  CallWindow& window = region.window;
  const Nanoseconds now = host_.now();
  // One shape stands for the whole window. Over many windows, each gets its share.
  if (const Nanoseconds armedAt = window.armedAt.exchange(0, relaxed); shape && armedAt != 0)
    shape->unwatchedNs += unwatchedNsOf(calls * typicalNsOf(*shape), now - armedAt,
                                        armedAt - window.backedOffAt.load(relaxed));
  const std::uint32_t sizes = window.sizes.exchange(0, relaxed);
  window.surplusNs.store(0, relaxed);
  if (backsOff) {
    // There may be no engine to arm the slot again, so much larger calls still come through.
    std::atomic_ref(region.slot->armed).store(region.slot->testedSizes != 0 ? maskAbove(sizes) : 0);
    if (!region.backedOff.load()) window.backedOffAt.store(now, relaxed);
    region.backedOff = true;
    if (region.activeShapes.load() > 0) host_.wakeEngine();
  }
  window.calls.store(laterWindowCalls, relaxed);
  window.callsLeft.store(laterWindowCalls, relaxed);
}

} // namespace loopswap::dispatch

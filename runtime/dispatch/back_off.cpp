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

std::uint32_t testedSizesOf(const Region& region, const Word* frame) {
  std::uint32_t sizes = 0;
  for (std::uint32_t tested = region.slot->testedSizes; tested != 0; tested &= tested - 1)
    sizes |= static_cast<std::uint32_t>(frame[std::countr_zero(tested)]);
  return sizes;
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
  region.window.sampledNs = 0;
  region.window.armedAt = now;
}

bool BackOff::samples(const Region& region, const Word* frame) noexcept {
  return region.window.armedAt.load(relaxed) != 0 && region.activeShapes.load(relaxed) == 0 &&
         (testedSizesOf(region, frame) & region.window.backOffMask.load(relaxed)) == 0;
}

void BackOff::noteOriginalCall(Region& region, Shape* shape, const Word* frame) noexcept {
  if (!options_.backsOff || region.activeShapes.load(relaxed) > 0) return;
  CallWindow& window = region.window;
  const std::int32_t left = window.callsLeft.load(relaxed);
  window.callsLeft.store(left - 1, relaxed);
  if (left == window.calls.load(relaxed)) window.start.store(host_.now(), relaxed);
  window.sizes.store(window.sizes.load(relaxed) | testedSizesOf(region, frame), relaxed);
  const std::int32_t calls = window.calls.load(relaxed) - left + 1;
  if (calls % batchCalls == 0 && addsToCostlyCalls(region, shape, calls)) {
    estimateUnwatched(window, shape);
    endWindow(region, true);
  } else if (left <= 1) {
    const Nanoseconds took = host_.now() - window.start.load(relaxed);
    estimateUnwatched(window, shape);
    endWindow(region, !mayGetHot(region) && took < calls * leastInterval());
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

// One shape stands for the whole window. Over many windows, each gets its share.
void BackOff::estimateUnwatched(CallWindow& window, Shape* shape) noexcept {
  const Nanoseconds armedAt = window.armedAt.exchange(0, relaxed);
  if (!shape || armedAt == 0) return;
  const double share = static_cast<double>(window.sampledNs.load(relaxed)) /
                       static_cast<double>(std::max<Nanoseconds>(host_.now() - armedAt, 1));
  const Nanoseconds backOffNs =
      std::max<Nanoseconds>(armedAt - window.backedOffAt.load(relaxed), 0);
  shape->unwatchedNs += static_cast<Nanoseconds>(share * static_cast<double>(backOffNs));
}

void BackOff::endWindow(Region& region, bool backsOff) noexcept {
  CallWindow& window = region.window;
  const std::uint32_t sizes = window.sizes.exchange(0, relaxed);
  window.surplusNs.store(0, relaxed);
  if (backsOff) {
    // There may be no engine to arm the slot again, so much larger calls still come through.
    const std::uint32_t mask = region.slot->testedSizes != 0 ? maskAbove(sizes) : 0;
    std::atomic_ref(region.slot->armed).store(mask);
    window.backOffMask.store(mask, relaxed);
    if (!region.backedOff.load()) window.backedOffAt.store(host_.now(), relaxed);
    region.backedOff = true;
    if (region.activeShapes.load() > 0) host_.wakeEngine();
  }
  window.calls.store(laterWindowCalls, relaxed);
  window.callsLeft.store(laterWindowCalls, relaxed);
}

} // namespace loopswap::dispatch

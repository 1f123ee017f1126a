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

void BackOff::noteOriginalCall(Region& region, const Word* frame) noexcept {
  if (!options_.backsOff || region.activeShapes.load(relaxed) > 0) return;
  CallWindow& window = region.window;
  const std::int32_t left = window.callsLeft.load(relaxed);
  window.callsLeft.store(left - 1, relaxed);
  if (left == window.calls.load(relaxed)) window.start.store(host_.now(), relaxed);
  std::uint32_t sizes = window.sizes.load(relaxed);
  for (std::uint32_t tested = region.slot->testedSizes; tested != 0; tested &= tested - 1)
    sizes |= static_cast<std::uint32_t>(frame[std::countr_zero(tested)]);
  window.sizes.store(sizes, relaxed);
  if (left <= 1) endWindow(region);
}

void BackOff::endWindow(Region& region) noexcept {
  CallWindow& window = region.window;
  const Nanoseconds took = host_.now() - window.start.load(relaxed);
  const Nanoseconds interval = options_.traced ? leastTracedIntervalNs : leastIntervalNs;
  const std::uint32_t sizes = window.sizes.exchange(0, relaxed);
  const bool mayGetHot =
      window.surplusNs.exchange(0, relaxed) > 0 && options_.tunes && !channel_.stopped() &&
      (!channel_.engineRuns() || region.watchedNs.load(relaxed) < leastWatchedNs);
  if (!mayGetHot && took < window.calls.load(relaxed) * interval) {
    // There may be no engine to arm the slot again, so much larger calls still come through.
    std::atomic_ref(region.slot->armed).store(region.slot->testedSizes != 0 ? maskAbove(sizes) : 0);
    region.backedOff = true;
    if (region.activeShapes.load() > 0) host_.wakeEngine();
  }
  window.calls.store(laterWindowCalls, relaxed);
  window.callsLeft.store(laterWindowCalls, relaxed);
}

} // namespace loopswap::dispatch

#include "runtime/dispatch/shape_matcher.h"

#include "runtime/dispatch/call_hook.h"
#include "runtime/dispatch/work_estimate.h"
#include "runtime/guard/check_guard.h"

namespace loopswap::dispatch {
namespace {

constexpr int maxPatternsPerSizes = 8;

/// The worker needs about half of this to start and to describe a shape.
constexpr Nanoseconds shortestLongCallNs = 30'000'000;

bool variantMayRun(const Shape& shape) {
  const CallHook* hook = shape.hook.load();
  return shape.incumbent.load() != &shape.original || shape.roundCallsLeft > 0 ||
         (hook && hook->wantsCall());
}

} // namespace

Match ShapeMatcher::match(Region& region, const Word* frame) noexcept {
  Match match = awaitShape(region, frame);
  if (!match.guarded) return match;
  // Inspecting tables is slow, and of no use unless a variant may run.
  if (const protocol::Guard& guard = match.shape->contract.load()->guard; guard.readsMemory())
    match.guarded = variantMayRun(*match.shape) && checkRows(guard, frame);
  return match;
}

Match ShapeMatcher::findShape(Region& region, const Word* frame) noexcept {
  Sizes* const last = region.lastSizes.load(std::memory_order_acquire);
  Sizes* sizes = last;
  if (!sizes || !sizes->match(frame)) {
    sizes = region.table.intern(frame, region, arena_, options_.exactSizesPerRegion);
    if (!sizes) return {};
    // Wider sizes also match calls that have exact ones, so they must not be tried first.
    // They may have taken over the last sizes, which are then forgotten.
    if (sizes->inputs.size() == region.table.folded.size())
      region.lastSizes.store(sizes, std::memory_order_release);
    else if (last && !last->isBeingTuned())
      region.lastSizes.store(nullptr, std::memory_order_release);
  }
  Shape* shape = &sizes->first;
  for (int patterns = 1; shape; ++patterns) {
    const Contract* contract = shape->contract.load(std::memory_order_acquire);
    if (!contract) return {shape, false};
    if (checkGuard(contract->guard, frame)) return {shape, true};
    if (patterns == maxPatternsPerSizes) break;
    Shape* next = shape->next.load(std::memory_order_acquire);
    shape = next ? next : appendShape(*shape, arena_);
  }
  return {};
}

Match ShapeMatcher::awaitShape(Region& region, const Word* frame) noexcept {
  // The engine may describe the shape while this call waits, perhaps from another thread's frame.
  for (int waits = 0;; ++waits) {
    Match match = findShape(region, frame);
    match.waited = waits > 0;
    if (!match.shape || waits > maxPatternsPerSizes) return match;
    Shape& shape = *match.shape;
    if (shape.state.load(std::memory_order_acquire) == ShapeState::New)
      handleFirstCall(shape, frame);
    if (CallHook* hook = shape.hook.load(std::memory_order_acquire); hook && waits == 0)
      hook->beforeGate(shape);
    if (shape.gate.load() == 0 && (match.guarded || !shape.contract.load())) return match;
    channel_.awaitGate(shape);
  }
}

// Returns nothing if the region is not in the store. A call waits for no longer than the winner can
// save, or than the call itself could take.
std::optional<Nanoseconds> ShapeMatcher::waitLimitForStore(Region& region, double work) noexcept {
  StoreHint hint = region.storeHint.load();
  if (hint.stored == Stored::NotLookedUp)
    region.storeHint = hint = host_.storeHint(region.descriptor);
  if (hint.stored == Stored::Nothing) return std::nullopt;
  if (!options_.tunes && hint.stored == Stored::Variants) return longestStoreWaitNs;
  Nanoseconds limit = hint.savingNs;
  if (work > 0) limit = std::min(limit, timeOfWork(work, mostNsPerWork));
  return limit < loadingNs ? 0 : limit;
}

// With a wait limit, the engine is told of the shape, and unless the limit is 0 the gate is closed.
void ShapeMatcher::handleFirstCall(Shape& shape, const Word* frame) noexcept {
  const double work = workOf(*shape.region, frame);
  const Nanoseconds leastNs = leastTimeOf(*shape.region, work);
  // No caller waits for a run's first variant, since its nests may well gain as much alone.
  const bool isRun = (shape.region->descriptor.flags & protocol::IsRun) != 0;
  const bool isLong = options_.tunes && options_.waitsForLongCalls && !isRun &&
                      leastNs >= shortestLongCallNs && !shape.preloaded;
  std::optional<Nanoseconds> waitLimit = 0;
  if (asksAlways_.load())
    waitLimit = longestWait;
  else if (isLong)
    waitLimit = leastNs;
  else if (!shape.preloaded)
    waitLimit = waitLimitForStore(*shape.region, work);

  const EventKind kind = isLong ? EventKind::LongCall : EventKind::FirstCall;
  if (waitLimit == 0) {
    if (shape.state.load() < ShapeState::Announced) channel_.announce(kind, shape, frame, work);
  } else if (Nanoseconds open = 0;
             waitLimit && shape.gate.compare_exchange_strong(open, host_.now() + *waitLimit)) {
    if (channel_.announce(kind, shape, frame, work))
      host_.wakeEngine();
    else
      shape.gate = 0;
  }
  shape.advanceTo(ShapeState::Watched);
}

} // namespace loopswap::dispatch

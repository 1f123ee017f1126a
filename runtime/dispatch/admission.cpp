#include "runtime/dispatch/dispatcher.h"
#include "runtime/guard/check_guard.h"

#include <bit>

namespace loopswap::dispatch {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

constexpr std::size_t stressTableCapacity = 8;
constexpr int maxPatternsPerSizes = 8;

constexpr Nanoseconds hotNs = 1'000'000;
/// A shorter call, with its clock readings, cannot win back the cost of dispatch.
constexpr Nanoseconds shortestUsefulCallNs = 200;
/// A second thread costs a program glibc's single-thread paths, so the engine is started only once
/// regions have taken one part in this many of the run.
constexpr Nanoseconds leastShareOfRun = 20;
/// Shorter calls lose over 2% to dispatch, and cannot doze until there is an engine to wake them.
constexpr Nanoseconds shortestPatientCallNs = 2500;

/// In estimated instructions.
constexpr double hotWork = 5e6;
/// Enough that the worker may finish something while the call runs.
constexpr double overlappedWork = 2e8;
/// The estimate counts instructions before any optimization, so their time varies widely.
constexpr double mostNsPerWork = 0.25;
constexpr double leastNsPerScalarWork = 0.03;
constexpr double leastNsPerVectorWork = 0.007;
/// The worker needs about half of this to start and to describe a shape.
constexpr Nanoseconds shortestLongCallNs = 30'000'000;

constexpr std::int32_t firstLookCalls = 1024;
constexpr std::int32_t laterLookCalls = 128;
/// A region whose calls are long enough to gain stays awake until they have taken this long.
constexpr Nanoseconds leastWatchedNs = 4 * hotNs;
/// Calls further apart than this pay under 0.5% for being dispatched. A trace is worth more, since
/// it cannot count the calls of a region that dozes.
constexpr Nanoseconds dozeIntervalNs = 50'000;
constexpr Nanoseconds tracedDozeIntervalNs = 10'000;

double workOf(const Region& region, const Word* frame) {
  return region.descriptor.estimateWork ? region.descriptor.estimateWork(frame) : 0;
}

Nanoseconds timeOfWork(double work, double nsPerWork) {
  return static_cast<Nanoseconds>(std::min<double>(work * nsPerWork, longestWait));
}

/// The original is very unlikely to do this work any sooner.
Nanoseconds leastTimeOf(const Region& region, double work) {
  if ((region.descriptor.flags & protocol::MaySkipWork) != 0) return 0;
  const bool scalar = (region.descriptor.flags & protocol::OriginalIsScalar) != 0;
  return timeOfWork(work, scalar ? leastNsPerScalarWork : leastNsPerVectorWork);
}

/// The value of `RegionSlot::armed` that lets through only sizes of over twice those in `seen`.
std::uint32_t maskAbove(std::uint32_t seen) {
  const int bits = std::bit_width(seen | 1U) + 1;
  return bits < 32 ? ~0U << bits : 0;
}

} // namespace

std::optional<std::uint32_t> Dispatcher::foreignAbi() const {
  if (const std::int64_t version = foreignAbi_.load(); version >= 0) return version;
  return std::nullopt;
}

Region* Dispatcher::adopt(protocol::RegionSlot& slot) noexcept {
  const bool readable = slot.descriptor->abiVersion == protocol::regionAbiVersion;
  Region* region = readable ? Region::make(slot, arena_) : nullptr;
  if (!region) {
    std::atomic_ref(slot.armed).store(0);
    if (!readable && foreignAbi_.exchange(slot.descriptor->abiVersion) < 0) host_.wakeEngine();
    return nullptr;
  }
  const std::uint32_t flags = region->descriptor.flags;
  region->fastMath = policy_.fastMath || (flags & protocol::FastMathRequested) != 0;
  region->toleratesFlushing = region->fastMath || (flags & protocol::ToleratesFlushing) != 0;
  region->preloaded = &preloaded_;
  region->lookCalls = region->lookCallsLeft = firstLookCalls;
  region->lookStart = host_.now();
  if (void* other = nullptr;
      !std::atomic_ref(slot.runtimeState).compare_exchange_strong(other, region))
    return static_cast<Region*>(other);

  region->older = newestRegion_.load();
  while (!newestRegion_.compare_exchange_weak(region->older, region)) {
  }
  if (!region->older && policy_.traced) host_.wakeEngine();
  return region;
}

Dispatcher::Match Dispatcher::findShape(Region& region, const Word* frame) noexcept {
  Sizes* sizes = region.lastSizes.load(std::memory_order_acquire);
  if (!sizes || !sizes->match(frame)) {
    sizes = region.table.intern(frame, region, arena_,
                                policy_.stress ? stressTableCapacity : ShapeTable::maxCapacity);
    if (!sizes) return {};
    // Wider sizes also match calls that have exact ones.
    if (sizes->inputs.size() == region.table.folded.size())
      region.lastSizes.store(sizes, std::memory_order_release);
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

Dispatcher::Match Dispatcher::admit(Region& region, const Word* frame) noexcept {
  Match match = awaitShape(region, frame);
  if (!match.guarded) return match;
  // Inspecting tables is slow, and of no use unless a variant may run.
  const Shape& shape = *match.shape;
  if (const protocol::Guard& guard = shape.contract.load()->guard; guard.readsMemory())
    match.guarded = (shape.incumbent.load() != &shape.original || shape.roundCallsLeft > 0 ||
                     shape.unverified.load()) &&
                    checkRows(guard, frame);
  return match;
}

Dispatcher::Match Dispatcher::awaitShape(Region& region, const Word* frame) noexcept {
  // The engine may describe the shape while this call waits, perhaps from another thread's frame.
  for (int waits = 0;; ++waits) {
    Match match = findShape(region, frame);
    match.waited = waits > 0;
    if (!match.shape || waits > maxPatternsPerSizes) return match;
    Shape& shape = *match.shape;
    if (!shape.greeted.load(std::memory_order_acquire)) greet(shape, frame);
    if (shape.growing.load(relaxed) && waits == 0) askForMore(shape);
    if (shape.gate.load() == 0 && (match.guarded || !shape.contract.load())) return match;
    awaitGate(shape);
  }
}

void Dispatcher::askForMore(Shape& shape) noexcept {
  if (stopped_.load() || shape.incumbent.load()->calls.load() == 0) return;
  if (Nanoseconds open = 0; shape.gate.compare_exchange_strong(open, host_.now() + longestWait) &&
                            !tell(EventKind::WantsMore, shape, 0))
    shape.gate = 0;
}

// Nothing if the region is not in the store. A call waits for no longer than the winner can save,
// or than the call itself could take.
std::optional<Nanoseconds> Dispatcher::patienceForStore(Region& region, double work) noexcept {
  StoreHint hint = region.storeHint.load();
  if (hint.stored == Stored::NotLookedUp)
    region.storeHint = hint = host_.storeHint(region.descriptor);
  if (hint.stored == Stored::Nothing) return std::nullopt;
  if (!policy_.tunes && hint.stored == Stored::Variants) return longestStoreWaitNs;
  Nanoseconds patience = hint.savingNs;
  if (work > 0) patience = std::min(patience, timeOfWork(work, mostNsPerWork));
  return patience < loadingNs ? 0 : patience;
}

void Dispatcher::greet(Shape& shape, const Word* frame) noexcept {
  const double work = workOf(*shape.region, frame);
  const Nanoseconds leastNs = leastTimeOf(*shape.region, work);
  const bool isLong = policy_.tunes && policy_.waitsForLongCalls && leastNs >= shortestLongCallNs &&
                      !shape.preloaded;
  std::optional<Nanoseconds> patience = 0;
  if (policy_.stress || askAlways_.load())
    patience = longestWait;
  else if (isLong)
    patience = leastNs;
  else if (!shape.preloaded)
    patience = patienceForStore(*shape.region, work);

  const EventKind kind = isLong ? EventKind::LongCall : EventKind::FirstCall;
  if (patience == 0) {
    if (!shape.announced.load()) announce(kind, shape, frame, work);
  } else if (Nanoseconds open = 0;
             patience && shape.gate.compare_exchange_strong(open, host_.now() + *patience)) {
    if (announce(kind, shape, frame, work))
      host_.wakeEngine();
    else
      shape.gate = 0;
  }
  shape.greeted = true;
}

void Dispatcher::addWatchedTime(const Stopwatch& watch, Nanoseconds ns,
                                Nanoseconds weight) noexcept {
  Shape& shape = *watch.shape;
  const auto add = [&](std::atomic<Nanoseconds>& sum) {
    return sum.fetch_add(ns * weight, relaxed) + ns * weight;
  };
  const Nanoseconds own = add(shape.watchedNs);
  add(shape.region->watchedNs);
  const Nanoseconds all = add(watchedNs_);
  // One call that was interrupted must not outweigh all the others.
  shape.region->lookSurplusNs.fetch_add(
      std::min(ns, 4 * shortestUsefulCallNs) - shortestUsefulCallNs, relaxed);

  const Nanoseconds typical = own / static_cast<Nanoseconds>(watch.call + 1);
  const Nanoseconds now = watch.start + ns;
  const bool worthAnEngine = all * leastShareOfRun >= now - origin_ &&
                             (runIsLongEnough(now) || typical < shortestPatientCallNs);
  if (own >= hotNs && typical >= shortestUsefulCallNs &&
      (engineRuns_.load(relaxed) || policy_.awaited || worthAnEngine))
    shape.hot.store(true, relaxed);
}

void Dispatcher::reportIfHot(Shape& shape, const Word* frame) noexcept {
  if (!policy_.tunes) return;
  Region& region = *shape.region;
  const bool isFirst = shape.calls.load(relaxed) == 0;
  // Only one shape of a region is taken on trust: later ones may never be seen again.
  const bool hot = isFirst ? !region.trusted.load(relaxed) && workOf(region, frame) >= hotWork
                           : shape.hot.load(relaxed);
  if (!hot || shape.attended.exchange(true)) return;
  region.trusted = true;
  const double work = workOf(region, frame);
  // A search across runs compiles beside even a short call, so that the exit need not wait as long.
  const bool overlaps =
      (work >= overlappedWork || region.storeHint.load().stored > Stored::Nothing) &&
      runIsLongEnough(host_.now() + leastTimeOf(region, work));
  if (!announce(EventKind::Hot, shape, frame, work)) {
    shape.watchedNs = 0;
    shape.hot = shape.attended = false;
  } else if (!isFirst || overlaps) {
    host_.wakeEngine();
  }
}

// It does not wake the engine: that costs a short first call, which may be the only one, too much.
bool Dispatcher::announce(EventKind kind, Shape& shape, const Word* frame, double work) noexcept {
  if (stopped_.load() || !shape.region->copyBitcode(arena_)) return false;
  const Word* inputs = arena_.copy(frame, shape.region->descriptor.inputCount);
  if (!inputs || !events_.push({.kind = kind,
                                .shape = &shape,
                                .inputs = inputs,
                                .sample = {.start = host_.now(), .work = work}}))
    return false;
  shape.announced = true;
  return true;
}

void Dispatcher::awaitGate(Shape& shape) noexcept {
  const Nanoseconds start = host_.now();
  Nanoseconds now = start;
  for (;; now = host_.now()) {
    const std::uint32_t epoch = host_.engineEpoch();
    Nanoseconds until = shape.gate.load();
    if (until == 0) break;
    if (until > now && !stopped_.load() && host_.ensureEngine())
      host_.awaitEngine(epoch, until - now);
    else
      shape.gate.compare_exchange_strong(until, 0);
  }
  shape.blockedNs += now - start;
}

std::int32_t Dispatcher::passOver(Region& region, const Word* frame) noexcept {
  if (policy_.stress || region.activeShapes.load(relaxed) > 0) return protocol::runOriginal;
  const std::int32_t left = region.lookCallsLeft.load(relaxed);
  region.lookCallsLeft.store(left - 1, relaxed);
  if (left == region.lookCalls.load(relaxed)) region.lookStart.store(host_.now(), relaxed);
  std::uint32_t sizes = region.lookSizes.load(relaxed);
  for (std::uint32_t tested = region.slot->testedSizes; tested != 0; tested &= tested - 1)
    sizes |= static_cast<std::uint32_t>(frame[std::countr_zero(tested)]);
  region.lookSizes.store(sizes, relaxed);
  if (left <= 1) endLook(region);
  return protocol::runOriginal;
}

void Dispatcher::endLook(Region& region) noexcept {
  const Nanoseconds took = host_.now() - region.lookStart.load(relaxed);
  const Nanoseconds interval = policy_.traced ? tracedDozeIntervalNs : dozeIntervalNs;
  const std::uint32_t sizes = region.lookSizes.exchange(0, relaxed);
  const bool mayGetHot =
      region.lookSurplusNs.exchange(0, relaxed) > 0 && policy_.tunes && !stopped_.load() &&
      (!engineRuns_.load(relaxed) || region.watchedNs.load(relaxed) < leastWatchedNs);
  if (!mayGetHot && took < region.lookCalls.load(relaxed) * interval) {
    // There may be no engine to look again, so much larger calls still come through.
    std::atomic_ref(region.slot->armed).store(region.slot->testedSizes != 0 ? maskAbove(sizes) : 0);
    region.dozing = true;
    if (region.activeShapes.load() > 0) host_.wakeEngine();
  }
  region.lookCalls.store(laterLookCalls, relaxed);
  region.lookCallsLeft.store(laterLookCalls, relaxed);
}

} // namespace loopswap::dispatch

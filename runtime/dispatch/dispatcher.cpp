#include "runtime/dispatch/dispatcher.h"

#include "runtime/dispatch/float_environment.h"
#include "runtime/dispatch/shadow_run.h"

#include <algorithm>
#include <cstring>

namespace loopswap::dispatch {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// Each of a shape's first calls shows the engine the one before it.
constexpr std::uint64_t eagerCalls = 5;
constexpr std::uint64_t watchEveryCallUpTo = 64;
constexpr std::uint64_t watchPeriod = 17;
constexpr std::uint64_t countEveryCallUpTo = 1 << 16;
constexpr std::uint32_t countPeriod = 64;
/// After a longer call that ends a round, the next one waits a little for the engine's decision.
constexpr Nanoseconds shortestAwaitedNs = 2'000'000;
constexpr Nanoseconds longestDecisionNs = 2'000'000;

struct ThreadState {
  std::uint32_t number; ///< From 1; 0 until the thread first needs it.
  std::uint32_t random;
};
// The other models may call malloc on first use.
[[gnu::tls_model("initial-exec")]] thread_local ThreadState threadState;
std::atomic<std::uint32_t> threadCount;

std::uint32_t threadIndex() {
  if (threadState.number == 0) threadState.number = ++threadCount;
  return threadState.number - 1;
}

/// What this call adds to the counts. Counting all of very many calls would have threads fight
/// over a cache line, so a random few stand for the rest.
std::uint32_t weightOf(std::uint64_t call) {
  if (call < countEveryCallUpTo) return 1;
  threadState.random = threadState.random * 1664525U + 1013904223U;
  return (threadState.random >> 16) % countPeriod == 0 ? countPeriod : 0;
}

void add(std::atomic<std::uint64_t>& count, std::uint32_t weight) {
  if (weight > 0) count.fetch_add(weight, relaxed);
}

void noteAdmission(Shape& shape, Nanoseconds ns) {
  if (const Nanoseconds least = shape.admissionNs.load(relaxed); least == 0 || ns < least)
    shape.admissionNs.store(std::max<Nanoseconds>(ns, 1), relaxed);
  shape.timedAdmissions.fetch_add(1, relaxed);
}

bool isOriginal(const Variant* variant) { return variant->id == 0; }

} // namespace

std::int32_t Dispatcher::enter(protocol::RegionSlot& slot, Word* frame,
                               protocol::Probe& probe) noexcept {
  static_assert(sizeof(Stopwatch) <= sizeof probe);
  auto* region =
      static_cast<Region*>(std::atomic_ref(slot.runtimeState).load(std::memory_order_acquire));
  if (!region) region = adopt(slot);
  if (!region) return protocol::runOriginal;
  const bool timesAdmission = region->inRound.load(relaxed);
  const Nanoseconds entered = timesAdmission ? host_.now() : 0;
  if (timesAdmission) region->inRound.store(false, relaxed);
  const auto complete = region->descriptor.completeFrame;
  if (!floatEnvironmentIsDefault(region->toleratesFlushing)) {
    if (!region->sawOtherFloatMode.load(relaxed)) region->sawOtherFloatMode = true;
    return passOver(*region, frame);
  }
  if (complete && !complete(frame)) return passOver(*region, frame);
  const Match match = admit(*region, frame);
  if (!match.shape) return passOver(*region, frame);

  Shape& shape = *match.shape;
  if (timesAdmission && match.guarded && !match.waited) noteAdmission(shape, host_.now() - entered);
  if (!shape.attended.load(relaxed)) reportIfHot(shape, frame);
  const std::uint64_t call = shape.calls.load(relaxed);
  const std::uint32_t weight = weightOf(call);
  add(shape.calls, weight);
  if (call < eagerCalls && call > 0 && shape.announced.load(relaxed) && engineRuns_.load(relaxed))
    host_.wakeEngine();
  if (match.guarded && shape.unverified.load(relaxed)) {
    add(shape.original.calls, weight);
    return rehearse(shape, frame, *new (&probe) Stopwatch);
  }

  Choice choice = choose(match, call);
  if (choice.timing == Timing::Round) region->inRound.store(true, relaxed);
  if (!isOriginal(choice.variant)) {
    if (ProtectedVariant lease = seats_.protect(*choice.variant)) {
      if (shape.stepsPerPiece.load(relaxed) > 0)
        return runInPieces(shape, choice.timing, std::move(lease), call, frame);
      add(choice.variant->calls, weight);
      return runVariant(shape, choice, lease, call, frame);
    }
    if (choice.variant->entry.load()) tell(EventKind::Unrunnable, shape, choice.variant->id);
    choice = {&shape.original, Timing::None};
  }
  add(shape.original.calls, weight);
  passOver(*region, frame);
  if (choice.timing == Timing::None) return protocol::runOriginal;
  start(*new (&probe) Stopwatch, shape, choice, call, frame);
  return protocol::runOriginalThenLeave;
}

void Dispatcher::leave(protocol::Probe& probe) noexcept {
  const Stopwatch& watch = *std::launder(reinterpret_cast<Stopwatch*>(&probe));
  if (watch.rehearsal)
    tell(watch.rehearsal->conclude() ? EventKind::Verified : EventKind::Mismatched, *watch.shape,
         watch.variant);
  else
    finish(watch, 1);
}

Dispatcher::Choice Dispatcher::choose(const Match& match, std::uint64_t call) const noexcept {
  Shape& shape = *match.shape;
  if (match.guarded)
    if (const auto turn = takeTurn(shape)) return *turn;

  Variant* variant =
      match.guarded ? shape.incumbent.load(std::memory_order_acquire) : &shape.original;
  if (policy_.stress)
    if (Variant* successor = variant->successor.load()) shape.incumbent.store(successor);
  if (call < shape.nextSampleCall.load(relaxed)) return {variant, Timing::None};

  const bool attended = shape.attended.load(relaxed);
  const std::uint64_t watchStep = call < watchEveryCallUpTo ? 1 : watchPeriod;
  shape.nextSampleCall.store(call + (attended ? shape.samplePeriod.load(relaxed) : watchStep),
                             relaxed);
  return {variant, attended ? Timing::Sample : Timing::Watch};
}

std::optional<Dispatcher::Choice> Dispatcher::takeTurn(Shape& shape) noexcept {
  std::int32_t left = shape.roundCallsLeft.load(relaxed);
  do {
    if (left <= 0) return std::nullopt;
  } while (!shape.roundCallsLeft.compare_exchange_weak(left, left - 1));
  const std::uint32_t turn = (left - 1) / shape.batch.load();
  const bool challenging = (shape.pattern.load() >> turn % 64) & 1;
  return Choice{(challenging ? shape.challenger : shape.incumbent).load(), Timing::Round};
}

std::int32_t Dispatcher::runVariant(Shape& shape, const Choice& choice,
                                    const ProtectedVariant& lease, std::uint64_t call,
                                    Word* frame) noexcept {
  const std::int64_t steps = shape.contract.load(relaxed)->stepCount;
  if (choice.timing == Timing::None && !policy_.stress) return lease.run(frame, 0, steps, host_);

  Stopwatch watch; // Filled by `start`.
  if (choice.timing != Timing::None) start(watch, shape, choice, call, frame);
  if (const protocol::RegionDescriptor& region = shape.region->descriptor; policy_.stress)
    std::memset(frame + region.inputCount, spoiledByte, region.outputCount * sizeof(Word));
  // Stress mode also splits calls, in a rhythm that no cycle of variants shares.
  const std::int64_t split =
      policy_.stress && steps > 1 && call * 7 % 19 < 7
          ? 1 + static_cast<std::int64_t>(call * 7919 % static_cast<std::uint64_t>(steps - 1))
          : 0;
  if (split > 0) lease.run(frame, 0, split, host_);
  const std::int32_t exit = lease.run(frame, split, steps, host_);
  if (choice.timing != Timing::None) finish(watch, 1);
  return exit;
}

std::int32_t Dispatcher::runInPieces(Shape& shape, Timing timing, ProtectedVariant lease,
                                     std::uint64_t call, Word* frame) noexcept {
  const std::int64_t steps = shape.contract.load(relaxed)->stepCount;
  for (std::int64_t first = 0;;) {
    const std::int64_t piece = shape.stepsPerPiece.load();
    const std::int64_t end = piece > 0 && steps - first > piece + piece / 2 ? first + piece : steps;
    Stopwatch watch; // Filled by `start`.
    start(watch, shape, {&lease.variant(), timing == Timing::Round ? timing : Timing::Sample}, call,
          frame);
    const std::int32_t exit = lease.run(frame, first, end, host_);
    finish(watch, static_cast<double>(end - first) / static_cast<double>(steps));
    add(lease.variant().calls, end - first == steps ? 1 : 0);
    if (end == steps) return exit;
    first = end;

    // The original cannot take over in mid-call, so the old lease is kept until there is a new one.
    if (shape.gate.load() != 0) awaitGate(shape);
    Choice next{shape.incumbent.load(), Timing::Sample};
    if (!isOriginal(next.variant) && !isOriginal(shape.challenger.load()))
      next = takeTurn(shape).value_or(next);
    timing = Timing::Sample;
    if (ProtectedVariant nextLease = seats_.protect(*next.variant)) {
      lease = std::move(nextLease);
      timing = next.timing;
    }
  }
}

std::int32_t Dispatcher::rehearse(Shape& shape, const Word* frame, Stopwatch& watch) noexcept {
  Variant* variant = shape.unverified.exchange(nullptr);
  if (!variant) return protocol::runOriginal;
  const ProtectedVariant lease = seats_.protect(*variant);
  const ProtectedVariant reference = seats_.protect(*shape.reference.load());
  const bool fastMath =
      shape.region->fastMath || (shape.region->descriptor.flags & protocol::RoundsFreely) != 0;
  watch.shape = &shape;
  watch.variant = variant->id;
  watch.rehearsal = lease && reference
                        ? ShadowRun::perform(shape, frame, lease, reference, fastMath, host_)
                        : nullptr;
  if (watch.rehearsal) return protocol::runOriginalThenLeave;
  tell(EventKind::Unrunnable, shape, variant->id);
  return protocol::runOriginal;
}

void Dispatcher::start(Stopwatch& watch, Shape& shape, const Choice& choice, std::uint64_t call,
                       const Word* frame) noexcept {
  const Region& region = *shape.region;
  watch = {.shape = &shape,
           .call = call,
           .threadStart = -1,
           .variant = choice.variant->id,
           .timing = choice.timing};
  if (choice.timing != Timing::Watch) {
    const bool workVaries =
        region.hasBounds || shape.sizes->inputs.size() < region.table.folded.size();
    if (workVaries && region.descriptor.estimateWork)
      watch.work = region.descriptor.estimateWork(frame);
    const Nanoseconds typical = shape.typicalNs.load(relaxed);
    if (typical == 0 || typical >= shortestClockedNs) watch.threadStart = host_.threadTime();
    if (choice.timing == Timing::Sample || watch.threadStart >= 0)
      watch.counters = host_.readCounters();
  }
  watch.start = host_.now();
}

void Dispatcher::finish(const Stopwatch& watch, double share) noexcept {
  const Nanoseconds end = host_.now();
  Shape& shape = *watch.shape;
  Nanoseconds ns = end - watch.start;
  if (watch.timing == Timing::Watch) {
    const std::uint64_t weight = watch.call < watchEveryCallUpTo   ? 1
                                 : watch.call < countEveryCallUpTo ? watchPeriod
                                                                   : countPeriod;
    addWatchedTime(watch, ns, static_cast<Nanoseconds>(weight));
    return;
  }
  const std::optional<Counts> counts = host_.countsSince(watch.counters);
  // A thread that waits for its helpers is off the processor too, but that time counts.
  if (watch.threadStart >= 0 && policy_.threads == 1)
    ns = std::min(ns, host_.threadTime() - watch.threadStart);

  const bool inRound = watch.timing == Timing::Round;
  const bool endsRound = inRound && shape.roundCallsLeft.load() == 0;
  if (Nanoseconds open = 0; endsRound && ns >= shortestAwaitedNs)
    shape.gate.compare_exchange_strong(open, end + std::min(ns / 50, longestDecisionNs));
  events_.push({.kind = EventKind::Timed,
                .variant = watch.variant,
                .shape = &shape,
                .sample = {watch.start, ns, watch.call, share, watch.work, threadIndex(), inRound,
                           counts.has_value(), counts.value_or(Counts{})}});
  // A shape that was taken to be hot on trust has now been called again.
  const bool provedHot = !engineRuns_.load(relaxed) && watch.call > 0 && runIsLongEnough(end);
  if (endsRound || provedHot || (watch.call < eagerCalls && share < 1)) host_.wakeEngine();
}

bool Dispatcher::tell(EventKind kind, Shape& shape, std::uint32_t variant) noexcept {
  if (stopped_.load() || !events_.push({.kind = kind, .variant = variant, .shape = &shape}))
    return false;
  host_.wakeEngine();
  return true;
}

} // namespace loopswap::dispatch

#include "runtime/dispatch/dispatcher.h"

#include "protocol/side_exits.h"
#include "runtime/dispatch/call_hook.h"
#include "runtime/dispatch/float_environment.h"

#include <algorithm>

namespace loopswap::dispatch {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// What `enter` leaves in the caller's probe for `leave`, while the original runs.
struct OriginalCall {
  /// What the shape's hook is waiting with, or null. If it is set, only `watch.shape` is.
  void* hookState;
  Stopwatch watch;
};
static_assert(sizeof(OriginalCall) <= sizeof(protocol::Probe));

// The other models may call malloc on first use.
[[gnu::tls_model("initial-exec")]] thread_local std::uint32_t randomState;

/// What this call adds to the counts. Counting all of very many calls would have threads fight
/// over a cache line, so a random few stand for the rest.
std::uint32_t weightOf(std::uint64_t call) {
  if (call < countEveryCallUpTo) return 1;
  randomState = randomState * 1664525U + 1013904223U;
  return (randomState >> 16) % countPeriod == 0 ? countPeriod : 0;
}

void add(std::atomic<std::uint64_t>& count, std::uint32_t weight) {
  if (weight > 0) count.fetch_add(weight, relaxed);
}

void noteMatchTime(Shape& shape, Nanoseconds ns) {
  if (const Nanoseconds least = shape.matchNs.load(relaxed); least == 0 || ns < least)
    shape.matchNs.store(std::max<Nanoseconds>(ns, 1), relaxed);
  shape.timedMatches.fetch_add(1, relaxed);
}

bool isOriginal(const Variant* variant) { return variant->id == 0; }

std::int32_t giveCallToHook(CallHook& hook, Shape& shape, const Word* frame,
                            protocol::Probe& probe) {
  void* state = hook.beforeOriginal(shape, frame);
  if (!state) return protocol::runOriginal;
  new (&probe) OriginalCall{state, {.shape = &shape}};
  return protocol::runOriginalThenLeave;
}

} // namespace

std::int32_t Dispatcher::enter(protocol::RegionSlot& slot, Word* frame,
                               protocol::Probe& probe) noexcept {
  Region* region = regions_.regionOf(slot);
  if (!region) return protocol::runOriginal;
  const bool timesMatch = region->inRound.load(relaxed);
  const Nanoseconds entered = timesMatch ? host_.now() : 0;
  if (timesMatch) region->inRound.store(false, relaxed);
  const auto complete = region->descriptor.completeFrame;
  if (!floatEnvironmentIsDefault(region->toleratesFlushing)) {
    if (!region->sawOtherFloatMode.load(relaxed)) region->sawOtherFloatMode = true;
    return runOriginal(*region, frame);
  }
  if (complete && !complete(frame)) return runOriginal(*region, frame);
  const Match match = matcher_.match(*region, frame);
  if (!match.shape) return runOriginal(*region, frame);

  Shape& shape = *match.shape;
  if (timesMatch && match.guarded && !match.waited) noteMatchTime(shape, host_.now() - entered);
  if (shape.state.load(relaxed) != ShapeState::Tracked) hotShapes_.reportIfHot(shape, frame);
  const std::uint64_t call = shape.calls.load(relaxed);
  const std::uint32_t weight = weightOf(call);
  add(shape.calls, weight);
  add(region->calls, weight);
  if (call < eagerCalls && call > 0 && shape.state.load(relaxed) >= ShapeState::Announced &&
      channel_.engineRuns())
    host_.wakeEngine();
  CallHook* hook = shape.hook.load(std::memory_order_acquire);
  if (hook && match.guarded && hook->wantsCall()) {
    add(shape.original.calls, weight);
    add(region->originalCalls, weight);
    return giveCallToHook(*hook, shape, frame, probe);
  }

  Choice choice = choose(match, hook, call);
  if (choice.timing == Timing::Round) region->inRound.store(true, relaxed);
  // A skipped call is timed as the incumbent's, so that the engine sees what that is now worth.
  if (!isOriginal(choice.variant) &&
      (hook || choice.timing == Timing::Round || !shape.declines.skipsCall())) {
    if (ProtectedVariant running = hazardSlots_.protect(*choice.variant)) {
      if (shape.stepsPerPiece.load(relaxed) > 0)
        return runInPieces(shape, choice.timing, std::move(running), call, frame);
      add(choice.variant->calls, weight);
      const std::int32_t exit = runVariant(shape, hook, choice.timing, running, call, frame, probe);
      const bool declined =
          exit == protocol::declinedExit || exit == protocol::runOriginalThenLeave;
      shape.declines.noteAttempt(declined);
      if (declined) {
        choice.variant->calls.fetch_sub(weight, relaxed);
        add(choice.variant->declinedCalls, weight);
        add(shape.original.calls, weight);
        add(region->originalCalls, weight);
      }
      return exit;
    }
    if (choice.variant->entry.load())
      channel_.send(EventKind::Unrunnable, shape, choice.variant->id);
    choice = {&shape.original, Timing::None};
  }
  add(shape.original.calls, weight);
  add(region->originalCalls, weight);
  backOff_.noteOriginalCall(*region, &shape, frame);
  if (choice.timing == Timing::None) {
    if (!BackOff::samples(*region, frame)) return protocol::runOriginal;
    choice.timing = Timing::Window;
  }
  auto* original = new (&probe) OriginalCall;
  original->hookState = nullptr;
  timer_.start(original->watch, shape, *choice.variant, choice.timing, call, frame);
  return protocol::runOriginalThenLeave;
}

void Dispatcher::leave(protocol::Probe& probe) noexcept {
  OriginalCall& original = *std::launder(reinterpret_cast<OriginalCall*>(&probe));
  Shape* shape = original.watch.shape;
  if (!shape) return;
  if (original.hookState)
    shape->hook.load()->afterOriginal(*shape, original.hookState);
  else
    timer_.finish(original.watch, 1);
  // A side call may have been inlined with regions that share the probe of the one around them.
  original.watch.shape = nullptr;
}

Dispatcher::Choice Dispatcher::choose(const Match& match, CallHook* hook,
                                      std::uint64_t call) noexcept {
  Shape& shape = *match.shape;
  if (match.guarded)
    if (const auto turn = takeTurn(shape)) return *turn;

  Variant* variant =
      match.guarded ? shape.incumbent.load(std::memory_order_acquire) : &shape.original;
  if (hook) hook->noteChoice(shape, *variant);
  return {variant, CallTimer::timingOf(shape, call)};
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

std::int32_t Dispatcher::runOriginal(Region& region, const Word* frame) noexcept {
  backOff_.noteOriginalCall(region, nullptr, frame);
  return protocol::runOriginal;
}

std::int32_t Dispatcher::runVariant(Shape& shape, CallHook* hook, Timing timing,
                                    const ProtectedVariant& running, std::uint64_t call,
                                    Word* frame, protocol::Probe& probe) noexcept {
  const std::int64_t steps = shape.contract.load(relaxed)->stepCount;
  const auto run = [&] {
    return hook ? hook->run(shape, running, call, frame, host_)
                : running.run(frame, 0, steps, host_);
  };
  if (timing == Timing::None) return run();

  Stopwatch watch; // Filled by `start`.
  timer_.start(watch, shape, running.variant(), timing, call, frame);
  const std::int32_t exit = run();
  // The original's time then counts against the variant, which would otherwise seem very fast.
  if (exit == protocol::declinedExit) {
    new (&probe) OriginalCall{nullptr, watch};
    return protocol::runOriginalThenLeave;
  }
  timer_.finish(watch, 1);
  return exit;
}

std::int32_t Dispatcher::runInPieces(Shape& shape, Timing timing, ProtectedVariant running,
                                     std::uint64_t call, Word* frame) noexcept {
  const std::int64_t steps = shape.contract.load(relaxed)->stepCount;
  for (std::int64_t first = 0;;) {
    const std::int64_t piece = shape.stepsPerPiece.load();
    const std::int64_t end = piece > 0 && steps - first > piece + piece / 2 ? first + piece : steps;
    Stopwatch watch; // Filled by `start`.
    timer_.start(watch, shape, running.variant(), timing == Timing::Round ? timing : Timing::Sample,
                 call, frame);
    const std::int32_t exit = running.run(frame, first, end, host_);
    timer_.finish(watch, static_cast<double>(end - first) / static_cast<double>(steps));
    add(running.variant().calls, end - first == steps ? 1 : 0);
    if (end == steps) return exit;
    first = end;

    // The original cannot take over in mid-call, so this variant stays protected until the next is.
    if (shape.gate.load() != 0) channel_.awaitGate(shape);
    Choice next{shape.incumbent.load(), Timing::Sample};
    if (!isOriginal(next.variant) && !isOriginal(shape.challenger.load()))
      next = takeTurn(shape).value_or(next);
    timing = Timing::Sample;
    if (ProtectedVariant following = hazardSlots_.protect(*next.variant)) {
      running = std::move(following);
      timing = next.timing;
    }
  }
}

} // namespace loopswap::dispatch

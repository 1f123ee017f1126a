#include "runtime/capture/recorder.h"

#include "protocol/bitcode_pack.h"
#include "runtime/capture/capture_set.h"
#include "runtime/dispatch/float_environment.h"
#include "runtime/support/path_setting.h"

#include <ctime>
#include <utility>

namespace loopswap::capture {
namespace {

using dispatch::Nanoseconds;
using dispatch::Region;
using dispatch::Shape;
using protocol::Word;

/// The dispatcher has the same limit on alias patterns.
constexpr int maxPatternsPerSizes = 8;
/// After these first calls only one in `timingPeriod` is timed, since reading clocks slows short
/// calls. The period is prime, so as not to fall in step with calls that alternate.
constexpr std::uint64_t timeEveryCallUpTo = 256;
constexpr std::uint64_t timingPeriod = 17;
/// A shape is saved once it has taken this long.
constexpr Nanoseconds hotNs = 200'000;
/// A first call may be the only one, so it is saved if it is estimated at this many instructions.
constexpr double hotWork = 2e5;
/// An estimated instruction takes about this long, which ranks first calls among the timed shapes.
constexpr double nsPerWork = 0.25;

/// What `enter` leaves in the probe for `leave`.
struct TimedCall {
  Shape* shape;
  Nanoseconds threadStart;
  Nanoseconds start;
  Nanoseconds weight; ///< How many calls this one stands for.
  double work;
};
static_assert(sizeof(TimedCall) <= sizeof(protocol::Probe));

dispatch::Arena* arena = nullptr;
bool fastMath = false;
std::atomic<CaptureSet*> captureSet = nullptr;

Nanoseconds now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

Region* regionOf(protocol::RegionSlot& slot) {
  const std::atomic_ref state(slot.runtimeState);
  void* known = state.load();
  if (known || !protocol::isKnownRegionAbi(slot.descriptor->abiVersion))
    return static_cast<Region*>(known);
  Region* region = Region::make(slot, *arena);
  return state.compare_exchange_strong(known, region) ? region : static_cast<Region*>(known);
}

/// Shapes are told apart as the dispatcher does it, so that their keys are those of later runs.
Shape* shapeOf(Region& region, const Word* frame) {
  dispatch::Sizes* sizes =
      region.table.intern(frame, region, *arena, dispatch::ShapeTable::maxCapacity);
  Shape* shape = sizes ? &sizes->first : nullptr;
  for (int patterns = 1; shape && patterns <= maxPatternsPerSizes; ++patterns) {
    const dispatch::Contract* contract = shape->contract.load();
    if (!contract || dispatch::checkGuard(contract->guard, frame)) return shape;
    Shape* next = shape->next.load();
    shape = next ? next : dispatch::appendShape(*shape, *arena);
  }
  return nullptr;
}

/// The time that the shape has taken, or for a first call is expected to take.
double heatOf(const Shape& shape, std::uint64_t call, double work) {
  if (call > 0) return static_cast<double>(shape.watchedNs.load());
  if (work >= hotWork) return std::max<double>(work * nsPerWork, hotNs);
  return work == 0 && !shape.region->bitcode.load() ? hotNs : 0;
}

} // namespace

bool startRecording(const engine::Config& config) {
  const std::string directory = environmentValue(directoryVariable);
  if (directory.empty() || meansNoPath(directory)) return false;
  // Never destroyed: kernels may run in static destructors.
  if (!arena) arena = new dispatch::Arena(std::size_t{32} << 20);
  fastMath = config.fastMath;
  captureSet = new CaptureSet(directory, config, *arena);
  return true;
}

bool isRecording() noexcept { return captureSet.load(std::memory_order_acquire) != nullptr; }

void finishRecording() noexcept {
  if (CaptureSet* captures = captureSet.load()) captures->finish();
}

std::int32_t enter(protocol::RegionSlot& slot, Word* frame, protocol::Probe& probe) noexcept {
  Region* region = regionOf(slot);
  if (!region) return protocol::runOriginal;
  const bool relaxed = fastMath || (region->descriptor.flags &
                                    (protocol::FastMathRequested | protocol::ToleratesFlushing));
  if (!dispatch::floatEnvironmentIsDefault(relaxed)) return protocol::runOriginal;
  const auto complete = region->descriptor.completeFrame;
  Shape* shape = !complete || complete(frame) ? shapeOf(*region, frame) : nullptr;
  if (!shape) return protocol::runOriginal;

  const std::uint64_t call = shape->calls++;
  if (call >= timeEveryCallUpTo && call % timingPeriod != 0) return protocol::runOriginal;
  const double work = region->descriptor.estimateWork ? region->descriptor.estimateWork(frame) : 0;
  // Without an estimate, all calls count alike.
  const double units = std::max(work, 1.0);
  if (const double heatNs = heatOf(*shape, call, work); heatNs >= hotNs && !shape->captureDone)
    captureSet.load()->consider(*shape, frame, heatNs, units);
  const auto weight = static_cast<Nanoseconds>(call < timeEveryCallUpTo ? 1 : timingPeriod);
  new (&probe) TimedCall{shape, now(CLOCK_THREAD_CPUTIME_ID), now(), weight, units};
  return protocol::runOriginalThenLeave;
}

void leave(protocol::Probe& probe) noexcept {
  TimedCall& pending = *std::launder(reinterpret_cast<TimedCall*>(&probe));
  // As in Dispatcher::leave, a region inside a side call may have used this probe.
  const TimedCall call = std::exchange(pending, {});
  if (!call.shape) return;
  const Nanoseconds ns = now() - call.start;
  // The thread's clock leaves out the time that it spent off its processor.
  const Nanoseconds added =
      std::min(ns, now(CLOCK_THREAD_CPUTIME_ID) - call.threadStart) * call.weight;
  call.shape->watchedWork += call.work * static_cast<double>(call.weight);
  const Nanoseconds before = call.shape->watchedNs.fetch_add(added);
  // The file is updated whenever the time passes a power of two, in case the program is killed.
  const bool doubled = (before ^ (before + added)) > before;
  if ((doubled || call.shape->calls <= fewCalls) && call.shape->contract.load())
    captureSet.load()->update(*call.shape);
}

} // namespace loopswap::capture

#include "runtime/dispatch/stress_hook.h"

#include <algorithm>
#include <cstring>

namespace loopswap::dispatch {
namespace {

class BackwardRunner final : public LoopRunner {
public:
  void runParallel(const ParallelLoop& loop) noexcept override {
    for (std::int64_t end = loop.end; end > loop.first;) {
      const std::int64_t first = end - std::min(loop.grain, end - loop.first);
      std::fill_n(loop.scratch, loop.scratchStride, std::byte{spoiledByte});
      loop.body(loop.closure, first, end, loop.scratch);
      end = first;
    }
  }
};

/// The step at which a call is split in two, or 0. About a third of the calls are split, with a
/// period of 19 calls that no cycle of variants shares.
std::int64_t splitOf(std::uint64_t call, std::int64_t steps) {
  if (steps <= 1 || call * 7 % 19 >= 7) return 0;
  return 1 + static_cast<std::int64_t>(call * 7919 % static_cast<std::uint64_t>(steps - 1));
}

} // namespace

std::int32_t runUnderStress(const ProtectedVariant& variant, Word* frame, std::int64_t firstStep,
                            std::int64_t endStep, std::uint32_t threads, Host& host) noexcept {
  std::ranges::fill(variant.scratch(), std::byte{spoiledByte});
  BackwardRunner backwards;
  return threads == 1 ? variant.run(frame, firstStep, endStep, backwards)
                      : variant.run(frame, firstStep, endStep, host);
}

void StressHook::startCycle(std::vector<Variant*> variants) {
  if (cycleLength_ > 0) return;
  cycle_ = std::move(variants);
  cycleLength_ = cycle_.size();
}

void StressHook::beforeGate(Shape& shape) noexcept {
  if (!wantsMore_.load() || channel_.stopped() || shape.incumbent.load()->calls.load() == 0) return;
  if (Nanoseconds open = 0; shape.gate.compare_exchange_strong(open, host_.now() + longestWait) &&
                            !channel_.send(EventKind::WantsMore, shape, 0))
    shape.gate = 0;
}

bool StressHook::wantsCall() const noexcept {
  return (shape_.region->descriptor.flags & protocol::HasInnerRegions) != 0 &&
         shape_.calls.load() % 3 == 0;
}

void StressHook::noteChoice(Shape& shape, const Variant& variant) noexcept {
  // A variant that was pinned later is not a part of the cycle.
  if (const std::size_t length = cycleLength_.load(); variant.id >= 1 && variant.id <= length)
    shape.incumbent.store(cycle_[variant.id % length]);
}

std::int32_t StressHook::run(const Shape& shape, const ProtectedVariant& variant,
                             std::uint64_t call, Word* frame, Host& host) noexcept {
  const protocol::RegionDescriptor& region = shape.region->descriptor;
  std::memset(frame + region.inputCount, spoiledByte, region.outputCount * sizeof(Word));
  const std::int64_t steps = shape.contract.load()->stepCount;
  const std::int64_t split = splitOf(call, steps);
  if (split > 0) runUnderStress(variant, frame, 0, split, threads_, host);
  return runUnderStress(variant, frame, split, steps, threads_, host);
}

} // namespace loopswap::dispatch

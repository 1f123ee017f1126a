#include "runtime/dispatch/hazard_slots.h"

#include <algorithm>

namespace loopswap::dispatch {
namespace {

constexpr std::uint64_t maxScratchBytes = std::uint64_t{1} << 40;
constexpr std::size_t mostTouchedBytes = std::size_t{64} << 20;
constexpr std::size_t mostKeptBytes = std::size_t{16} << 20;

// The other models may call malloc on first use.
[[gnu::tls_model("initial-exec")]] thread_local std::size_t lastSlot;

std::size_t roundedUp(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::size_t aligned(std::size_t bytes) { return roundedUp(bytes, protocol::scratchAlignment); }

struct CallContext : protocol::VariantContext {
  LoopRunner* loops;
  const Variant* variant;
};

void parallelFor(const protocol::VariantContext* base, std::int64_t first, std::int64_t end,
                 std::int64_t grain, protocol::ParallelBody body, void* closure) {
  const auto& context = static_cast<const CallContext&>(*base);
  if (first >= end) return;
  const ParallelLoop loop{first,
                          end,
                          std::max<std::int64_t>(grain, 1),
                          body,
                          closure,
                          static_cast<std::byte*>(context.scratch) +
                              aligned(context.variant->scratchBytes),
                          aligned(context.variant->threadScratchBytes)};
  context.loops->runParallel(loop);
}

} // namespace

std::int32_t ProtectedVariant::run(Word* frame, std::int64_t firstStep, std::int64_t endStep,
                                   LoopRunner& loops) const noexcept {
  const CallContext context{{scratch().data(), firstStep, endStep, parallelFor}, &loops, variant_};
  return entry_(frame, &context);
}

HazardSlots::~HazardSlots() {
  for (const HazardSlot& slot : slots_) unmapPages(slot.pages, slot.pageBytes);
}

HazardSlot* HazardSlots::take(Variant& variant) noexcept {
  const auto takes = [&](HazardSlot& slot) {
    Variant* vacant = nullptr;
    return slot.variant.compare_exchange_strong(vacant, &variant);
  };
  if (HazardSlot& usual = slots_[lastSlot]; takes(usual)) return &usual;
  for (std::size_t index = 0; index < slots_.size(); ++index)
    if (slots_[index].variant.load(std::memory_order_relaxed) == nullptr && takes(slots_[index])) {
      lastSlot = index;
      return &slots_[index];
    }
  return nullptr;
}

ProtectedVariant HazardSlots::protect(Variant& variant) noexcept {
  HazardSlot* slot = take(variant);
  if (!slot) return {};
  // Both this and the engine store and then load in one total order: either the engine sees the
  // slot taken, or this sees the entry withdrawn.
  const protocol::VariantEntry entry = variant.entry.load();
  return {*slot, variant, entry && reserveScratch(*slot, variant) ? entry : nullptr};
}

bool HazardSlots::reserveScratch(HazardSlot& slot, const Variant& variant) const noexcept {
  if (std::max(variant.scratchBytes, variant.threadScratchBytes) > maxScratchBytes) return false;
  const std::size_t needed =
      aligned(variant.scratchBytes) + threads_ * aligned(variant.threadScratchBytes);
  if (needed + fence_ > slot.pageBytes) {
    // Packed panels are walked again and again: huge pages save TLB misses, and most first faults.
    const bool huge = needed >= hugePageBytes / 2;
    const std::size_t bytes = roundedUp(needed + fence_, huge ? hugePageBytes : fenceBytes);
    void* pages = fence_ > 0 ? mapFencedPages(bytes) : huge ? mapHugePages(bytes) : mapPages(bytes);
    if (!pages) return false;
    unmapPages(slot.pages, slot.pageBytes);
    slot.pages = static_cast<std::byte*>(pages);
    slot.pageBytes = bytes;
    // First faults can take ten times as long as the call, which would condemn the variant.
    touchPages(slot.pages, std::min<std::size_t>(variant.scratchBytes, mostTouchedBytes));
  }
  if (slot.pageBytes > mostKeptBytes && needed > slot.pageBytes / 2)
    slot.ticksLeft.store(idleTicks, std::memory_order_relaxed);
  slot.scratch = {fence_ > 0 ? slot.pages + slot.pageBytes - fence_ - needed : slot.pages, needed};
  return true;
}

void HazardSlots::releaseIdleScratch() noexcept {
  Variant releasing;
  for (HazardSlot& slot : slots_) {
    if (slot.variant.load(std::memory_order_relaxed) != nullptr) continue;
    if (slot.ticksLeft.load(std::memory_order_relaxed) > 1) --slot.ticksLeft;
    Variant* vacant = nullptr;
    if (slot.ticksLeft.load(std::memory_order_relaxed) != 1 ||
        !slot.variant.compare_exchange_strong(vacant, &releasing))
      continue;
    unmapPages(std::exchange(slot.pages, nullptr), std::exchange(slot.pageBytes, 0));
    slot.ticksLeft = 0;
    slot.variant = nullptr;
  }
}

bool HazardSlots::inUse(const Variant& variant) const {
  return std::ranges::any_of(slots_, [&](auto& slot) { return slot.variant.load() == &variant; });
}

} // namespace loopswap::dispatch

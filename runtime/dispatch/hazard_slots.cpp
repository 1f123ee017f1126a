#include "runtime/dispatch/hazard_slots.h"

#include <algorithm>

namespace loopswap::dispatch {
namespace {

constexpr std::uint64_t maxScratchBytes = std::uint64_t{1} << 40;

// The other models may call malloc on first use.
[[gnu::tls_model("initial-exec")]] thread_local std::size_t lastSeat;

std::size_t roundedUp(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::size_t aligned(std::size_t bytes) { return roundedUp(bytes, protocol::scratchAlignment); }

struct CallContext : protocol::VariantContext {
  Host* host;
  const Variant* variant;
  bool runsTasksBackwards;
};

void runBackwards(const ParallelLoop& loop) {
  for (std::int64_t end = loop.end; end > loop.first;) {
    const std::int64_t first = end - std::min(loop.grain, end - loop.first);
    std::fill_n(loop.scratch, loop.scratchStride, std::byte{spoiledByte});
    loop.body(loop.closure, first, end, loop.scratch);
    end = first;
  }
}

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
  if (context.runsTasksBackwards)
    runBackwards(loop);
  else
    context.host->runParallel(loop);
}

} // namespace

std::int32_t ProtectedVariant::run(Word* frame, std::int64_t firstStep, std::int64_t endStep,
                                   Host& host) const noexcept {
  if (seats_->stress_) std::ranges::fill(seat_->scratch, std::byte{spoiledByte});
  const CallContext context{{seat_->scratch.data(), firstStep, endStep, parallelFor},
                            &host,
                            variant_,
                            seats_->stress_ && seats_->threads_ == 1};
  return entry_(frame, &context);
}

HazardSlots::~HazardSlots() {
  for (const HazardSlot& seat : seats_) unmapPages(seat.pages, seat.pageBytes);
}

HazardSlot* HazardSlots::take(Variant& variant) noexcept {
  const auto takes = [&](HazardSlot& seat) {
    Variant* vacant = nullptr;
    return seat.variant.compare_exchange_strong(vacant, &variant);
  };
  if (HazardSlot& usual = seats_[lastSeat]; takes(usual)) return &usual;
  for (std::size_t index = 0; index < seats_.size(); ++index)
    if (seats_[index].variant.load(std::memory_order_relaxed) == nullptr && takes(seats_[index])) {
      lastSeat = index;
      return &seats_[index];
    }
  return nullptr;
}

ProtectedVariant HazardSlots::protect(Variant& variant) noexcept {
  HazardSlot* seat = take(variant);
  if (!seat) return {};
  // Both this and the engine store and then load in one total order: either it sees the seat
  // taken, or this sees the entry withdrawn.
  ProtectedVariant lease(*this, *seat, variant);
  lease.entry_ = variant.entry.load();
  if (lease && !furnish(*seat, variant)) lease.entry_ = nullptr;
  return lease;
}

bool HazardSlots::furnish(HazardSlot& seat, const Variant& variant) const noexcept {
  if (std::max(variant.scratchBytes, variant.threadScratchBytes) > maxScratchBytes) return false;
  const std::size_t needed =
      aligned(variant.scratchBytes) + threads_ * aligned(variant.threadScratchBytes);
  const std::size_t fence = stress_ ? fenceBytes : 0;
  if (needed + fence > seat.pageBytes) {
    // Packed panels are walked again and again: huge pages save TLB misses, and most first faults.
    const bool huge = needed >= hugePageBytes / 2;
    const std::size_t bytes = roundedUp(needed + fence, huge ? hugePageBytes : fenceBytes);
    void* pages = stress_ ? mapFencedPages(bytes) : huge ? mapHugePages(bytes) : mapPages(bytes);
    if (!pages) return false;
    unmapPages(seat.pages, seat.pageBytes);
    seat.pages = static_cast<std::byte*>(pages);
    seat.pageBytes = bytes;
  }
  seat.scratch = {stress_ ? seat.pages + seat.pageBytes - fence - needed : seat.pages, needed};
  return true;
}

bool HazardSlots::inUse(const Variant& variant) const {
  return std::ranges::any_of(seats_, [&](auto& seat) { return seat.variant.load() == &variant; });
}

} // namespace loopswap::dispatch

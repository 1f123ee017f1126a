// A call takes a hazard slot to run a variant. Like a hazard pointer, the slot tells the engine
// that the code is in use. It also holds the call's scratch memory. A slot belongs to a call rather
// than a thread, so signal handlers and threads that end need no care, and a longjmp out of a
// variant only loses one slot.
#pragma once

#include "runtime/dispatch/region.h"

#include <span>
#include <utility>

namespace loopswap::dispatch {

struct alignas(64) HazardSlot {
  std::atomic<Variant*> variant = nullptr;
  std::byte* pages = nullptr;
  std::size_t pageBytes = 0;
  /// The part of the pages that the variant may use.
  std::span<std::byte> scratch;
  /// The calls of `releaseIdleScratch` that its pages may still outlast; 0 if they are few.
  std::atomic<std::uint32_t> ticksLeft = 0;
};

/// A variant whose code stays while this exists. It is empty if the variant is withdrawn, or there
/// is no slot or no scratch.
class ProtectedVariant {
public:
  ProtectedVariant() = default;
  /// Takes over a slot that holds the variant. With a null `entry`, it only frees the slot later.
  ProtectedVariant(HazardSlot& slot, Variant& variant, protocol::VariantEntry entry)
      : slot_(&slot), variant_(&variant), entry_(entry) {}
  ProtectedVariant(ProtectedVariant&& other) noexcept { *this = std::move(other); }
  ProtectedVariant& operator=(ProtectedVariant&& other) noexcept {
    std::swap(slot_, other.slot_);
    std::swap(variant_, other.variant_);
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~ProtectedVariant() {
    if (slot_) slot_->variant.store(nullptr, std::memory_order_release);
  }

  explicit operator bool() const { return entry_ != nullptr; }
  [[nodiscard]] Variant& variant() const { return *variant_; }
  [[nodiscard]] std::span<std::byte> scratch() const { return slot_->scratch; }
  /// Runs a range of the outer loop's steps, and returns the number of the region's exit.
  std::int32_t run(Word* frame, std::int64_t firstStep, std::int64_t endStep,
                   LoopRunner& loops) const noexcept;

private:
  HazardSlot* slot_ = nullptr;
  Variant* variant_ = nullptr;
  protocol::VariantEntry entry_ = nullptr;
};

enum class ScratchLayout : std::uint8_t {
  Plain,
  Fenced, ///< The scratch ends at an inaccessible page, so that an overrun faults.
};

class HazardSlots {
public:
  /// `threads` is the most that one parallel loop uses.
  explicit HazardSlots(std::uint32_t threads, ScratchLayout layout = ScratchLayout::Plain)
      : threads_(threads), fence_(layout == ScratchLayout::Fenced ? fenceBytes : 0) {}
  ~HazardSlots();

  /// Takes the calling thread's last slot, or else the first that is free. So no more slots hold
  /// scratch than calls have run at once.
  ProtectedVariant protect(Variant& variant) noexcept;
  /// Once this is false for a variant whose entry was nulled before, its code can be freed.
  [[nodiscard]] bool inUse(const Variant& variant) const;
  /// Gives back large scratch of which no call has needed half during the last `idleTicks` calls of
  /// this function. The application may want that memory for a later phase.
  void releaseIdleScratch() noexcept;

  static constexpr std::uint32_t idleTicks = 20;

private:
  HazardSlot* take(Variant& variant) noexcept;
  bool reserveScratch(HazardSlot& slot, const Variant& variant) const noexcept;

  std::uint32_t threads_;
  std::size_t fence_; ///< The inaccessible bytes after each slot's scratch.
  std::array<HazardSlot, 512> slots_;
};

} // namespace loopswap::dispatch

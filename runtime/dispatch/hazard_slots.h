// A thread takes a seat to run a variant. The seat tells the engine that the code is in use, as a
// hazard pointer does, and lends its scratch. A seat belongs to a call rather than a thread, so
// signal handlers and threads that end need no care; a longjmp out of a variant only loses one.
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
};

/// Fills what a variant must write before it reads, in stress mode.
inline constexpr int spoiledByte = 0x5A;

class HazardSlots;

/// The right to run one variant. Empty if it is withdrawn, or there is no seat or no scratch.
class ProtectedVariant {
public:
  ProtectedVariant() = default;
  ProtectedVariant(ProtectedVariant&& other) noexcept { *this = std::move(other); }
  ProtectedVariant& operator=(ProtectedVariant&& other) noexcept {
    std::swap(seats_, other.seats_);
    std::swap(seat_, other.seat_);
    std::swap(variant_, other.variant_);
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~ProtectedVariant() {
    if (seat_) seat_->variant.store(nullptr, std::memory_order_release);
  }

  explicit operator bool() const { return entry_ != nullptr; }
  [[nodiscard]] Variant& variant() const { return *variant_; }
  std::int32_t run(Word* frame, std::int64_t firstStep, std::int64_t endStep,
                   Host& host) const noexcept;

private:
  friend class HazardSlots;
  ProtectedVariant(const HazardSlots& seats, HazardSlot& seat, Variant& variant)
      : seats_(&seats), seat_(&seat), variant_(&variant) {}

  const HazardSlots* seats_ = nullptr;
  HazardSlot* seat_ = nullptr;
  Variant* variant_ = nullptr;
  protocol::VariantEntry entry_ = nullptr;
};

class HazardSlots {
public:
  /// `threads` is the most that one parallel loop uses.
  /// Under `stress`, scratch is spoiled before each run and ends at an inaccessible page, and a
  /// lone thread takes the tasks of a parallel loop last first.
  explicit HazardSlots(std::uint32_t threads, bool stress = false)
      : threads_(threads), stress_(stress) {}
  ~HazardSlots();

  /// Takes the calling thread's last seat, or else the first that is free: so no more seats hold
  /// scratch than calls have run at once.
  ProtectedVariant protect(Variant& variant) noexcept;
  /// Once this is false for a variant whose entry was nulled before, its code can be freed.
  [[nodiscard]] bool inUse(const Variant& variant) const;

private:
  friend class ProtectedVariant;
  HazardSlot* take(Variant& variant) noexcept;
  bool furnish(HazardSlot& seat, const Variant& variant) const noexcept;

  std::uint32_t threads_;
  bool stress_;
  std::array<HazardSlot, 512> seats_;
};

} // namespace loopswap::dispatch

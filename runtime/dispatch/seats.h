// A thread takes a seat to run a variant. The seat tells the engine that the code is in use, as a
// hazard pointer does, and lends its scratch. A seat belongs to a call rather than a thread, so
// signal handlers and threads that end need no care; a longjmp out of a variant only loses one.
#pragma once

#include "runtime/dispatch/region.h"

#include <utility>

namespace loopswap::dispatch {

struct alignas(64) Seat {
  std::atomic<Variant*> variant = nullptr;
  std::byte* scratch = nullptr;
  std::size_t scratchBytes = 0;
};

/// The right to run one variant. Empty if it is withdrawn, or there is no seat or no scratch.
class Lease {
public:
  Lease() = default;
  Lease(Seat& seat, Variant& variant) : seat_(&seat), variant_(&variant) {}
  Lease(Lease&& other) noexcept { *this = std::move(other); }
  Lease& operator=(Lease&& other) noexcept {
    std::swap(seat_, other.seat_);
    std::swap(variant_, other.variant_);
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Lease() {
    if (seat_) seat_->variant.store(nullptr, std::memory_order_release);
  }

  explicit operator bool() const { return entry_ != nullptr; }
  [[nodiscard]] Variant& variant() const { return *variant_; }
  std::int32_t run(Word* frame, std::int64_t firstStep, std::int64_t endStep,
                   Host& host) const noexcept;

private:
  friend class Seats;
  Seat* seat_ = nullptr;
  Variant* variant_ = nullptr;
  protocol::VariantEntry entry_ = nullptr;
};

class Seats {
public:
  /// `threads` is the most that one parallel loop uses.
  explicit Seats(std::uint32_t threads) : threads_(threads) {}
  ~Seats();

  /// Looks for a free seat from the calling thread's usual one.
  Lease lease(Variant& variant, std::uint32_t thread) noexcept;
  /// Once this is false for a variant whose entry was nulled before, its code can be freed.
  [[nodiscard]] bool inUse(const Variant& variant) const;

private:
  bool furnish(Seat& seat, const Variant& variant) const noexcept;

  std::uint32_t threads_;
  std::array<Seat, 512> seats_;
};

} // namespace loopswap::dispatch

// Verify mode: a variant runs on a copy of a call's data, then the original runs on the real data,
// and the two are compared.
#pragma once

#include "runtime/dispatch/hazard_slots.h"
#include "runtime/snapshot/snapshot.h"

namespace loopswap::dispatch {

/// A shadow run lives in pages of its own, since a call may not use the heap.
class ShadowRun {
public:
  /// The original's scalar results never reach the runtime, so the variant's are compared with
  /// those of `reference`. Null if the data cannot be copied.
  static ShadowRun* perform(const Shape& shape, const Word* frame, const ProtectedVariant& variant,
                            const ProtectedVariant& reference, bool fastMath, Host& host) noexcept;
  /// Call once the original has run, or at once if the call was declined. Returns whether all
  /// agreed, and destroys this object.
  bool conclude() noexcept;
  /// Both variants found a side exit, so there is nothing to compare.
  [[nodiscard]] bool wasDeclined() const { return declined_; }
  [[nodiscard]] std::uint32_t variant() const { return variant_; }

private:
  ShadowRun(const Shape& shape, const Word* frame, bool fastMath, Host& host) noexcept;
  bool agreesWithOriginal(const Snapshot::Stretch& stretch) noexcept;

  Snapshot copy_;
  std::uint32_t variant_ = 0;
  bool fastMath_;
  bool hasOtherThreads_;
  bool resultsAgree_ = false;
  bool declined_ = false;
  std::array<std::byte, 1 << 16> real_{}; ///< A piece of what the original left.
};

/// Whether two stretches of memory hold the same values: NaNs may differ in sign, and with
/// `fastMath` floating-point numbers may differ slightly.
bool sameValues(const void* expected, const void* actual, std::size_t bytes,
                bool fastMath) noexcept;

} // namespace loopswap::dispatch

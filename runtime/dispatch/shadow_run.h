// Verify mode: a variant runs on a copy of a call's data, then the original runs on the real data,
// and the two are compared.
#pragma once

#include "runtime/dispatch/hazard_slots.h"
#include "runtime/snapshot/snapshot.h"

namespace loopswap::dispatch {

/// It lives in pages of its own.
class ShadowRun {
public:
  /// The original's scalar results never reach the runtime, so the variant's are compared with
  /// those of `reference`. Null if the data cannot be copied.
  static ShadowRun* perform(const Shape& shape, const Word* frame, const ProtectedVariant& variant,
                            const ProtectedVariant& reference, bool fastMath, Host& host) noexcept;
  /// Call once the original has run. Returns whether all agreed, and frees the rehearsal.
  bool conclude() noexcept;

private:
  ShadowRun(const Shape& shape, const Word* frame, bool fastMath, Host& host) noexcept;
  bool agreesWithOriginal(const Snapshot::Stretch& stretch) noexcept;

  Snapshot copy_;
  bool fastMath_;
  bool hasOtherThreads_;
  bool resultsAgree_ = false;
  std::array<std::byte, 1 << 16> real_{}; ///< A piece of what the original left.
};

/// Whether two stretches of memory hold the same values: NaNs may differ in sign, and with
/// `fastMath` floating-point numbers may differ slightly.
bool sameValues(const void* expected, const void* actual, std::size_t bytes,
                bool fastMath) noexcept;

} // namespace loopswap::dispatch

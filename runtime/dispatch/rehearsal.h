// Verify mode: a variant runs on a copy of a call's data, then the original runs on the real data,
// and the two are compared.
#pragma once

#include "runtime/dispatch/seats.h"

namespace loopswap::dispatch {

/// It lives at the start of its own pages, followed by the copy.
class Rehearsal {
public:
  /// The original's scalar results never reach the runtime, so the variant's are compared with
  /// those of `reference`. Null if there is not enough memory.
  static Rehearsal* perform(const Shape& shape, const Word* frame, const Lease& variant,
                            const Lease& reference, bool fastMath, Host& host) noexcept;
  /// Call once the original has run. Returns whether all agreed, and frees the rehearsal.
  bool conclude() noexcept;

private:
  [[nodiscard]] bool copyData() noexcept;
  void restoreCopy() noexcept;

  const protocol::Guard* guard_ = nullptr;
  std::size_t bytes_ = 0;
  std::uint32_t inputCount_ = 0;
  bool fastMath_ = false;
  bool resultsAgree_ = false;
  Word* realFrame_ = nullptr;
  Word* copyFrame_ = nullptr;
  /// For each input, the lowest-numbered one that must move with it.
  Word* leader_ = nullptr;
  std::byte* data_ = nullptr;
  std::size_t dataBytes_ = 0;
};

/// Whether two stretches of memory hold the same values: NaNs may differ in sign, and with
/// `fastMath` floating-point numbers may differ slightly.
bool sameValues(const void* expected, const void* actual, std::size_t bytes,
                bool fastMath) noexcept;

} // namespace loopswap::dispatch

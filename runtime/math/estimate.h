// What a vector function knows of its results, and the steps that the functions for doubles and for
// floats share.
#pragma once

#include "runtime/math/vectors.h"

#include <bit>

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {

/// The exact result is `scale` * (`value` +- `ownError`). The library's result is the rounding of
/// some number within |`scale`| * `libraryError` of the exact one.
template <class Value> struct Estimate {
  Value value;
  Doubles ownError;
  Doubles libraryError;
  /// Nothing is claimed of the other lanes. In these, the library does not set errno, and scaling
  /// neither overflows nor underflows.
  LaneMask valid;
  /// A power of two, with either sign.
  Doubles scale = broadcast(1);
};

/// Adding this to a number below 2^51 rounds it to an integer, which the sum has in its low bits.
inline constexpr double integerShift = 0x1.8p52;

/// A positive, normal number as `mantissa` * 2^`exponent`.
struct Decomposed {
  Doubles mantissa;
  Doubles exponent;
};

/// The mantissa is at least `least`, and below twice that. `least` lies between 1/2 and 1.
inline Decomposed decompose(Doubles x, double least) {
  const auto leastBits = std::bit_cast<std::uint64_t>(least);
  const Words moved = bitsOf(x) + (std::bit_cast<std::uint64_t>(1.0) - leastBits);
  const Doubles shifted =
      fromBits((moved >> fractionBits) | std::bit_cast<std::uint64_t>(integerShift));
  return {fromBits((moved & fractionMask) + leastBits), shifted - (integerShift + exponentBias)};
}

/// Extends an estimate of |x|^y to negative x, for which y must be an integer.
template <class Value> void applySignOfBase(Estimate<Value>& power, Doubles x, Doubles y) {
  const LaneMask negative = less(x, 0);
  if (negative == 0) return;
  power.valid &= ~negative | (equal(floor(y), y) & less(abs(y), 0x1p51));
  const Words odd = bitsOf(y + integerShift) << 63;
  power.scale = flipSigns(power.scale, odd & bitsOf(x));
}

} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

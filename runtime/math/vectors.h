// One register of doubles, for AVX-512 if the compiler may use it and otherwise for AVX2.
//
// All that depends on the instruction set lies in a namespace named after it. Otherwise the linker
// could take an inline function from the wrong object.
#pragma once

#include <array>
#include <cstdint>

#ifdef __AVX512F__
#include "runtime/math/vectors_avx512.h"
#define LOOPSWAP_INSTRUCTION_SET avx512
#else
#include "runtime/math/vectors_avx2.h"
#define LOOPSWAP_INSTRUCTION_SET avx2
#endif

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {

template <class Real> inline constexpr unsigned lanesOf = registerBytes / sizeof(Real);

inline constexpr unsigned fractionBits = 52;
inline constexpr std::uint64_t fractionMask = (std::uint64_t{1} << fractionBits) - 1;
inline constexpr std::uint64_t signMask = std::uint64_t{1} << 63;
inline constexpr int exponentBias = 1023;

inline Words bitsOf(Doubles values) { return reinterpret_cast<Words>(values); }
inline Doubles fromBits(Words bits) { return reinterpret_cast<Doubles>(bits); }

inline Doubles fma(Doubles a, double b, Doubles c) { return fma(a, broadcast(b), c); }
inline Doubles fma(Doubles a, Doubles b, double c) { return fma(a, b, broadcast(c)); }
inline Doubles fma(Doubles a, double b, double c) { return fma(a, broadcast(b), broadcast(c)); }
inline Doubles min(Doubles a, double b) { return min(a, broadcast(b)); }
inline LaneMask less(Doubles a, double b) { return less(a, broadcast(b)); }
inline LaneMask less(double a, Doubles b) { return less(broadcast(a), b); }
inline Doubles abs(Doubles a) { return fromBits(bitsOf(a) & ~signMask); }
/// Negates the lanes in which the top bit of `signs` is set.
inline Doubles flipSigns(Doubles a, Words signs) {
  return fromBits(bitsOf(a) ^ (signs & signMask));
}

inline Doubles load(const double* values) {
  Doubles loaded;
  __builtin_memcpy(&loaded, values, registerBytes);
  return loaded;
}
template <class Vector> void store(void* place, Vector values) {
  __builtin_memcpy(place, &values, registerBytes);
}

/// Horner's rule over every `Step`-th coefficient, from `First` on.
template <std::size_t First, std::size_t Step, std::size_t Count>
[[gnu::always_inline]] inline Doubles horner(Doubles x,
                                             const std::array<double, Count>& coefficients) {
  if constexpr (First + Step >= Count)
    return broadcast(coefficients[First]);
  else
    return fma(horner<First + Step, Step>(x, coefficients), x, coefficients[First]);
}

/// The even and the odd terms are summed side by side, which halves the latency.
template <std::size_t Count>
[[gnu::always_inline]] inline Doubles polynomial(Doubles x,
                                                 const std::array<double, Count>& coefficients) {
  const Doubles square = x * x;
  return fma(horner<1, 2>(square, coefficients), x, horner<0, 2>(square, coefficients));
}

/// Exact if `large` is zero, or has no lower exponent than `small`.
inline Sum<Doubles> exactSum(Doubles large, Doubles small) {
  const Doubles high = large + small;
  return {high, (large - high) + small};
}

/// a * b + c. Only the low part is rounded, provided that `c` is zero or within a factor of two of
/// the result.
inline Sum<Doubles> preciseFma(Doubles a, Doubles b, Doubles c) {
  const Doubles high = fma(a, b, c);
  return {high, fma(a, b, c - high)};
}

} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

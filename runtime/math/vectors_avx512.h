// The operations of vectors.h that are written for AVX-512.
#pragma once

#include "runtime/math/vector_types.h"

#include <immintrin.h>

namespace loopswap::math {
inline namespace avx512 {

inline constexpr unsigned registerBytes = 64;
using Doubles = double __attribute__((vector_size(registerBytes)));
using Floats = float __attribute__((vector_size(registerBytes)));
using Words = std::uint64_t __attribute__((vector_size(registerBytes)));

inline Doubles broadcast(double value) { return _mm512_set1_pd(value); }
inline Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
inline Doubles min(Doubles a, Doubles b) { return _mm512_min_pd(a, b); }
inline Doubles floor(Doubles a) { return _mm512_floor_pd(a); }
/// Its relative error is at most 2^-14.
inline Doubles roughReciprocal(Doubles a) { return _mm512_rcp14_pd(a); }

inline LaneMask equal(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
inline LaneMask equal(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
inline LaneMask less(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }

inline Doubles loadWidened(const float* values) { return _mm512_cvtps_pd(_mm256_loadu_ps(values)); }
inline Floats narrowed(Doubles first, Doubles second) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(first)), _mm512_cvtpd_ps(second),
                            1);
}

/// Each column fills two registers, from which one permutation picks.
class Table {
public:
  constexpr void set(unsigned index, Sum<double> entry) {
    high_[index] = entry.high;
    low_[index] = entry.low;
  }
  /// Only the low four bits of an index count.
  Sum<Doubles> operator[](Words indices) const {
    const auto pick = [&](const double* column) -> Doubles {
      return _mm512_permutex2var_pd(_mm512_load_pd(column), reinterpret_cast<__m512i>(indices),
                                    _mm512_load_pd(column + tableSize / 2));
    };
    return {pick(high_), pick(low_)};
  }

private:
  alignas(registerBytes) double high_[tableSize]{};
  alignas(registerBytes) double low_[tableSize]{};
};

} // namespace avx512
} // namespace loopswap::math

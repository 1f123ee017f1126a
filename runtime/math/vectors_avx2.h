// The operations of vectors.h that are written for AVX2 and FMA.
#pragma once

#include "runtime/math/vector_types.h"

#include <immintrin.h>

namespace loopswap::math {
inline namespace avx2 {

inline constexpr unsigned registerBytes = 32;
using Doubles = double __attribute__((vector_size(registerBytes)));
using Floats = float __attribute__((vector_size(registerBytes)));
using Words = std::uint64_t __attribute__((vector_size(registerBytes)));

inline Doubles broadcast(double value) { return _mm256_set1_pd(value); }
inline Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
inline Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
inline Doubles floor(Doubles a) { return _mm256_floor_pd(a); }
inline Doubles roughReciprocal(Doubles a) { return 1 / a; }

inline LaneMask equal(Doubles a, Doubles b) {
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)));
}
inline LaneMask equal(Floats a, Floats b) {
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ)));
}
inline LaneMask less(Doubles a, Doubles b) {
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)));
}

inline Doubles loadWidened(const float* values) { return _mm256_cvtps_pd(_mm_loadu_ps(values)); }
inline Floats narrowed(Doubles first, Doubles second) {
  return _mm256_set_m128(_mm256_cvtpd_ps(second), _mm256_cvtpd_ps(first));
}

/// Each lane loads its own entry, since gathers are slower than that on many processors.
class Table {
public:
  constexpr void set(unsigned index, Sum<double> entry) { entries_[index] = entry; }
  /// Only the low four bits of an index count.
  Sum<Doubles> operator[](Words indices) const {
    indices &= tableSize - 1;
    const auto entry = [&](int lane) { return _mm_load_pd(&entries_[indices[lane]].high); };
    const __m256d even = _mm256_set_m128d(entry(2), entry(0));
    const __m256d odd = _mm256_set_m128d(entry(3), entry(1));
    return {_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
  }

private:
  alignas(registerBytes) Sum<double> entries_[tableSize]{};
};

} // namespace avx2
} // namespace loopswap::math

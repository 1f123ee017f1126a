// The commonest kind of cache, in a third of the instructions where the processor has AVX2.
#pragma once

#include "passes/cache/simulator/lru_cache.h"

#ifdef __x86_64__
#include <immintrin.h>

namespace loopswap::model {

/// Another view of the same tags as an `LruSets`, for which `suits` must hold.
class EightWays {
public:
  static bool suits(const LruSets& sets) {
    return sets.ways() == 8 && std::has_single_bit(sets.count()) && __builtin_cpu_supports("avx2");
  }

  explicit EightWays(const LruSets& sets)
      : shift_(std::countr_zero(sets.lineBytes())), lastSet_(sets.count() - 1), tags_(sets.tags()) {
  }

  [[nodiscard]] std::uint64_t lineBytes() const { return std::uint64_t{1} << shift_; }

  // NOLINTBEGIN(portability-simd-intrinsics,*-use-nodiscard)
  [[gnu::target("avx2")]] LookupResult touch(std::uint64_t address) const {
    const std::uint64_t line = address >> shift_;
    Quad* quads = &tags_[2 * (line & lastSet_)];
    const std::int32_t tag = LruSets::tagOf(line);
    if (quads[0][0] == tag) return LookupResult::Hit;
    auto* set = reinterpret_cast<__m256i*>(quads);
    const __m256i old = _mm256_loadu_si256(set);
    const __m256i wanted = _mm256_set1_epi32(tag);
    const auto found = static_cast<unsigned>(
        _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(old, wanted))));
    const __m256i moved = _mm256_blend_epi32(
        _mm256_permutevar8x32_epi32(old, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6)), wanted, 1);
    if (found == 0) {
      const bool full = quads[1][3] != 0;
      _mm256_storeu_si256(set, moved);
      return full ? LookupResult::Miss : LookupResult::ColdMiss;
    }
    const __m256i stays = _mm256_cmpgt_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                             _mm256_set1_epi32(std::countr_zero(found)));
    _mm256_storeu_si256(set, _mm256_blendv_epi8(moved, old, stays));
    return LookupResult::Hit;
  }
  // NOLINTEND(portability-simd-intrinsics,*-use-nodiscard)

private:
  int shift_;
  std::uint64_t lastSet_;
  Quad* tags_;
};

} // namespace loopswap::model
#endif

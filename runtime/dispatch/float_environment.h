#pragma once

#include <cfenv>
#include <cstdint>

namespace loopswap::dispatch {

/// Variants fold constants to nearest, and compute in lanes whose results they discard. So they
/// may run only with the default rounding and with no exception trapping.
inline bool floatEnvironmentIsDefault() noexcept {
#ifdef __x86_64__
  constexpr std::uint32_t sseRoundingAndMasks = 0x7f80;
  constexpr std::uint32_t sseDefault = 0x1f80;
  constexpr std::uint32_t x87RoundingPrecisionAndMasks = 0x0f3f;
  constexpr std::uint32_t x87Default = 0x033f;
  std::uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  return (__builtin_ia32_stmxcsr() & sseRoundingAndMasks) == sseDefault &&
         (x87 & x87RoundingPrecisionAndMasks) == x87Default;
#else
  return std::fegetround() == FE_TONEAREST && fegetexcept() == 0;
#endif
}

} // namespace loopswap::dispatch

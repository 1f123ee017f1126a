// How a variant calls the runtime's exact vector math, which docs/vector-math.md describes.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace loopswap::protocol {

/// The functions of libm that have routines.
inline constexpr auto vectorMathFunctions = std::to_array<std::string_view>(
    {"exp", "log", "pow", "sin", "cos", "expf", "logf", "powf", "sinf", "cosf"});

/// One call has at most as many lanes as its mask has bits.
inline constexpr unsigned mostVectorMathLanes = 64;

/// A function of libm, whatever its real type.
using ScalarFunction = void (*)();

/// Has the effect of `results[lane] = scalar(x[lane])`, or of `scalar(x[lane], y[lane])`, for each
/// lane whose bit is set in `active`. Any other element of `results` may be overwritten. Each array
/// fills whole vector registers, at least as far as the last active lane. `results` overlaps no
/// other.
using VectorMathRoutine = void (*)(void* results, const void* x, const void* y,
                                   std::uint64_t active, ScalarFunction scalar);

/// The routines for registers of 32 bytes need AVX2 and FMA. Those for 64 bytes need AVX-512.
inline std::string vectorMathSymbol(std::string_view function, std::int64_t registerBytes) {
  return "loopswap_" + std::string(function) + (registerBytes == 64 ? "_avx512" : "_avx2");
}

} // namespace loopswap::protocol

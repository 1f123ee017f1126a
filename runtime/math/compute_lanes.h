// Rounds a function's estimates where that surely gives the library's result, and calls the library
// for the other lanes.
#pragma once

#include "protocol/vector_math.h"
#include "runtime/math/estimate.h"

#include <concepts>

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {

template <class Function>
concept Binary = requires(Doubles x) { Function::estimate(x, x); };

/// The arrays of a `protocol::VectorMathRoutine`.
template <class Real> struct Call {
  Real* results;
  const Real* x;
  const Real* y;
};

/// For one register of doubles, or half a register of floats.
template <class Function, class Real>
[[gnu::always_inline]] inline auto estimateAt(const Call<Real>& call, std::uint64_t first) {
  const auto operand = [&](const Real* values) {
    if constexpr (std::same_as<Real, float>)
      return loadWidened(values + first);
    else
      return load(values + first);
  };
  if constexpr (Binary<Function>)
    return Function::estimate(operand(call.x), operand(call.y));
  else
    return Function::estimate(operand(call.x));
}

// Rounding never reverses the order of two numbers. So if both ends of an interval round to one
// value, everything between them does.

template <class Function>
[[gnu::always_inline]] inline LaneMask computeRegister(const Call<double>& call,
                                                       std::uint64_t first) {
  const Estimate<Sum<Doubles>> estimate = estimateAt<Function>(call, first);
  const Doubles margin = estimate.ownError + estimate.libraryError;
  const Doubles upper = estimate.value.high + (estimate.value.low + margin);
  const Doubles lower = estimate.value.high + (estimate.value.low - margin);
  store(call.results + first, upper * estimate.scale);
  return estimate.valid & equal(upper, lower);
}

template <class Function>
[[gnu::always_inline]] inline LaneMask computeRegister(const Call<float>& call,
                                                       std::uint64_t first) {
  const Estimate<Doubles> a = estimateAt<Function>(call, first);
  const Estimate<Doubles> b = estimateAt<Function>(call, first + lanesOf<double>);
  const Doubles aMargin = a.ownError + a.libraryError;
  const Doubles bMargin = b.ownError + b.libraryError;
  const Floats upper = narrowed((a.value + aMargin) * a.scale, (b.value + bMargin) * b.scale);
  const Floats lower = narrowed((a.value - aMargin) * a.scale, (b.value - bMargin) * b.scale);
  store(call.results + first, upper);
  return (a.valid | b.valid << lanesOf<double>)&equal(upper, lower);
}

/// Fills each register up to the last active lane, and returns the lanes in which the result surely
/// is the library's.
template <class Function, class Real>
[[gnu::always_inline]] inline LaneMask computeLanes(const Call<Real>& call, LaneMask active) {
  LaneMask certain = 0;
  for (std::uint64_t first = 0; active != 0; first += lanesOf<Real>, active >>= lanesOf<Real>)
    certain |= computeRegister<Function>(call, first) << first;
  return certain;
}

template <class Function, class Real>
[[gnu::always_inline]] inline void callLibrary(const Call<Real>& call, LaneMask lanes,
                                               protocol::ScalarFunction scalar) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = __builtin_ctzll(lanes);
    if constexpr (Binary<Function>)
      call.results[lane] =
          reinterpret_cast<Real (*)(Real, Real)>(scalar)(call.x[lane], call.y[lane]);
    else
      call.results[lane] = reinterpret_cast<Real (*)(Real)>(scalar)(call.x[lane]);
  }
}

} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

// The check that a function passes before it first stands in for a library.
#pragma once

#include "runtime/math/compute_lanes.h"

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {

/// Whether `scalar` gives the same results for 2,048 operands. That cannot prove an error bound. It
/// catches a library that was patched, or a build of these routines that computes otherwise than
/// they are written. No operand sets errno.
template <class Function> bool agreesWithLibrary(protocol::ScalarFunction scalar) {
  using Real = typename Function::Real;
  constexpr unsigned lanes = lanesOf<Real>;
  // Multiples of the golden ratio spread evenly over the interval, which is from 0 to 8.
  std::uint64_t position = 0;
  const auto next = [&] {
    position += 0x9e3779b97f4a7c15;
    return static_cast<Real>(static_cast<double>(position >> 11) * 0x1p-50);
  };
  for (unsigned checked = 0; checked < 2048; checked += lanes) {
    Real x[lanes];
    Real y[lanes];
    for (unsigned lane = 0; lane < lanes; ++lane) {
      x[lane] = next();
      y[lane] = next() - 4;
    }
    Real own[lanes];
    Real expected[lanes];
    const LaneMask certain = computeLanes<Function>(Call<Real>{own, x, y}, (1U << lanes) - 1);
    callLibrary<Function>(Call<Real>{expected, x, y}, certain, scalar);
    for (unsigned lane = 0; lane < lanes; ++lane)
      if ((certain >> lane & 1) != 0 && own[lane] != expected[lane]) return false;
  }
  return true;
}

} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

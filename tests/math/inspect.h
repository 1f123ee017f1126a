// Looks inside the vector functions, as they are compiled for AVX2. `function` is a name in libm.
#pragma once

#include "protocol/vector_math.h"

namespace loopswap::test {

/// The largest error that was seen, as a share of its bound.
struct ErrorShares {
  double own = 0;
  /// A wrongly rounded result shows that the library erred at least as far as the rounding
  /// boundary.
  double library = 0;
  /// The share of the operands whose result was computed in lanes.
  double inLanes = 0;
};

/// Compares with the library's functions of 113 bits, on `count` operands from an OperandSource.
ErrorShares measureErrors(std::string_view function, std::uint64_t count);

bool passesCheck(std::string_view function, protocol::ScalarFunction scalar);

} // namespace loopswap::test

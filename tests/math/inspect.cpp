#include "tests/math/inspect.h"

#include "runtime/math/check_library.h"
#include "runtime/math/double_functions.h"
#include "runtime/math/entry_points.h"
#include "runtime/math/float_functions.h"
#include "tests/math/compare.h"

#include <cstdlib>

namespace loopswap::test {
namespace {

using namespace math;
using constants::Quad;

Quad valueIn(Doubles value, unsigned lane) { return value[lane]; }
Quad valueIn(const Sum<Doubles>& value, unsigned lane) {
  return Quad{value.high[lane]} + value.low[lane];
}

void noteShare(double& largest, Quad error, double bound) {
  if (error != 0) largest = std::max(largest, std::abs(static_cast<double>(error / bound)));
}

template <class Function> ErrorShares measure(std::string_view function, std::uint64_t count) {
  using Real = typename Function::Real;
  const auto library = reinterpret_cast<Real (*)(Real, Real)>(libraryFunction(function));
  const auto precise = reinterpret_cast<Quad (*)(Quad, Quad)>(
      libraryFunction(std::string(function.substr(0, 3)) + "f128"));
  OperandSource<Real> source(function, 2);
  ErrorShares shares;
  for (std::uint64_t done = 0; done < count; done += lanes) {
    const auto& [x, y] = source.next();
    std::array<Real, lanes> results;
    const Call<Real> call{results.data(), x.data(), y.data()};
    shares.inLanes += std::popcount(computeLanes<Function>(call, ~LaneMask{0}));
    for (unsigned index = 0; index < lanes; ++index) {
      const unsigned lane = index % lanesOf<double>;
      const auto estimate = estimateAt<Function>(call, index - lane);
      if ((estimate.valid >> lane & 1) == 0) continue;
      const Quad exact = precise(x[index], y[index]);
      const Quad scale = estimate.scale[lane];
      noteShare(shares.own, exact / scale - valueIn(estimate.value, lane), estimate.ownError[lane]);
      const Real returned = library(x[index], y[index]);
      if (const auto nearest = static_cast<Real>(exact); returned != nearest)
        noteShare(shares.library, ((Quad{returned} + nearest) / 2 - exact) / scale,
                  estimate.libraryError[lane]);
    }
  }
  shares.inLanes /= static_cast<double>(count);
  return shares;
}

} // namespace

ErrorShares measureErrors(std::string_view function, std::uint64_t count) {
#define LOOPSWAP_MEASURE(name, Function)                                                           \
  if (function == #name) return measure<Function>(function, count);
  LOOPSWAP_FOR_EACH_MATH_FUNCTION(LOOPSWAP_MEASURE)
  std::abort();
}

bool passesCheck(std::string_view function, protocol::ScalarFunction scalar) {
#define LOOPSWAP_CHECK(name, Function)                                                             \
  if (function == #name) return agreesWithLibrary<Function>(scalar);
  LOOPSWAP_FOR_EACH_MATH_FUNCTION(LOOPSWAP_CHECK)
  std::abort();
}

} // namespace loopswap::test

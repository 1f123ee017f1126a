// Seeded operands for the math functions: ordinary ones, hard ones and special ones.
#pragma once

#include "protocol/vector_math.h"

#include <utility>

namespace loopswap::test {

inline constexpr unsigned lanes = protocol::mostVectorMathLanes;

template <class Real> struct Operands {
  std::array<Real, lanes> x{};
  std::array<Real, lanes> y{};
};

template <class Real> class OperandSource {
public:
  /// `function` is a name in libm.
  OperandSource(std::string_view function, std::uint64_t seed);
  /// All lanes of one batch are of one kind, which is drawn at random.
  const Operands<Real>& next();

private:
  std::uint64_t bits();
  double between(double low, double high);
  double integerUpTo(std::uint32_t most);
  /// Evenly spread over the binary exponents.
  double magnitude(int lowExponent, int highExponent);
  double withAnySign(double value);
  /// Moves it by a number of units in the last place that is as likely to be small as large.
  Real near(double value);
  Real special();

  Real forExp(unsigned kind);
  Real forLog(unsigned kind);
  Real forSine(unsigned kind);
  std::pair<Real, Real> forPow(unsigned kind);

  std::string_view function_;
  std::uint64_t state_;
  Operands<Real> operands_;
};

} // namespace loopswap::test

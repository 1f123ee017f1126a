// The tables and coefficients of the vector functions. The compiler works them out from power
// series, with 113 bits.
#pragma once

#include "runtime/math/vectors.h"

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {
namespace constants {

using Quad = __float128;

/// Enough for every series below to converge in all 113 bits.
inline constexpr int seriesTerms = 40;

/// The sum of x * ratio^n / (2n + 1). It is atanh(x) if the ratio is x^2, and atan(x) for -x^2.
consteval Quad oddSeries(Quad x, Quad ratio) {
  Quad sum = 0;
  for (int n = seriesTerms; n >= 0; --n) sum = sum * ratio + Quad{1} / (2 * n + 1);
  return x * sum;
}

consteval Quad logOf(Quad x) {
  const Quad s = (x - 1) / (x + 1);
  return 2 * oddSeries(s, s * s);
}

consteval Quad expOf(Quad x) {
  Quad sum = 1;
  for (int n = seriesTerms; n > 0; --n) sum = 1 + sum * x / n;
  return sum;
}

consteval Quad sinOf(Quad x) {
  Quad sum = 1;
  for (int n = seriesTerms; n > 0; n -= 2) sum = 1 - sum * x * x / (n * (n + 1));
  return x * sum;
}

consteval Quad atanOfReciprocal(int n) { return oddSeries(Quad{1} / n, Quad{-1} / (n * n)); }

inline constexpr Quad ln2 = logOf(2);
/// By Machin's formula.
inline constexpr Quad pi = 16 * atanOfReciprocal(5) - 4 * atanOfReciprocal(239);

consteval double rounded(Quad value) { return static_cast<double>(value); }
consteval Sum<double> split(Quad value) {
  return {rounded(value), rounded(value - rounded(value))};
}

/// The high part is a multiple of 2^-42, so sums of such parts are exact up to 2^11.
consteval Sum<double> splitCoarsely(Quad value) {
  constexpr double shift = 0x1.8p10;
  const double high = (rounded(value) + shift) - shift;
  return {high, rounded(value - high)};
}

/// Entry j is 2^(j/16), as `high` * (1 + `low`).
inline constexpr Table powersOfTwo = []() consteval {
  Table table;
  for (unsigned j = 0; j < tableSize; ++j) {
    const Quad power = expOf(ln2 * j / tableSize);
    table.set(j, {rounded(power), rounded(power / rounded(power) - 1)});
  }
  return table;
}();

/// Entry j mod 16 is log(32/j), for j from 17 to 32.
inline constexpr Table logarithms = []() consteval {
  Table table;
  for (unsigned j = tableSize + 1; j <= 2 * tableSize; ++j)
    table.set(j % tableSize, splitCoarsely(logOf(Quad{2 * tableSize} / j)));
  return table;
}();

/// Entry j is sin(j * pi/16).
inline constexpr Table sines = []() consteval {
  Table table;
  for (unsigned j = 0; j < tableSize; ++j) table.set(j, split(sinOf(pi * j / tableSize)));
  return table;
}();

/// Entry j is cos(j * pi/16). Taking it as a sine makes entry 8 exactly zero.
inline constexpr Table cosines = []() consteval {
  Table table;
  for (unsigned j = 0; j < tableSize; ++j)
    table.set(j, split(sinOf(pi * (Quad{0.5} - Quad{1} * j / tableSize))));
  return table;
}();

enum class Divisor : std::uint8_t { Power, Factorial };

/// Taylor coefficients for the powers `first`, `first + step`, and so on. Each is divided by its
/// power or by the factorial of that. The numerator is multiplied by `sign` from one to the next.
template <std::size_t Count>
consteval std::array<double, Count> series(Divisor divisor, int first, int step, Quad numerator,
                                           int sign) {
  std::array<double, Count> coefficients{};
  int power = first;
  for (double& coefficient : coefficients) {
    Quad factorial = 1;
    for (int n = 2; n <= power; ++n) factorial *= n;
    coefficient = rounded(numerator / (divisor == Divisor::Power ? power : factorial));
    numerator *= sign;
    power += step;
  }
  return coefficients;
}

/// The series of exp(x), from x^First to x^Last.
template <int First, int Last>
inline constexpr auto expTerms = series<Last - First + 1>(Divisor::Factorial, First, 1, 1, 1);
/// That of log(1 + x), from x^3.
template <int Last> inline constexpr auto logTerms = series<Last - 2>(Divisor::Power, 3, 1, 1, -1);
/// That of 2 atanh(x), in odd powers from x.
template <int Last>
inline constexpr auto atanhTerms = series<(Last + 1) / 2>(Divisor::Power, 1, 2, 2, 1);
/// That of sin(x), in odd powers from x^3.
template <int Last>
inline constexpr auto sinTerms = series<(Last - 1) / 2>(Divisor::Factorial, 3, 2, -1, -1);
/// That of cos(x), in even powers from x^4.
template <int Last>
inline constexpr auto cosTerms = series<Last / 2 - 1>(Divisor::Factorial, 4, 2, 1, -1);

} // namespace constants
} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

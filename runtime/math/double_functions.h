// Estimates of exp, log, pow, sin and cos for doubles, to about 61 bits. Each `ownError` includes
// the rounding of the low part when the error bounds are added to it. docs/vector-math.md names the
// source of each `libraryError`.
#pragma once

#include "runtime/math/constants.h"
#include "runtime/math/estimate.h"

#include <limits>

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {

using DoubleEstimate = Estimate<Sum<Doubles>>;

/// The unit in the last place of the doubles from 1 to 2.
inline constexpr double ulpOfOne = 0x1p-52;

inline LaneMask isPositiveAndNormal(Doubles x) {
  return less(std::numeric_limits<double>::min(), x) &
         less(x, std::numeric_limits<double>::infinity());
}

/// exp(x.high + x.low), for |x.low| below 2^-40.
///
/// With x = k ln(2)/16 + t, it is 2^(k/16) * (1 + t + t^2/2 + ...), where |t| < 0.0217. The terms
/// from t^2 on are below 2^-12, and five roundings and the truncation put 5.1 * 2^-65 of error into
/// them. The table's entry nearly doubles that, and the low part is rounded twice, by 2^-65 each
/// time. The total is below 0.0015 units in the last place of 1. The value is below 2.
[[gnu::always_inline]] inline DoubleEstimate estimateExp(Sum<Doubles> x) {
  constexpr Sum<double> step = constants::split(constants::ln2 / tableSize);
  constexpr double shift = integerShift + exponentBias * tableSize;
  const Doubles shifted = fma(x.high, constants::rounded(tableSize / constants::ln2), shift);
  const Doubles k = shifted - shift;
  const Sum<Doubles> power = constants::powersOfTwo[bitsOf(shifted)];
  // This is exact: unless k is 0, it is a multiple of 2^-58 below 2^-5.
  const Doubles coarse = fma(k, -step.high, x.high);
  const Doubles fine = fma(k, -step.low, x.low) + power.low;
  const Doubles t = coarse + fine;
  const Doubles rest = fma(t * t, polynomial(t, constants::expTerms<2, 8>), fine);
  const Sum<Doubles> linear = preciseFma(power.high, coarse, power.high);
  return {.value = {linear.high, fma(power.high, rest, linear.low)},
          .ownError = broadcast(0.002 * ulpOfOne),
          .libraryError = broadcast(0.011 * ulpOfOne),
          .valid = less(abs(x.high), 700),
          .scale = fromBits(bitsOf(shifted) / tableSize << fractionBits)};
}

inline constexpr double preciseLogError = 0x1p-66;

/// log(x) for a positive, normal x, within `preciseLogError` and within 2^-61 of its own size.
///
/// With x = 2^k m, and c the multiple of 1/32 nearest to 1/m, it is k ln(2) - log(c) + log(1 + r),
/// where r = mc - 1 and |r| <= 1/32. The terms from r^3 on are below 2^-16.5. Their roundings add
/// up to 2^-67.4, the truncation is 2^-68.6, and the low part is rounded twice, by 2^-70 each time.
/// For a result below 2^-6, k is 0 and c is 1, so all errors shrink with r^3.
[[gnu::always_inline]] inline Sum<Doubles> preciseLog(Doubles x) {
  constexpr Sum<double> ln2 = constants::splitCoarsely(constants::ln2);
  constexpr double shift = integerShift / (2 * tableSize);
  const auto [m, k] = decompose(x, 31.0 / 32);
  const Doubles shifted = min(roughReciprocal(m), 1) + shift;
  const Sum<Doubles> entry = constants::logarithms[bitsOf(shifted)];
  // This is exact: it is a multiple of 2^-57 of at most 2^-5.
  const Doubles r = fma(m, shifted - shift, -1);
  const Sum<Doubles> quadratic = preciseFma(-0.5 * r, r, r);
  const Sum<Doubles> sum = exactSum(fma(k, ln2.high, entry.high), quadratic.high);
  const Doubles small = (fma(k, ln2.low, entry.low) + quadratic.low) + sum.low;
  return {sum.high, fma(r * r * r, polynomial(r, constants::logTerms<12>), small)};
}

/// sin(x + quarterTurns * pi/2), for x from 0 up.
///
/// With that angle as k pi/16 + r, and s and c the sine and cosine of k pi/16, it is
/// s + r (c - sr/2) + c (sin(r) - r) + s (cos(r) - 1 + r^2/2), where |r| < 0.0982. The last two
/// terms are below 2^-12.6. Their roundings, and the products of low parts that are left out, stay
/// under 2^-61 and under 2^-58 of the result. The reduction errs by less than 2^-104 x.
[[gnu::always_inline]] inline DoubleEstimate estimateSine(Doubles x, int quarterTurns) {
  constexpr Sum<double> step = constants::split(constants::pi / tableSize);
  const double shift = integerShift + quarterTurns * (tableSize / 2.0);
  const Doubles shifted = fma(x, constants::rounded(tableSize / constants::pi), shift);
  const Doubles k = shifted - shift;
  const Sum<Doubles> s = constants::sines[bitsOf(shifted)];
  const Sum<Doubles> c = constants::cosines[bitsOf(shifted)];
  // The inner product and sum are exact: unless k is 0, they give a multiple of 2^-56 below 2^-3.
  const auto [r, rLow] = preciseFma(k, broadcast(-step.low), fma(k, -step.high, x));
  const Doubles square = r * r;
  const Sum<Doubles> slope = preciseFma(-0.5 * s.high, r, c.high);
  const Sum<Doubles> quadratic = preciseFma(slope.high, r, s.high);
  const Doubles lowParts =
      fma(r, c.low + slope.low, fma(rLow, fma(-s.high, r, c.high), s.low + quadratic.low));
  const Doubles higherTerms = fma(c.high, polynomial(square, constants::sinTerms<11>),
                                  s.high * r * polynomial(square, constants::cosTerms<10>));
  const Sum<Doubles> value{quadratic.high, fma(square * r, higherTerms, lowParts)};
  const Doubles size = abs(value.high + value.low);
  const Doubles binade = fromBits(bitsOf(size) & ~fractionMask);
  // Next to a zero, the error of the library's own reduction matters too. Bit 4 of k counts half
  // turns.
  return {.value = value,
          .ownError = fma(x, 0x1p-102, min(size * 0x1p-58, 0x1p-61)),
          .libraryError = fma(x, 0x1p-102, binade * (0.05 * ulpOfOne)),
          .valid = less(x, 0x1p26),
          .scale = flipSigns(broadcast(1), bitsOf(shifted) / tableSize << 63)};
}

struct Exp {
  using Real = double;
  [[gnu::always_inline]] static DoubleEstimate estimate(Doubles x) {
    return estimateExp({x, broadcast(-0.0)});
  }
};

struct Log {
  using Real = double;
  [[gnu::always_inline]] static DoubleEstimate estimate(Doubles x) {
    const Sum<Doubles> value = preciseLog(x);
    // The library's error, like ours, does not grow with a result beyond 1/16.
    const Doubles size = min(abs(value.high), 0x1p-4);
    return {.value = value,
            .ownError = size * (0.004 * ulpOfOne),
            .libraryError = size * (0.020 * ulpOfOne),
            .valid = isPositiveAndNormal(x)};
  }
};

struct Pow {
  using Real = double;
  [[gnu::always_inline]] static DoubleEstimate estimate(Doubles x, Doubles y) {
    const Sum<Doubles> parts = preciseLog(abs(x));
    const Sum<Doubles> log = exactSum(parts.high, parts.low);
    const Doubles product = y * log.high;
    DoubleEstimate power = estimateExp({product, fma(y, log.low, fma(y, log.high, -product))});
    // An error in the exponent is a relative one in the value, which is below 2.
    power.ownError = fma(abs(y), 2 * preciseLogError, power.ownError);
    power.libraryError = fma(abs(product), 2 * 0x1.8p-68, power.libraryError);
    power.valid &= isPositiveAndNormal(abs(x));
    applySignOfBase(power, x, y);
    return power;
  }
};

struct Sin {
  using Real = double;
  [[gnu::always_inline]] static DoubleEstimate estimate(Doubles x) {
    DoubleEstimate sine = estimateSine(abs(x), 0);
    sine.scale = flipSigns(sine.scale, bitsOf(x));
    return sine;
  }
};

struct Cos {
  using Real = double;
  [[gnu::always_inline]] static DoubleEstimate estimate(Doubles x) {
    return estimateSine(abs(x), 1);
  }
};

} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

// Estimates of expf, logf, powf, sinf and cosf. They compute in doubles, whose roundings are far
// smaller than the truncation of each series. docs/vector-math.md names the source of each
// `libraryError`.
#pragma once

#include "runtime/math/constants.h"
#include "runtime/math/estimate.h"

#include <limits>
#include <numbers>

namespace loopswap::math {
inline namespace LOOPSWAP_INSTRUCTION_SET {

using FloatEstimate = Estimate<Doubles>;

inline LaneMask isPositiveAndNormalFloat(Doubles x) {
  return less(std::numeric_limits<float>::min(), x) &
         less(x, std::numeric_limits<double>::infinity());
}

/// With x = k ln(2) + r, exp(x) is 2^k exp(r), where |r| < 0.347. The series errs by 2^-36.5 of it.
[[gnu::always_inline]] inline FloatEstimate estimateFloatExp(Doubles x) {
  constexpr double shift = integerShift + exponentBias;
  const Doubles shifted = fma(x, constants::rounded(1 / constants::ln2), shift);
  const Doubles r = fma(shifted - shift, -constants::rounded(constants::ln2), x);
  const Doubles value = polynomial(r, constants::expTerms<0, 9>);
  return {.value = value,
          .ownError = value * 0x1p-36,
          .libraryError = value * (1.7 * 0x1p-34),
          .valid = less(abs(x), 87),
          .scale = fromBits(bitsOf(shifted) << fractionBits)};
}

inline constexpr double floatLogError = 0x1p-39;

/// With x = 2^k m, log(x) is k ln(2) + 2 atanh(s), where s = (m - 1)/(m + 1) and |s| < 0.172. The
/// series errs by less than `floatLogError` of the result.
[[gnu::always_inline]] inline Doubles floatLog(Doubles x) {
  const auto [m, k] = decompose(x, std::numbers::sqrt2 / 2);
  const Doubles s = (m - 1) / (m + 1);
  return fma(s, polynomial(s * s, constants::atanhTerms<13>),
             k * constants::rounded(constants::ln2));
}

/// sin(x + quarterTurns * pi/2), for x from 0 up. With that angle as k pi + r, it is +-sin(r),
/// where |r| <= pi/2. The series errs by 2^-37.2 of it.
[[gnu::always_inline]] inline FloatEstimate estimateFloatSine(Doubles x, int quarterTurns) {
  constexpr Sum<double> pi = constants::split(constants::pi);
  const double offset = 0.5 * quarterTurns;
  const Doubles shifted = fma(x, constants::rounded(1 / constants::pi), offset) + integerShift;
  const Doubles halfTurns = (shifted - integerShift) - offset;
  const Doubles r = fma(halfTurns, -pi.low, fma(halfTurns, -pi.high, x));
  const Doubles square = r * r;
  const Doubles value = fma(square * r, polynomial(square, constants::sinTerms<15>), r);
  // The library computes results above sin(pi/4) as cosines, and does that more accurately.
  const Doubles size = abs(value);
  return {.value = value,
          .ownError = size * 0x1p-37,
          .libraryError = size * (size < 0.71 ? broadcast(0x1.2p-28) : broadcast(0x1p-33)),
          .valid = less(x, 0x1p26),
          .scale = flipSigns(broadcast(1), bitsOf(shifted) << 63)};
}

struct FloatExp {
  using Real = float;
  [[gnu::always_inline]] static FloatEstimate estimate(Doubles x) { return estimateFloatExp(x); }
};

struct FloatLog {
  using Real = float;
  [[gnu::always_inline]] static FloatEstimate estimate(Doubles x) {
    const Doubles value = floatLog(x);
    return {.value = value,
            .ownError = abs(value) * floatLogError,
            .libraryError = min(abs(value) * 0x1p-25, 0x1.8p-29),
            .valid = isPositiveAndNormalFloat(x)};
  }
};

struct FloatPow {
  using Real = float;
  [[gnu::always_inline]] static FloatEstimate estimate(Doubles x, Doubles y) {
    const Doubles product = y * floatLog(abs(x));
    FloatEstimate power = estimateFloatExp(product);
    // A relative error in the logarithm, times the exponent, is a relative error in the value.
    const Doubles sensitivity = abs(product) * power.value;
    power.ownError = fma(sensitivity, floatLogError, power.ownError);
    power.libraryError = fma(sensitivity, 1.84 * 0x1p-33, power.libraryError);
    power.valid &= isPositiveAndNormalFloat(abs(x));
    applySignOfBase(power, x, y);
    return power;
  }
};

struct FloatSin {
  using Real = float;
  [[gnu::always_inline]] static FloatEstimate estimate(Doubles x) {
    FloatEstimate sine = estimateFloatSine(abs(x), 0);
    sine.scale = flipSigns(sine.scale, bitsOf(x));
    return sine;
  }
};

struct FloatCos {
  using Real = float;
  [[gnu::always_inline]] static FloatEstimate estimate(Doubles x) {
    return estimateFloatSine(abs(x), 1);
  }
};

} // namespace LOOPSWAP_INSTRUCTION_SET
} // namespace loopswap::math

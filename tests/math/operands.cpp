#include "tests/math/operands.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <tuple>

namespace loopswap::test {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
template <class Real> using Limits = std::numeric_limits<Real>;

/// A little beyond where exp overflows or gives zero.
template <class Real> constexpr double expRange = sizeof(Real) == 4 ? 105 : 750;
/// The estimates claim nothing beyond this.
template <class Real> constexpr double expLimit = sizeof(Real) == 4 ? 87 : 700;
template <class Real> constexpr int topExponent = Limits<Real>::max_exponent - 2;

constexpr unsigned kinds = 8;
constexpr unsigned kindsPerSpecial = 32;

} // namespace

template <class Real>
OperandSource<Real>::OperandSource(std::string_view function, std::uint64_t seed)
    : function_(function.substr(0, 3)), state_(seed) {}

/// The standard engines would take longer than the functions under test.
template <class Real> std::uint64_t OperandSource<Real>::bits() {
  state_ += 0x9e3779b97f4a7c15;
  const __uint128_t product = __uint128_t{state_} * (state_ ^ 0xd1342543de82ef95);
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

template <class Real> double OperandSource<Real>::between(double low, double high) {
  return low +
         (high - low) * (static_cast<double>(static_cast<std::int64_t>(bits() >> 1)) * 0x1p-63);
}

template <class Real> double OperandSource<Real>::integerUpTo(std::uint32_t most) {
  return static_cast<std::uint32_t>((bits() >> 32) * (most + std::uint64_t{1}) >> 32);
}

template <class Real> double OperandSource<Real>::magnitude(int lowExponent, int highExponent) {
  const auto biased =
      static_cast<std::uint64_t>(1023 + lowExponent + integerUpTo(highExponent - lowExponent));
  return std::bit_cast<double>(biased << 52 | bits() >> 12);
}

template <class Real> double OperandSource<Real>::withAnySign(double value) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) ^ bits() << 63);
}

template <class Real> Real OperandSource<Real>::near(double value) {
  const auto dropped = static_cast<int>(integerUpTo(Limits<Real>::digits - 8));
  const std::int64_t units = static_cast<std::int64_t>(bits()) >> (63 - dropped);
  return std::bit_cast<Real>(
      static_cast<Bits<Real>>(std::bit_cast<Bits<Real>>(static_cast<Real>(value)) + units));
}

template <class Real> Real OperandSource<Real>::special() {
  static constexpr auto values = std::to_array<Real>(
      {0, 1, 2, 3, 0.5, 1 + Limits<Real>::epsilon(), 2 / Limits<Real>::epsilon() - 1, 0x1p26,
       0x1p51, 0x1p53, Limits<Real>::denorm_min(), Limits<Real>::min(), Limits<Real>::max(),
       Limits<Real>::infinity(), Limits<Real>::quiet_NaN()});
  if (bits() % 2 == 0) return std::bit_cast<Real>(static_cast<Bits<Real>>(bits()));
  return static_cast<Real>(withAnySign(values[bits() % values.size()]));
}

template <class Real> Real OperandSource<Real>::forExp(unsigned kind) {
  switch (kind) {
  case 0: return between(-expRange<Real>, expRange<Real>);
  case 1: return withAnySign(magnitude(-60, 3));
  case 2: return near(withAnySign(integerUpTo(2000) + 1) * ln2 / 32); // The ends of table entries.
  case 3: return near(withAnySign(bits() % 2 == 0 ? expLimit<Real> : topExponent<Real> * ln2));
  case 4: return between(-1, 1);
  default: return between(-40, 40);
  }
}

template <class Real> Real OperandSource<Real>::forLog(unsigned kind) {
  switch (kind) {
  case 0: return magnitude(-topExponent<Real>, topExponent<Real>);
  case 1: return near(1);
  case 2: return near(64 / (16 + integerUpTo(112))); // The ends of table entries.
  case 3: return between(0.9, 1.1);
  case 4: return between(0.5, 2);
  case 5: return near(31.0 / 64 * (1 << bits() % 4)); // Where the exponent changes.
  default: return magnitude(-12, 12);
  }
}

template <class Real> Real OperandSource<Real>::forSine(unsigned kind) {
  switch (kind) {
  case 0: return withAnySign(magnitude(-40, 27));
  case 1: return near(withAnySign(integerUpTo(200) + 1) * pi / 32);   // The ends of table entries.
  case 2: return near((integerUpTo(1U << bits() % 26) + 1) * pi / 2); // Zeros and extremes.
  case 3: return between(-1000, 1000);
  case 4: return between(-0.3, 0.3);
  case 5: return between(-1, 1);
  default: return between(-7, 7);
  }
}

template <class Real> std::pair<Real, Real> OperandSource<Real>::forPow(unsigned kind) {
  switch (kind) {
  case 0:
  case 1: {
    // The result may have any size, which magnifies the error of the logarithm.
    const Real x = forLog(bits() % kinds);
    return {x, between(-expRange<Real>, expRange<Real>) / std::log(x)};
  }
  case 2: return {withAnySign(magnitude(-4, 4)), withAnySign(integerUpTo(60)) / 2};
  // Some of these results are exact, and some lie halfway between two numbers.
  case 3: return {withAnySign(integerUpTo(1U << bits() % 28)), integerUpTo(24) / 2};
  case 4: return {forLog(bits() % kinds), withAnySign(magnitude(-60, 10))};
  default: return {magnitude(-10, 10), between(-8, 8)};
  }
}

template <class Real> const Operands<Real>& OperandSource<Real>::next() {
  const unsigned kind = bits() % kinds;
  auto& [x, y] = operands_;
  if (bits() % kindsPerSpecial == 0)
    for (unsigned lane = 0; lane < lanes; ++lane) {
      x[lane] = special();
      y[lane] = special();
    }
  else if (function_ == "exp")
    for (Real& each : x) each = forExp(kind);
  else if (function_ == "log")
    for (Real& each : x) each = forLog(kind);
  else if (function_ == "pow")
    for (unsigned lane = 0; lane < lanes; ++lane) std::tie(x[lane], y[lane]) = forPow(kind);
  else
    for (Real& each : x) each = forSine(kind);
  return operands_;
}

template class OperandSource<float>;
template class OperandSource<double>;

} // namespace loopswap::test

#include "tests/math/compare.h"

#include "runtime/math/routines.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <sstream>

namespace loopswap::test {
namespace {

template <class Real> class Comparison {
public:
  explicit Comparison(std::string_view function)
      : scalar_(libraryFunction(function)), routines_(routinesFor(function)) {}

  [[nodiscard]] std::string differenceIn(const Operands<Real>& operands) const {
    const auto& [x, y] = operands;
    std::array<Real, lanes> expected;
    errno = 0;
    // A function of one operand ignores the register that holds the second.
    for (unsigned lane = 0; lane < lanes; ++lane)
      expected[lane] = reinterpret_cast<Real (*)(Real, Real)>(scalar_)(x[lane], y[lane]);
    const int expectedError = errno;
    for (const protocol::VectorMathRoutine routine : routines_) {
      std::array<Real, lanes> results;
      errno = 0;
      routine(results.data(), x.data(), y.data(), ~std::uint64_t{0}, scalar_);
      if (errno != expectedError) return "errno differs in the batch of " + describe(operands, 0);
      if (!sameBytes(results.data(), expected.data(), sizeof results))
        for (unsigned lane = 0;; ++lane)
          if (!sameBytes(&results[lane], &expected[lane], sizeof(Real)))
            return "the result differs for " + describe(operands, lane);
    }
    return "";
  }

private:
  static bool sameBytes(const void* one, const void* other, std::size_t bytes) {
    return std::memcmp(one, other, bytes) == 0;
  }

  static std::string describe(const Operands<Real>& operands, unsigned lane) {
    std::ostringstream text;
    text << std::hexfloat << operands.x[lane] << ", " << operands.y[lane];
    return text.str();
  }

  protocol::ScalarFunction scalar_;
  std::vector<protocol::VectorMathRoutine> routines_;
};

template <class Real> std::string compareSample(std::string_view function, std::uint64_t count) {
  const Comparison<Real> comparison(function);
  OperandSource<Real> source(function, 1);
  for (std::uint64_t done = 0; done < count; done += lanes)
    if (std::string difference = comparison.differenceIn(source.next()); !difference.empty())
      return difference;
  return "";
}

} // namespace

protocol::ScalarFunction libraryFunction(std::string_view function) {
  static void* const library = dlopen(LIBM_SO, RTLD_NOW);
  return reinterpret_cast<protocol::ScalarFunction>(dlsym(library, std::string(function).c_str()));
}

std::vector<protocol::VectorMathRoutine> routinesFor(std::string_view function) {
  std::vector<protocol::VectorMathRoutine> routines;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    routines.push_back(math::routineNamed(protocol::vectorMathSymbol(function, 32)));
  if (__builtin_cpu_supports("avx512dq"))
    routines.push_back(math::routineNamed(protocol::vectorMathSymbol(function, 64)));
  return routines;
}

std::string compareOnSample(std::string_view function, std::uint64_t count) {
  return function.ends_with('f') ? compareSample<float>(function, count)
                                 : compareSample<double>(function, count);
}

std::string compareOnFloats(std::string_view function, std::uint64_t stride) {
  const Comparison<float> comparison(function);
  Operands<float> operands;
  for (std::uint64_t first = 0; first <= UINT32_MAX; first += stride * lanes) {
    for (unsigned lane = 0; lane < lanes; ++lane)
      operands.x[lane] = std::bit_cast<float>(static_cast<std::uint32_t>(first) + lane);
    if (std::string difference = comparison.differenceIn(operands); !difference.empty())
      return difference;
  }
  return "";
}

} // namespace loopswap::test

// MATH_TEST_SCALE multiplies the number of operands. At 10000 it is 10^10, and every float.
#include "runtime/math/known_library.h"
#include "tests/math/compare.h"
#include "tests/math/inspect.h"

#include <gtest/gtest.h>

#include <cmath>

namespace loopswap::test {
namespace {

std::uint64_t scale() {
  const char* text = std::getenv("MATH_TEST_SCALE");
  return text != nullptr ? std::stoull(text) : 1;
}

template <class Function> protocol::ScalarFunction erased(Function* function) {
  return reinterpret_cast<protocol::ScalarFunction>(function);
}

class VectorMath : public testing::Test {
protected:
  void SetUp() override {
    if (routinesFor("exp").empty()) GTEST_SKIP() << "needs AVX2 and FMA";
  }
};

class EachFunction : public VectorMath, public testing::WithParamInterface<std::string_view> {};
class EachOfOneFloat : public EachFunction {};

TEST_P(EachFunction, GivesTheLibrarysBitsAndErrno) {
  EXPECT_EQ(compareOnSample(GetParam(), 1'000'000 * scale()), "");
}

TEST_P(EachOfOneFloat, GivesTheLibrarysBitsAndErrnoOverTheWholeRange) {
  EXPECT_EQ(compareOnFloats(GetParam(), std::max<std::uint64_t>(1, 1021 / scale())), "");
}

TEST_P(EachFunction, KeepsWithinItsErrorBounds) {
  const ErrorShares shares =
      measureErrors(GetParam(), 64'000 * std::min<std::uint64_t>(scale(), 100));
  std::cout << "own " << shares.own << ", library " << shares.library << ", in lanes "
            << shares.inLanes << "\n";
  EXPECT_LT(shares.own, 1);
  EXPECT_LT(shares.library, 1);
  // A bound that is far too wide, or operands that are all special, would prove nothing.
  EXPECT_GT(shares.own, 0.1);
  EXPECT_GT(shares.inLanes, 0.6);
}

/// Only a computation in lanes writes the result of an inactive lane.
TEST_P(EachFunction, RunsInLanesWithThisLibrary) {
  for (const protocol::VectorMathRoutine routine : routinesFor(GetParam())) {
    const auto inactiveResult = [&]<class Real>(Real operand) -> double {
      std::array<Real, lanes> operands;
      operands.fill(operand);
      std::array<Real, lanes> results{};
      routine(results.data(), operands.data(), operands.data(), 0b10, libraryFunction(GetParam()));
      EXPECT_EQ(results[0], results[1]);
      return results[0];
    };
    EXPECT_GT(GetParam().ends_with('f') ? inactiveResult(1.25F) : inactiveResult(1.25), 0);
  }
}

const auto nameOf = [](const auto& each) { return std::string(each.param); };
INSTANTIATE_TEST_SUITE_P(, EachFunction, testing::ValuesIn(protocol::vectorMathFunctions), nameOf);
INSTANTIATE_TEST_SUITE_P(, EachOfOneFloat, testing::Values("expf", "logf", "sinf", "cosf"), nameOf);

TEST_F(VectorMath, CallsAnUnknownFunctionForEachActiveLane) {
  static std::vector<double> seen;
  // It is right, but nothing says that it always will be.
  const auto own = +[](double x) { return std::exp(seen.emplace_back(x)); };
  std::array<double, lanes> x;
  for (unsigned lane = 0; lane < lanes; ++lane) x[lane] = lane;
  for (const protocol::VectorMathRoutine routine : routinesFor("exp")) {
    seen.clear();
    std::array<double, lanes> results{};
    routine(results.data(), x.data(), nullptr, 0x8000'0000'0000'0105, erased(own));
    EXPECT_EQ(seen, (std::vector<double>{0, 2, 8, 63}));
    EXPECT_EQ(results[63], std::exp(x[63]));
  }
}

TEST_F(VectorMath, SetsErrnoOnlyForActiveLanes) {
  std::array<double, lanes> x;
  x.fill(-1);
  x[3] = 2;
  x[5] = 0;
  for (const protocol::VectorMathRoutine routine : routinesFor("log"))
    for (const auto& [active, error] : {std::pair(0, EXDEV), {8, EXDEV}, {9, EDOM}, {40, ERANGE}}) {
      std::array<double, lanes> results;
      errno = EXDEV;
      routine(results.data(), x.data(), nullptr, active, libraryFunction("log"));
      EXPECT_EQ(errno, error) << active;
    }
}

TEST_F(VectorMath, RejectsALibraryThatErrsALittleMore) {
  EXPECT_TRUE(passesCheck("exp", libraryFunction("exp")));
  EXPECT_TRUE(passesCheck("exp", erased(+[](double x) -> double { return std::exp(x + 0.0L); })));
  // This adds between 0.03 and 0.06 units in the last place.
  EXPECT_FALSE(passesCheck(
      "exp", erased(+[](double x) -> double { return std::exp(x + 0.0L) * (1 + 0x1p-57L); })));
}

TEST(KnownLibrary, IsAReleaseOfGlibcWhoseBoundsAreKnown) {
  for (const char* version : {"2.29", "2.36", "2.42"})
    EXPECT_TRUE(math::isKnownGlibc(version)) << version;
  for (const char* version : {"2.28", "2.43", "2.3", "2.360", "2.42.9000", "3.30", ""})
    EXPECT_FALSE(math::isKnownGlibc(version)) << version;
}

} // namespace
} // namespace loopswap::test

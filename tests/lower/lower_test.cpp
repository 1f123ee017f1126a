#include "passes/lower/lower.h"
#include "tests/support/workbench.h"

#include <fmt/core.h>

namespace loopswap::test {
namespace {

const std::string arrays =
    "inputs 7 param n input 6 typical 37 assume n >= 0 && n <= 99 "
    "array a f64 memory input 0 array b f64 memory input 1 array x i32 memory input 2 "
    "array y i32 memory input 3 array r f64 rows input 4 array z i8 memory input 5 "
    "array out i32 outputs strides [1] array s i32 local distinct a b distinct a x distinct b x ";

testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

/// Widths that the host lacks are split by LLVM, so all of them run everywhere.
class Lanes : public testing::TestWithParam<int> {
protected:
  /// The IR for 37 iterations of `body` in vectors, once it has run like the original.
  static std::string vectorized(const std::string& body, const std::string& options = "",
                                const test::Setup& setup = {}) {
    return Workbench(arrays + "s = 5 for i in 0 .. 36 { " + body + " } out[0] = s", setup)
        .ir(fmt::format("vectorize(i, {}{})", GetParam(), options));
  }

  static std::string vectorOf(const std::string& type) {
    return fmt::format("<{} x {}>", GetParam(), type);
  }
};

INSTANTIATE_TEST_SUITE_P(Widths, Lanes, testing::Values(2, 4, 8, 16),
                         testing::PrintToStringParamName());

TEST_P(Lanes, MoveContiguousReversedAndUniformElementsAsVectors) {
  const std::string ir =
      vectorized("a[i] = b[-i] + b[3] x[-i] = y[i] + i32(3*i) z[i] = z[i] + 1i8");
  EXPECT_TRUE(has(ir, "load " + vectorOf("double")));
  EXPECT_TRUE(has(ir, "store " + vectorOf("i32")));
  EXPECT_TRUE(has(ir, "add " + vectorOf("i8")));
  EXPECT_FALSE(has(ir, "gather"));
}

TEST_P(Lanes, ReadNothingBeyondInterleavedAndStridedElements) {
  const std::string ir = vectorized("a[5*i] = b[3*i] * b[2*i + 1] x[-2*i] = y[4*i] - y[-7*i]");
  EXPECT_TRUE(has(ir, "fmul " + vectorOf("double")));
  EXPECT_FALSE(has(ir, "gather"));
}

TEST_P(Lanes, GatherAndScatterWithTheHighestLaneLast) {
  const std::string ir =
      vectorized("a[0 @ 8L * sext<i64>(x[i] & 3)] = b[0 @ 8L * sext<i64>(x[i])]");
  EXPECT_TRUE(has(ir, "llvm.masked.gather"));
  EXPECT_TRUE(has(ir, "llvm.masked.scatter"));
}

TEST_P(Lanes, StoreNoMoreThanTheActiveLanesOfNarrowedValues) {
  const std::vector<std::pair<std::string, std::string>> narrowings{
      {"i16", "i8"}, {"i32", "i8"}, {"i64", "i8"}, {"i32", "i16"}, {"i64", "i16"}, {"i64", "i32"}};
  for (const auto& [wide, narrow] : narrowings)
    for (const int active : {1, (GetParam() / 2) + 1, GetParam() - 1}) {
      if (active == GetParam()) continue;
      const Workbench bench(
          fmt::format("inputs 2 array w {0} memory input 0 array v {1} memory input 1 distinct w v "
                      "v[{2}] = v[{2} + 1] for i in 0 .. {2} - 1 {{ w[i] = w[i] * w[i] "
                      "if (i <= {3} - 1) {{ v[i] = narrow<{1}>(w[i]) }} }}",
                      wide, narrow, GetParam(), active));
      EXPECT_TRUE(has(bench.ir(fmt::format("vectorize(i, {})", GetParam())), "llvm.masked.store"));
    }
}

TEST_P(Lanes, TakeAMaskedTailThroughInnerLoopsWithTheWholeVectors) {
  const std::string ir =
      Workbench(arrays +
                fmt::format("for i in 0 .. {} {{ for k in 0 .. 30 {{ a[i] = a[i] + b[i + k] }} }}",
                            2 * GetParam()))
          .ir(fmt::format("vectorize(i, {}, 4, masked)", GetParam()));
  EXPECT_EQ(ir.find("\nfor.k"), ir.rfind("\nfor.k"));
  EXPECT_TRUE(has(ir, "\nfor.k"));
  EXPECT_TRUE(has(ir, "= load " + vectorOf("double")));
  EXPECT_TRUE(has(ir, "llvm.masked.load"));
}

TEST(Bytes, AreReversedAndWidenedUnderAMaskInTheWidestVectors) {
  const Workbench bench(
      "inputs 2 array z i8 memory input 0 array x i32 memory input 1 distinct z x "
      "for i in 0 .. 96 { x[-i] = sext<i32>(z[-i] + z[-i] - z[-i - 113]) }");
  EXPECT_TRUE(has(bench.ir("vectorize(i, 64, 2, masked)"), "llvm.masked.store.v64i32"));
}

TEST_P(Lanes, ReuseWhatThePredicateHasLoaded) {
  EXPECT_FALSE(has(vectorized("if (b[i] > a[i]) a[i] = b[i]"), "masked.load"));
  EXPECT_FALSE(has(vectorized("if (b[i] > a[-i]) a[-i] = b[i] + 1.0"), "masked.load"));
  EXPECT_TRUE(has(vectorized("if (a[i] > 0.0) a[i] = b[i]"), "masked.load"));
}

TEST(BlendedStores, WriteOnlyCellsThatTheSourceTests) {
  Target slowMasks = hostTarget();
  slowMasks.cheapMasks = false;
  const auto storesEveryLane = [&](const std::string& test) {
    const Workbench bench(arrays + "for i in 0 .. 35 { if (" + test + ") a[i] = b[i] }");
    const Tree finished = bench.apply("vectorize(i, 4)");
    EXPECT_TRUE(bench.runsAlike(finished));
    const std::string ir = lower(finished, slowMasks, CodeForm::LlvmIr).bytes;
    EXPECT_TRUE(has(ir, "llvm.masked.store"));
    return static_cast<bool>(has(ir, "store <4 x double>"));
  };
  EXPECT_TRUE(storesEveryLane("b[i] > a[i]"));
  EXPECT_TRUE(storesEveryLane("b[i] > llvm.fabs(a[i]) ? x[i] > 50 : false"));
  EXPECT_FALSE(storesEveryLane("x[i] > 50"));
  EXPECT_FALSE(storesEveryLane("x[i] > 50 ? b[i] > a[i] : false"));
  EXPECT_FALSE(storesEveryLane("(x[i] > 50) & (b[i] > a[i])"));
}

TEST(Targets, CanLeaveOutAvx512) {
  const Target target = hostTargetWithoutAvx512();
  EXPECT_LE(target.vectorBytes.front(), 32);
  EXPECT_FALSE(target.cheapMasks);
  const Workbench bench(arrays + "for i in 0 .. 35 { if (x[i] > 50) a[i] = b[i] }");
  const Tree finished = bench.apply("vectorize(i, 8)");
  const auto usesAvx512 = [&](const Target& each) {
    const std::string assembly = lower(finished, each, CodeForm::Assembly).bytes;
    return has(assembly, "zmm") || has(assembly, "%k1");
  };
  EXPECT_FALSE(usesAvx512(target));
  EXPECT_EQ(usesAvx512(hostTarget()), hostTarget().cheapMasks);
}

TEST(Registers, AreNotCarriedAroundALoopThatMayNotRun) {
  const std::string ir =
      Workbench(arrays + "for i in 0 .. 9 { for j in 0 .. i - 1 { a[i] = a[i] + b[j] } }")
          .ir("original");
  const std::size_t first = ir.find("a.r.sroa.0.0 = phi");
  ASSERT_NE(first, std::string::npos);
  EXPECT_EQ(ir.find("a.r.sroa.0.1"), std::string::npos) << ir;
}

TEST_P(Lanes, FollowRowPointers) {
  EXPECT_TRUE(has(vectorized("a[i] = r[i][2] + r[1][i]"), vectorOf("ptr")));
}

TEST_P(Lanes, TouchNothingUnderAMaskedTail) {
  const Workbench bench(arrays +
                        "for i in 1 .. n { a[i] = b[-i] + b[3*i] x[-i] = y[i] z[2*i] = 1 }");
  const std::string ir = bench.ir(fmt::format("vectorize(i, {}, masked)", GetParam()));
  // What is left over from pairs is a scalar.
  EXPECT_TRUE(has(ir, GetParam() > 2 ? "llvm.masked.store" : "store <2 x double>"));
}

TEST_P(Lanes, NeitherDivideNorLoadNorStoreWhereTheyAreOff) {
  const std::string ir = vectorized("if ((y[i] & 3) != 0) x[i] = 100 / (y[i] & 3) "
                                    "if (y[i] > 99) a[i] = b[0 @ 0L - 1099511627776L]",
                                    "", {.readOnly = {0}});
  EXPECT_TRUE(has(ir, "div " + vectorOf("i32")));
}

TEST_P(Lanes, ReduceIntegersExactly) {
  const std::string ir = vectorized(
      "s = s + y[i] x[0] = max(x[0], y[i]) x[1] = umin(x[1], y[i]) x[2] = x[2] * (y[i] | 1) "
      "x[3] = x[3] ^ y[i] x[4] = x[4] & (y[i] | 21) if (y[i] > 50) x[5] = x[5] - y[i]",
      ", 2, masked");
  for (const char* kind : {"add", "smax", "umin", "mul", "xor", "and"})
    EXPECT_TRUE(has(ir, std::string("llvm.vector.reduce.") + kind));
}

TEST_P(Lanes, ReduceRealsInFastMode) {
  const std::string ir = vectorized("a[0] = fma(b[i], b[i], a[0]) a[1] = b[i] < a[1] ? b[i] : a[1]",
                                    ", masked", {.fastMath = true});
  EXPECT_TRUE(has(ir, "llvm.vector.reduce.fadd"));
  EXPECT_TRUE(has(ir, "llvm.vector.reduce.fmin"));
}

TEST_P(Lanes, LeaveTheValueOfTheLastActiveOne) {
  EXPECT_TRUE(has(vectorized("s = y[i] > 80 ? i32(i) : s x[0] = y[i] if (y[i] > 99) x[1] = y[i]",
                             ", 2, masked"),
                  "icmp sgt " + vectorOf("i32")));
}

TEST_P(Lanes, TransposeBlocksInRegisters) {
  const Workbench bench(arrays +
                        "for i in 0 .. 15 { for j in 0 .. 15 { x[16*i + j] = y[16*j + i] } }");
  const std::string ir = bench.ir(fmt::format("vectorize(j, {0}); jam(i, {0})", GetParam()));
  EXPECT_TRUE(has(ir, "shufflevector"));
  EXPECT_FALSE(has(ir, "load i32"));
}

TEST_P(Lanes, SetErrnoOnlyForTheRootsThatTheOriginalTakes) {
  const std::string root = "a[i] = libm.sqrt.errno(b[i])";
  EXPECT_TRUE(has(vectorized(root), fmt::format("llvm.sqrt.v{}f64", GetParam())));
  EXPECT_TRUE(has(vectorized("if (b[i] > 0.0) " + root), "__errno_location"));
}

TEST_P(Lanes, CallVectorMathOnlyInFastMode) {
  const std::string body = "if (b[i] > 0.0) a[i] = log.errno(b[i])";
  EXPECT_FALSE(has(vectorized(body), "_ZGV"));
  EXPECT_EQ(!!has(vectorized(body, "", {.fastMath = true}), "_ZGV"),
            hostTarget().vectorMath.contains("log"));
}

TEST(Lower, StreamsAtAnyAlignment) {
  const std::string ir =
      Workbench(arrays + "for i in 0 .. 36 { a[i] = b[i] }").ir("vectorize(i, 4); stream(a)");
  EXPECT_TRUE(has(ir, "!nontemporal"));
  EXPECT_TRUE(has(ir, "fence"));
}

TEST(Lower, CarriesErrnoBackFromThreads) {
  EXPECT_TRUE(
      has(Workbench(arrays + "for i in 0 .. 36 { a[i] = libm.sqrt.errno(b[i]) }").ir("parallel(i)"),
          "@parallel.i"));
}

TEST(Lower, TestsAPredicateAgainAfterAStoreThatMayChangeIt) {
  const std::string test = "if (y[0 @ 4L * sext<i64>(z[i])] < 99) ";
  const Workbench bench(arrays + "for i in 0 .. 9 { " + test + "x[0 @ 4L * sext<i64>(z[i])] = 99 " +
                            test + "a[i] = 1.0 }",
                        {.overlaps = {{3, 2, 0}}});
  EXPECT_TRUE(bench.runsAlike(bench.apply("original")));
}

TEST(Lower, RunsLoopsWhoseBoundsComeFromDataAndReturnsTheExit) {
  const Workbench bench(arrays + "array m i8 local array more i1 local s = 0 "
                                 "do k { m[k] = z[k] - 40i8 "
                                 "let last = m[k] { for i in -20 .. last { s = s + y[i] } } "
                                 "more[k] = k < 9L } while more[k] exit s");
  EXPECT_TRUE(has(bench.ir("vectorize(i, 4)"), "<4 x i32>"));
}

TEST(Lower, RoundsDividedBoundsOfEitherSign) {
  const Workbench bench(arrays + "for i in -9 .. 9 { for j in ceil(i, 3) .. floor(i + 7, 4) { "
                                 "x[j] = x[j] * 3 + i32(i) } }");
  EXPECT_TRUE(bench.runsAlike(bench.apply("original")));
}

} // namespace
} // namespace loopswap::test

// What no pass shows: elimination against isl, and the legality check on trees that no command
// would make. The passes are tested in tests/lit/analysis.
#include "passes/analysis/check_legality.h"
#include "passes/analysis/integer_sets.h"
#include "passes/analysis/references.h"
#include "passes/tree/error.h"
#include "passes/tree/parse.h"
#include "tests/support/workbench.h"

#include <random>

namespace loopswap::test {
namespace {

const std::string arrays = "inputs 6 array a f64 memory input 0 array b f64 memory input 1 "
                           "array x i32 memory input 2 array r f64 rows input 3 ";

Constraints randomConstraints(std::mt19937& random) {
  const auto within = [&](int most) { return static_cast<int>(random() % (2 * most + 1)) - most; };
  Constraints constraints = joined(boundsBetween("x", -9, 9), boundsBetween("y", -9, 9));
  for (unsigned count = 2 + (random() % 4); count > 0; --count) {
    Affine constraint = within(12);
    for (const char* name : {"x", "y", "z"}) constraint = constraint + Affine::of(name, within(3));
    constraints.push_back(constraint);
    if (random() % 4 == 0) constraints.push_back(-constraint);
  }
  return constraints;
}

bool shareAByte(const Access& a, const Access& b, std::int64_t stride) {
  for (std::int64_t i = -12; i <= 12; ++i)
    for (std::int64_t j = -12; j <= 12; ++j) {
      const std::int64_t first = stride * a.subscripts[0].evaluate({{"i", i}});
      const std::int64_t second = stride * b.subscripts[0].evaluate({{"i", j}});
      if (first < second + bytesOf(b.type) && second < first + bytesOf(a.type)) return true;
    }
  return false;
}

TEST(GcdTest, NeverSeparatesAccessesThatShareAByte) {
  std::mt19937 random(1);
  const auto pick = [&](auto choices) { return choices.begin()[random() % choices.size()]; };
  const auto randomAccess = [&] {
    const auto constant = static_cast<std::int64_t>(random() % 41) - 20;
    return Access{"a",
                  pick(std::array{Type::I8, Type::I32, Type::F64}),
                  {Affine::of("i", pick(std::array{0, 2, 6, -8, 12, 24})) + constant}};
  };
  int separated = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Array array{.strides = {pick(std::array{1, 2, 4, 8})}};
    const Access a = randomAccess();
    const Access b = randomAccess();
    if (!areApartByGcdTest(a, b, array)) continue;
    ++separated;
    ASSERT_FALSE(shareAByte(a, b, array.strides[0])) << "trial " << trial;
  }
  EXPECT_GT(separated, 400);
}

TEST(Elimination, NeverContradictsIsl) {
  std::mt19937 random(1);
  std::map<Feasibility, int> answers;
  for (int round = 0; round < 600; ++round) {
    const Constraints constraints = randomConstraints(random);
    const Feasibility quick = quickFeasibility(constraints);
    ++answers[quick];
    if (quick == Feasibility::Unknown) continue;
    EXPECT_EQ(quick == Feasibility::NonEmpty, hasIntegerPointByIsl(constraints)) << round;
  }
  EXPECT_GT(answers[Feasibility::Empty], 50);
  EXPECT_GT(answers[Feasibility::NonEmpty], 50);
}

TEST(Elimination, GivesRangesAndProjectionsThatHoldEveryPoint) {
  std::mt19937 random(2);
  const Affine value = Affine::of("x", 4) + Affine::of("y", -6) + 1;
  const std::vector<Affine> kept{Affine::of("x"), Affine::of("y")};
  int exactProjections = 0;
  for (int round = 0; round < 150; ++round) {
    const Constraints constraints = randomConstraints(random);
    const Range exact = exactRangeOf(value, constraints);
    if (exact.min > exact.max) continue;
    const Range quick = rangeOf(value, constraints);
    EXPECT_TRUE(quick.bounded() && quick.min <= exact.min && quick.max >= exact.max) << round;
    const Projection projection = projectOut(constraints, {"z"});
    if (!projection.exact) continue;
    ++exactProjections;
    EXPECT_EQ(haveSameImage({{"x", "y"}, projection.constraints, kept},
                            {{{"x", "y", "z"}, constraints, kept}}),
              true)
        << round;
  }
  EXPECT_GT(exactProjections, 20);
}

TEST(Elimination, LeavesToIslWhatWouldOverflow) {
  constexpr std::int64_t huge = std::int64_t{1} << 61;
  const Constraints constraints{Affine::of("x", huge) - Affine::of("y", huge - 1),
                                Affine::of("y", huge - 3) - Affine::of("x", huge - 5) - 1};
  EXPECT_EQ(quickFeasibility(constraints), Feasibility::Unknown);
  EXPECT_TRUE(hasIntegerPoint(constraints));
}

/// The error for a candidate that claims to run the instances of `for i in 0 .. 9 { a[i] = 1.0 }`.
std::string verdictOn(const std::string& candidate) {
  const Workbench original(arrays + "for i in 0 .. 9 { a[i] = 1.0 }");
  try {
    checkLegality(parseTree(arrays + candidate), original.prepared().dependences);
  } catch (const Error& error) {
    return error.what();
  }
  return "legal";
}

TEST(Legality, RejectsLostRepeatedAndInventedInstances) {
  const auto piece = [](const std::string& range) {
    return "for i in " + range + " { a[i] = 1.0 @id(0) } ";
  };
  EXPECT_EQ(verdictOn(piece("5 .. 9") + piece("0 .. 4")), "legal");
  for (const std::string& candidate :
       {std::string(), piece("0 .. 8"), piece("0 .. 10"), piece("0 .. 3") + piece("5 .. 9"),
        piece("0 .. 5") + piece("5 .. 9"),
        std::string("for i in 0 .. 4 { a[2*i] = 1.0 @instance(2*i) }"),
        std::string("for i in 0 .. 9 { for j in 0 .. 1 { a[i] = 1.0 @instance(i) } }"),
        std::string("for i in 0 .. 9 { vector j in 0 .. 1 { a[i] = 1.0 @instance(i) } }")})
    EXPECT_EQ(verdictOn(candidate), "statement 0 would not run once for each of its instances")
        << candidate;
}

TEST(Legality, FindsAnInstanceLostAmongManyPieces) {
  std::string pieces;
  for (const char* range : {"0 .. 1", "2 .. 3", "4 .. 4", "6 .. 7", "8 .. 8", "9 .. 9"})
    pieces += std::string("for i in ") + range + " { a[i] = 1.0 @id(0) } ";
  EXPECT_NE(verdictOn(pieces), "legal");
  EXPECT_EQ(verdictOn(pieces + "for i in 5 .. 5 { a[i] = 1.0 @id(0) }"), "legal");
}

} // namespace
} // namespace loopswap::test

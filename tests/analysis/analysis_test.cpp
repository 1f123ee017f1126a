#include "passes/analysis/check_legality.h"
#include "passes/analysis/integer_sets.h"
#include "passes/tree/error.h"
#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "tests/support/workbench.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace loopswap::test {
namespace {

using Strings = std::vector<std::string>;
using Strides = std::vector<std::int64_t>;

const std::string arrays = "inputs 6 array a f64 memory input 0 array b f64 memory input 1 "
                           "array x i32 memory input 2 array r f64 rows input 3 ";
const std::string withParameter = "param n input 4 typical 10 assume n >= 0 && n <= 99 " + arrays;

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

/// The strides of `a`, and the statement, once it is prepared.
std::pair<Strides, std::string> viewOf(const std::string& strides, const std::string& statement) {
  const Tree tree = Workbench("array a f64 memory input 0 strides [" + strides +
                              "] for i in 0 .. 7 { for j in 0 .. 9 { " + statement + " } }")
                        .prepared()
                        .tree;
  return {tree.array("a").strides, oneLine(printBody(tree.body[0]->loop()->body[0]->loop()->body))};
}

TEST(Delinearize, GivesOneViewHoweverAnArrayIsWritten) {
  const std::pair<Strides, std::string> matrix{{80, 8}, "a[i][j] = 1.0"};
  EXPECT_EQ(viewOf("80, 8", "a[i][j] = 1.0"), matrix);
  EXPECT_EQ(viewOf("8", "a[10*i + j] = 1.0"), matrix);
  EXPECT_EQ(viewOf("1", "a[80*i + 8*j] = 1.0"), matrix);
}

TEST(Delinearize, FindsTheRowsOfPaddedStridedAndDiagonalAccesses) {
  const auto expect = [](const std::string& flat, const Strides& strides, const std::string& view) {
    EXPECT_EQ(viewOf("8", flat), std::pair(strides, view));
  };
  expect("a[12*i + j + 13] = a[12*i + j]", {96, 8}, "a[i + 1][j + 1] = a[i][j]");
  expect("a[20*i + j] = a[10*i + j]", {80, 8}, "a[2*i][j] = a[i][j]");
  expect("a[10*i + j] = a[11*i]", {80, 8}, "a[i][j] = a[i][i]");
  expect("a[10*i + j] = a[10*j + i]", {80, 8}, "a[i][j] = a[j][i]");
}

TEST(Delinearize, KeepsRowsThatOverlapFlat) {
  EXPECT_EQ(viewOf("8", "a[9*i + j] = 1.0").first, Strides{8});
  EXPECT_EQ(viewOf("8", "a[10*i + j] = a[10*i + j + 1]").first, Strides{8});
}

TEST(Delinearize, AssumesThatAThreadsColumnsStayInTheirRow) {
  const auto prepared = [](int first, int last) {
    return Workbench("param first input 1 typical " + std::to_string(first) +
                     " param last input 2 typical " + std::to_string(last) +
                     " array a f64 memory input 0 strides [1] "
                     "for j in first .. last { for i in 0 .. 7 { a[400*i + 8*j + 8] = 1.0 } }")
        .prepared();
  };
  const PreparedTree inside = prepared(20, 30);
  EXPECT_EQ(inside.tree.array("a").strides, (Strides{400, 8}));
  EXPECT_TRUE(inside.dependences.all.empty());
  EXPECT_THAT(
      inside.tree.assumptions,
      testing::UnorderedElementsAre(Affine::of("first") + 1, Affine(48) - Affine::of("last")));
  EXPECT_EQ(inside.guard.nonNegative.size(), 2);
  for (const PreparedTree& outside : {prepared(20, 70), prepared(520, 530)}) {
    EXPECT_EQ(outside.tree.array("a").strides, Strides{8});
    EXPECT_TRUE(outside.tree.assumptions.empty());
  }
}

Strings dependencesOf(const std::string& body, const Setup& setup = {}) {
  const Dependences dependences = Workbench(arrays + body, setup).prepared().dependences;
  std::set<std::string> found;
  for (const Dependence& dependence : dependences.all) {
    const std::string text = dependences.describe(dependence);
    found.insert(text.substr(0, text.find(' ')) + " " + dependence.array + " " +
                 dependence.carrier + (dependence.commutes ? " commutes" : ""));
  }
  return {found.begin(), found.end()};
}

TEST(Dependences, AreExactForAffineAccesses) {
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { a[i] = a[i] + b[i] }"), Strings{});
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { a[2*i] = a[2*i + 3] }"), Strings{});
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { a[i] = a[i + 10] }"), Strings{});
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { a[i] = a[i + 9] }"), Strings{"anti a i"});
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { for j in 1 .. 9 { a[10*i + j] = a[10*i + j - 1] } }"),
            Strings{"flow a j"});
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { a[i] = 1.0 b[i] = a[i] }"), Strings{"flow a "});
}

TEST(Dependences, SeeAccessesThatShareOnlySomeBytes) {
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { x[2*i + 3] = narrow<i32>(x<i64>[2*i]) }"),
            Strings{"flow x i"});
}

TEST(Dependences, CommuteOnlyWhereTheOrderCannotShow) {
  const std::string reals = "for i in 0 .. 9 { a[0] = a[0] + b[i] }";
  EXPECT_EQ(dependencesOf(reals), (Strings{"anti a i", "flow a i", "output a i"}));
  EXPECT_EQ(dependencesOf(reals, {.fastMath = true}),
            (Strings{"anti a i commutes", "flow a i commutes", "output a i commutes"}));
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { x[0] = x[0] + x[i + 1] }"),
            (Strings{"anti x i commutes", "flow x i commutes", "output x i commutes"}));
}

TEST(Dependences, JoinAnIndirectStoreWithAllThatItMightTouch) {
  const std::string scatter = "for i in 0 .. 9 { a[0 @ 8L * sext<i64>(x[i])] = 1.0 }";
  EXPECT_EQ(dependencesOf("distinct a x " + scatter), Strings{"output a i"});
  EXPECT_EQ(dependencesOf("for i in 0 .. 9 { if (x[i] > 0) a[0 @ 8L * sext<i64>(x[i])] = 1.0 }"),
            (Strings{"anti x i", "flow a i", "output a i"}));
}

std::string textOf(const protocol::InputSum& sum) {
  Affine affine = sum.constant;
  for (const protocol::InputTerm& term : sum.terms) affine = affine + Affine::of("n", term.factor);
  return affine.text();
}

Strings rangesOf(const protocol::Guard& guard) {
  Strings ranges;
  for (const protocol::ByteRange& range : guard.ranges)
    ranges.push_back((range.written ? "write " : "read ") + std::to_string(range.base) + ": " +
                     textOf(range.begin) + " .. " + textOf(range.end));
  return ranges;
}

TEST(Guard, NamesTheBytesThatAreReadAndWritten) {
  const protocol::Guard guard =
      Workbench(arrays + "for i in 1 .. 9 { a[i] = b[i - 1] + b[i + 1] }").prepared().guard;
  EXPECT_EQ(rangesOf(guard), (Strings{"write 0: 8 .. 80", "read 1: 0 .. 88"}));
  EXPECT_NE(guard.ranges[0].group, guard.ranges[1].group);
  EXPECT_TRUE(guard.coversAllAccesses);
}

TEST(Guard, FollowsParameters) {
  const protocol::Guard guard =
      Workbench(withParameter + "for i in 0 .. n - 1 { a[i] = b[-i] }").prepared().guard;
  EXPECT_EQ(rangesOf(guard), (Strings{"write 0: 0 .. 8*n", "read 1: -8*n + 8 .. 8"}));
  EXPECT_EQ(guard.nonNegative.size(), 2U);
}

TEST(Guard, IgnoresAccessesThatNeverRun) {
  const Workbench bench(withParameter +
                        "for i in 0 .. n { a[i] = 1.0 for j in i + 1 .. 0 { a[j] = b[j] } }");
  EXPECT_EQ(rangesOf(bench.prepared().guard), Strings{"write 0: 0 .. 8*n + 8"});
}

TEST(Guard, FixesTheDistanceOfArraysThatOverlap) {
  const Workbench bench(arrays + "for i in 0 .. 19 { a[i] = b[i] * 0.5 }",
                        {.overlaps = {{1, 0, -32}}});
  const protocol::Guard& guard = bench.prepared().guard;
  ASSERT_EQ(guard.distances.size(), 1U);
  EXPECT_EQ(guard.distances[0].bytes, -32);
  EXPECT_EQ(guard.ranges[0].group, guard.ranges[1].group);
  EXPECT_TRUE(bench.runsAlike(bench.apply("vectorize(i, 4)")));
  EXPECT_NE(bench.refusal("vectorize(i, 8)").find("flow dependence on a"), std::string::npos);
}

TEST(Guard, RefusesALoopThatMayOverwriteItsOwnSizes) {
  const std::string watching = arrays + "watch input 5 bytes 4 ";
  const std::string fill = "for i in 0 .. 9 { x[i] = 0 }";
  const std::string scatter = "for i in 0 .. 9 { a[0 @ sext<i64>(x[i])] = 0.0 }";
  EXPECT_FALSE(Workbench(watching + fill, {.overlaps = {{5, 2, 40}}}).prepared().refusal);
  EXPECT_TRUE(Workbench(watching + fill, {.overlaps = {{5, 2, 36}}}).prepared().refusal);
  EXPECT_TRUE(Workbench(watching + scatter).prepared().refusal);
  EXPECT_FALSE(Workbench(watching + "unwritten " + scatter).prepared().refusal);
}

TEST(Guard, InspectsRowPointers) {
  const PreparedTree prepared =
      Workbench(arrays + "for i in 1 .. 9 { for j in 0 .. 4 { r[i][j] = r[i - 1][j] } }")
          .prepared();
  ASSERT_EQ(prepared.guard.rows.size(), 1U);
  const protocol::RowRanges& rows = prepared.guard.rows[0];
  EXPECT_EQ(textOf(rows.table.begin) + " " + textOf(rows.table.end) + " " + textOf(rows.rowEnd),
            "0 80 40");
  EXPECT_TRUE(prepared.tree.mayAlias.empty());
}

TEST(Guard, ReadsNoRowPointerThatTheOriginalMightSkip) {
  for (const char* body : {"for i in 0 .. 9 { if (x[i] > 99) r[i][0] = 1.0 }",
                           "for i in 0 .. 9 { if (x[i] > 99) r[i + 1][0] = 1.0 r[i][0] = 2.0 }",
                           "array m i32 local m = x[0] "
                           "let k = m { if (k >= 99) { for i in 0 .. 9 { r[i][0] = 1.0 } } }"}) {
    const PreparedTree prepared = Workbench(arrays + body).prepared();
    EXPECT_TRUE(prepared.guard.rows.empty()) << body;
    EXPECT_TRUE(prepared.tree.mayAlias.contains({"r", "r"})) << body;
  }
}

TEST(Guard, FailsBeforeReadingTheTableOfALoopThatDoesNotRun) {
  const protocol::Guard guard =
      Workbench(withParameter + "for t in 1 .. n { for i in 0 .. 9 { r[i][0] = 1.0 } }")
          .prepared()
          .guard;
  EXPECT_EQ(guard.rows.size(), 1U);
  EXPECT_TRUE(std::ranges::any_of(guard.nonNegative, [](auto& s) { return textOf(s) == "n - 1"; }));
}

TEST(Guard, IsNotMadeForAnExitNumberThatReadsAnArray) {
  EXPECT_THROW(Workbench(arrays + "for i in 0 .. 9 { x[i] = 1 } exit x[20]"), Error);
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

TEST(Legality, KnowsThatLanesReadBeforeTheyWrite) {
  const Workbench ahead(arrays + "for i in 0 .. 20 { a[i] = a[i + 1] }");
  EXPECT_TRUE(ahead.runsAlike(ahead.apply("vectorize(i, 4)")));
  EXPECT_EQ(
      Workbench(arrays + "for i in 0 .. 20 { a[i + 1] = a[i] @line(3) }").refusal("vectorize(i,4)"),
      "it breaks the flow dependence on a from line 3 to line 3, carried by i");
}

TEST(Legality, LetsNoDependenceCrossThreadsEvenIfItCommutes) {
  const Workbench bench(arrays + "for i in 0 .. 20 { x[0] = x[0] + x[i + 1] }");
  EXPECT_EQ(bench.refusal("reverse(i)"), "");
  EXPECT_NE(bench.refusal("parallel(i)"), "");
}

TEST(Legality, KeepsALoopAfterTheStatementThatSetsItsControl) {
  const std::string head = arrays + "array m i32 local array more i1 local ";
  EXPECT_NE(
      Workbench(head + "m = x[0] for i in 0 .. 3 { let k = m { if (k >= 9) { a[i] = 1.0 } } }")
          .refusal("lift(i)"),
      "");
  EXPECT_NE(Workbench(head + "more = x[0] > 99 for i in 0 .. 3 { do k { a[i] = 1.0 } while more }")
                .refusal("lift(i)"),
            "");
}

} // namespace
} // namespace loopswap::test

// Nests whose subscripts, bounds, ends or results depend on their data.
#include "tests/support/workbench.h"

#include <algorithm>
#include <fmt/format.h>

namespace loopswap::test {
namespace {

const std::string declared = "inputs 6 array a f64 memory input 0 array b f64 memory input 1 "
                             "array x i32 memory input 2 array y i32 memory input 3 ";

PreparedTree preparedFrom(const std::string& text) { return Workbench(declared + text).prepared(); }

bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST(FixedRanges, FollowFromTheOperations) {
  for (const auto& [subscript, end] :
       std::map<std::string, std::int64_t>{{"sext<i64>(i32(i) / 7)", 15},
                                           {"sext<i64>(i32(i) % 10)", 10},
                                           {"sext<i64>(x[i] & 31)", 32},
                                           {"sext<i64>(max(0, min(x[i], 49)))", 50},
                                           {"zext<i64>(narrow<i8>(x[i]))", 256}}) {
    const Workbench bench(declared + "for i in 0 .. 99 { a[i] = b[0 @ " + subscript + " * 8L] }");
    const protocol::Guard& guard = bench.prepared().guard;
    const auto range = std::ranges::find(guard.ranges, 1U, &protocol::ByteRange::base);
    ASSERT_NE(range, guard.ranges.end()) << subscript;
    EXPECT_EQ(range->begin.constant, 0) << subscript;
    EXPECT_EQ(range->end.constant, 8 * end) << subscript;
    EXPECT_FALSE(guard.readsMemory() || guard.coversAllAccesses) << subscript;
    EXPECT_TRUE(bench.runsAlike(bench.apply("vectorize(i, 4)"))) << subscript;
  }
}

const std::string gather = "a[i] = b[0 @ sext<i64>(x[i]) * 8L]";

TEST(Copying, NeedsRangesForStoresAndNoAddressesAsValues) {
  const auto obstacle = [](const std::string& statement) {
    return preparedFrom("for i in 0 .. 99 { " + statement + " }").whyNotCopyable;
  };
  EXPECT_EQ(obstacle(gather), "");
  EXPECT_EQ(obstacle("a[0 @ sext<i64>(x[0 @ sext<i64>(y[i]) * 4L]) * 8L] = 1.0"),
            "the range of its stores to a is not known");
  EXPECT_EQ(obstacle("a[i] = b[0 @ sext<i64>(x[0 @ sext<i64>(y[i]) * 4L]) * 8L]"),
            "it is not known whether a and b overlap");
}

TEST(Inspections, FindTheRangeOfAGather) {
  const PreparedTree prepared = preparedFrom("for i in 2 .. 99 { " + gather + " }");
  ASSERT_EQ(prepared.guard.inspections.size(), 1U);
  const protocol::Inspection& scan = prepared.guard.inspections[0];
  EXPECT_EQ(scan.steps.constant, 98);
  EXPECT_EQ(scan.columns.at(0).offset.constant, 8);
  EXPECT_EQ(prepared.guard.inspectedRanges.size(), 1U);
  EXPECT_TRUE(prepared.tree.mayAlias.empty());
}

TEST(Inspections, AreLeftOutWhereTheLanguageKeepsArraysApart) {
  const PreparedTree prepared = preparedFrom("distinct a b for i in 0 .. 99 { " + gather + " }");
  EXPECT_FALSE(prepared.guard.readsMemory());
  EXPECT_TRUE(prepared.tree.mayAlias.empty());
}

TEST(Inspections, ReadNothingThatTheOriginalMightSkipOrChange) {
  for (const std::string& text : {"for i in 0 .. 99 { if (y[i] > 5) " + gather + " }",
                                  "for i in 0 .. 99 { " + gather + " x[i + 1] = 3 }",
                                  "array more i1 local do i { if (i <= 99) { " + gather +
                                      " } more[i] = y[i] > 5 } while more[i]"}) {
    const PreparedTree prepared = preparedFrom(text);
    EXPECT_FALSE(prepared.guard.readsMemory()) << text;
    EXPECT_TRUE(prepared.tree.mayAlias.contains({"a", "b"})) << text;
  }
}

std::string compressedRows(const std::string& statement) {
  return "array from i32 local array to i32 local for i in 0 .. 9 { from[i] = y[i] "
         "to[i] = y[i + 1] let m = from[i] { let n = to[i] { for k in m .. n - 1 { " +
         statement + " } } } }";
}

TEST(Inspections, FollowCompressedRows) {
  const PreparedTree prepared = preparedFrom(compressedRows("a[i] = b[0 @ sext<i64>(x[k]) * 8L]"));
  EXPECT_TRUE(std::ranges::any_of(prepared.guard.inspections,
                                  [](auto& inspection) { return inspection.columns.size() == 2; }));
  EXPECT_TRUE(prepared.tree.mayAlias.empty());
}

TEST(Inspections, FollowNoRowsThatAScatterMightMove) {
  const std::string scatter = compressedRows("a[0 @ sext<i64>(x[k]) * 8L] = b[i]");
  EXPECT_TRUE(preparedFrom(scatter).tree.mayAlias.contains({"a", "b"}));
  EXPECT_TRUE(preparedFrom("distinct a y " + scatter).tree.mayAlias.empty());
}

const std::string halving = "array more i1 local for j in 0 .. 28 { do k { x[j] = x[j] / 2 "
                            "y[j] = y[j] + 1 more[j][k] = x[j] > 0 } while more[j][k] }";

TEST(WhileLoops, RunInStepUntilTheLastLaneEnds) {
  const Workbench bench(declared + halving);
  for (const char* schedule : {"vectorize(j, 8)", "vectorize(j, 4, 2, masked)", "jam(j, 3)"})
    EXPECT_TRUE(mentions(bench.loops(schedule), "while alive.any")) << schedule;
}

TEST(WhileLoops, CanBeCutIntoStrips) {
  const Workbench bench(declared + halving);
  EXPECT_TRUE(mentions(bench.loops("tile(k, 3)"), "do k.t { for k in 0 .. 2"));
  EXPECT_TRUE(mentions(bench.loops("unroll(k, 4)"), "do k { unrolled k.u in 0 .. 3"));
  EXPECT_TRUE(mentions(bench.refusal("tile(k, 4); vectorize(k, 4)"), "dependence"));
}

TEST(WhileLoops, StayInOrderWhereOneFeedsTheNext) {
  const Workbench bench(declared + "array more i1 local for j in 1 .. 28 { do k { "
                                   "x[j] = x[j] + x[j - 1] + 1 more[j][k] = x[j] < 200 "
                                   "} while more[j][k] }");
  EXPECT_TRUE(mentions(bench.refusal("vectorize(j, 4)"), "dependence on x"));
}

std::string selecting(const std::string& comparison, int last, const std::string& more = "") {
  return fmt::format("{0} array best i32 local array where i32 local array wins i1 local "
                     "best = 50 where = -1 for i in 3 .. {2} {{ wins[i] = x[i] {1} best "
                     "if (wins[i]) best = x[i] if (wins[i]) where = i32(i) {3} }} "
                     "y[0] = best y[1] = where",
                     declared, comparison, last, more);
}

TEST(Selections, BreakTiesInLanesAsTheyDidInOrder) {
  for (const char* comparison : {"<", "<=", ">", ">="})
    for (const int last : {514, 600}) {
      const Workbench bench(selecting(comparison, last));
      EXPECT_TRUE(bench.runsAlike(bench.apply("vectorize(i, 8, 4)"))) << comparison << last;
    }
}

TEST(Selections, StayInOrderIfTheRunningBestIsUsed) {
  for (const char* use : {"y[i] = best", "y[i] = where", "if (wins[i]) a[0] = a[0] + 1.0"})
    EXPECT_TRUE(mentions(Workbench(selecting("<", 600, use)).refusal("vectorize(i, 8)"), "breaks"))
        << use;
}

TEST(LiveOuts, ComeFromTheLastLaneThatRan) {
  // Whole vectors alone, then with a narrower one, with scalars, and with both.
  for (const int trips : {16, 20, 17, 23})
    for (const char* tail : {"", ", masked"}) {
      const Workbench bench(
          fmt::format("{} array last f64 local array chosen f64 local array previous f64 local "
                      "chosen = 0.0 previous = 2.0 for i in 1 .. {} {{ a[i] = b[i] - previous "
                      "previous = b[i] last = b[i] * 3.0 if (b[i] > 0.5) chosen = b[i] }} "
                      "a[0] = last + chosen * previous",
                      declared, trips + 1));
      EXPECT_TRUE(bench.runsAlike(bench.apply(fmt::format("vectorize(i, 8{})", tail))))
          << trips << tail;
    }
}

} // namespace
} // namespace loopswap::test

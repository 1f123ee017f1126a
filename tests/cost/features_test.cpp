// Each expected count follows from the tree's text; the comments show how.
#include "passes/cost/estimate_time.h"
#include "passes/tree/parse.h"

#include <gmock/gmock.h>

namespace loopswap::cost {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Pair;

Target avx2() { return {.vectorBytes = {32, 16}, .vectorRegisters = 16, .vectorMath = {"exp"}}; }
Target avx512() { return {.vectorBytes = {64, 32, 16}, .vectorRegisters = 32, .cheapMasks = true}; }

Tree treeOf(const std::string& body) {
  return parseTree(R"(
    array a f64 memory input 0
    array b f64 memory input 1
    array c f64 memory input 2
    array f f32 memory input 3
    array n i64 memory input 4
    array r f64 register strides [8] bytes 256
    )" + body);
}

/// Of one iteration of a loop over `i` around the body.
BlockFeatures iterationOf(const std::string& body, const Target& target = avx2()) {
  const Tree tree = treeOf("for i in 0 .. 99 { " + body + " }");
  return threadSectionsOf(tree, target).at(0).blocks.at(0).perRun;
}

BlockFeatures fourLanesOf(const std::string& body, const Target& target = avx2()) {
  return iterationOf("vector l in 0 .. 3 { " + body + " }", target);
}

using Counts = std::map<std::string_view, double>;

Counts operationsOf(const BlockFeatures& features) {
  Counts counts;
  for (const OperationInfo& operation : allOperations())
    if (const double count = features.operations[operation.kind]; count != 0)
      counts[operation.name] = count;
  return counts;
}

TEST(Features, CountEachKindOfScalarOperation) {
  const BlockFeatures floats =
      iterationOf("a[i] = fma(b[i], c[i], sqrt(b[i] / c[i])) - exp(b[i] * c[i]) + -c[i]");
  EXPECT_EQ(operationsOf(floats), (Counts{{"float_add", 2},
                                          {"float_multiply", 1},
                                          {"fma", 1},
                                          {"divide_f64_128", 1},
                                          {"sqrt_f64_128", 1},
                                          {"scalar_call", 1}}));
  // b[i] and c[i] are each loaded once.
  EXPECT_THAT(floats.loads, FieldsAre(2, 0, 0));
  EXPECT_THAT(floats.stores, FieldsAre(1, 0, 0));
  EXPECT_EQ(operationsOf(iterationOf("n[i] = n[i] / 7 + n[i] * n[i] / n[i + 200]")),
            (Counts{{"divide_by_constant", 1},
                    {"integer_multiply", 1},
                    {"integer_divide", 1},
                    {"simple", 1}}));
}

TEST(Features, TakeOnlyARelaxedDivisionByAConstantForAMultiplication) {
  EXPECT_EQ(operationsOf(iterationOf("a[i] = b[i] /~ 3.0")), (Counts{{"float_multiply", 1}}));
  EXPECT_EQ(operationsOf(iterationOf("a[i] = b[i] / 3.0")), (Counts{{"divide_f64_128", 1}}));
}

TEST(Features, CountVectorsInTheTargetsRegisters) {
  const std::string body = "vector l in 0 .. 7 { a[8*i + l] = b[8*i + l] / c[8*i + l] }";
  const BlockFeatures narrow = iterationOf(body, avx2());
  EXPECT_EQ(operationsOf(narrow), (Counts{{"divide_f64_256", 2}}));
  EXPECT_THAT(narrow.loads, FieldsAre(0, 4, 0));
  EXPECT_THAT(narrow.stores, FieldsAre(0, 2, 0));
  EXPECT_EQ(narrow.vectorStreams, 3);
  EXPECT_FALSE(narrow.hasWideOperations);

  const BlockFeatures wide = iterationOf(body, avx512());
  EXPECT_EQ(operationsOf(wide), (Counts{{"divide_f64_512", 1}}));
  EXPECT_THAT(wide.loads, FieldsAre(0, 0, 2));
  EXPECT_THAT(wide.stores, FieldsAre(0, 0, 1));
  EXPECT_TRUE(wide.hasWideOperations);

  EXPECT_EQ(operationsOf(fourLanesOf("f[4*i + l] = sqrt(f[4*i + l])")),
            (Counts{{"sqrt_f32_128", 1}}));
  EXPECT_EQ(operationsOf(fourLanesOf("n[4*i + l] = n[4*i + l] * n[4*i + l]")),
            (Counts{{"vector_multiply_i64", 1}}));
}

TEST(Features, CallForEachLaneUnlessAVectorFormIsAllowedAndExists) {
  EXPECT_EQ(operationsOf(fourLanesOf("a[4*i + l] = exp~(b[4*i + l])")),
            (Counts{{"vector_call", 1}}));
  EXPECT_EQ(operationsOf(fourLanesOf("a[4*i + l] = exp(b[4*i + l])")),
            (Counts{{"scalar_call", 4}}));
  EXPECT_EQ(operationsOf(fourLanesOf("a[4*i + l] = log~(b[4*i + l])")),
            (Counts{{"scalar_call", 4}}));
}

TEST(Features, CountAnExactRoutineByItsRegistersAndOneMore) {
  Target target = avx2();
  target.vectorMathLetters = "db";
  const auto countsIn = [&](int lanes, const std::string& function) {
    const std::string cell = "[" + std::to_string(lanes) + "*i + l]";
    return operationsOf(iterationOf("vector l in 0 .. " + std::to_string(lanes - 1) + " { a" +
                                        cell + " = " + function + "(b" + cell + ") }",
                                    target));
  };
  EXPECT_EQ(countsIn(4, "exp"), (Counts{{"vector_call", 2}}));
  EXPECT_EQ(countsIn(16, "log.errno"), (Counts{{"vector_call", 5}}));
  EXPECT_EQ(countsIn(2, "exp"), (Counts{{"scalar_call", 2}}));
  EXPECT_EQ(countsIn(4, "tan"), (Counts{{"scalar_call", 4}}));
  target.features = "+avx2,-fma,-fma4";
  EXPECT_EQ(countsIn(4, "exp"), (Counts{{"scalar_call", 4}}));
}

TEST(Features, CountShufflesByHowAnAccessCrossesTheLanes) {
  const BlockFeatures reversed = fourLanesOf("a[4*i + l] = b[999 - 4*i - l]");
  EXPECT_EQ(operationsOf(reversed), (Counts{{"reversal", 1}}));
  EXPECT_THAT(reversed.loads, FieldsAre(0, 1, 0));

  const BlockFeatures strided = fourLanesOf("a[4*i + l] = b[i + 1000*l]");
  EXPECT_EQ(operationsOf(strided), (Counts{{"strided_lane", 4}}));
  EXPECT_THAT(strided.loads, FieldsAre(4, 0, 0));
  EXPECT_EQ(strided.laneStreams, 4);
  EXPECT_EQ(strided.vectorStreams, 1);

  // One vector of offsets, and then an element for each lane.
  const BlockFeatures gathered = fourLanesOf("a[4*i + l] = b[0 @ n[4*i + l]]");
  EXPECT_EQ(operationsOf(gathered), (Counts{{"gathered_lane", 4}}));
  EXPECT_THAT(gathered.loads, FieldsAre(4, 1, 0));

  // Four rows are loaded, and each of four registers goes through two stages.
  const BlockFeatures transposed = iterationOf(
      "unrolled u in 0 .. 3 { vector l in 0 .. 3 { r[4*u + l] = b[4*i + u + 1000*l] @id(-1) } }");
  EXPECT_EQ(operationsOf(transposed), (Counts{{"transpose_stage", 8}}));
  EXPECT_THAT(transposed.loads, FieldsAre(4, 0, 0));
  EXPECT_THAT(transposed.stores, FieldsAre(0, 0, 0));

  // Four lanes are halved twice.
  EXPECT_EQ(operationsOf(fourLanesOf("a[i] = b[4*i + l]")), (Counts{{"horizontal_reduction", 2}}));
}

TEST(Features, SortStoresToSomeLanesByHowTheyAreLowered) {
  const std::string testsTarget = "if (a[4*i + l] < b[4*i + l]) a[4*i + l] = b[4*i + l]";
  const std::string testsOther = "if (c[4*i + l] < b[4*i + l]) a[4*i + l] = b[4*i + l]";
  const auto vectorStores = [](const BlockFeatures& features) {
    return std::array{features.stores.vector, features.blendedStores.vector,
                      features.maskedStores.vector};
  };
  EXPECT_THAT(vectorStores(fourLanesOf(testsTarget)), ElementsAre(0, 1, 0));
  EXPECT_THAT(vectorStores(fourLanesOf(testsOther)), ElementsAre(0, 0, 1));
  EXPECT_THAT(vectorStores(fourLanesOf(testsOther, avx512())), ElementsAre(1, 0, 0));
  EXPECT_EQ(operationsOf(fourLanesOf(testsOther)),
            (Counts{{"simple", 1}, {"masked_statement", 1}}));
  EXPECT_EQ(operationsOf(fourLanesOf("if (4*i + l < 398) { a[4*i + l] = 0.0 }")),
            (Counts{{"guard", 1}, {"masked_statement", 1}}));
  EXPECT_EQ(operationsOf(iterationOf("if (b[i] < 0.0) a[i] = 0.0")),
            (Counts{{"simple", 1}, {"predicated_statement", 1}}));
}

TEST(Features, LeaveOutWhatTheCompilerRemoves) {
  // The product of b[0] and b[1] is computed before the loop, and only one store to a[i] is kept.
  const BlockFeatures features = iterationOf("a[i] = c[i] + b[0] * b[1]  a[i] = a[i] + 1.0");
  EXPECT_EQ(operationsOf(features), (Counts{{"float_add", 2}}));
  EXPECT_THAT(features.loads, FieldsAre(1, 0, 0));
  EXPECT_THAT(features.stores, FieldsAre(1, 0, 0));
}

TEST(Features, CountAStallWhereAVectorOverlapsPartOfAStore) {
  EXPECT_EQ(operationsOf(fourLanesOf("a[4*i + l] = b[4*i + l]  c[4*i + l] = a[4*i + l - 1]")),
            (Counts{{"forwarding_stall", 1}}));
  EXPECT_THAT(operationsOf(fourLanesOf("a[4*i + l] = b[4*i + l]  c[4*i + l] = a[4*i + l]")),
              IsEmpty());
}

TEST(Features, CountTheRegistersThatDoNotFit) {
  // Six sums and one loaded value are live at once, and there are six invariant factors.
  const std::string body = "unrolled u in 0 .. 5 { r[u] = fma(a[i], b[u], r[u]) }";
  const auto overflowWith = [&](std::int64_t registers) {
    const BlockFeatures features = iterationOf(body, {.vectorRegisters = registers});
    return std::pair(features.spills, features.reloadedInvariants);
  };
  EXPECT_THAT(overflowWith(13), Pair(0, 0));
  EXPECT_THAT(overflowWith(9), Pair(0, 4));
  EXPECT_THAT(overflowWith(5), Pair(2, 6));
}

TEST(Features, RecordARecurrenceOverThreeIterations) {
  // The two sums do the same operations, so they share their steps.
  const Chains chains = iterationOf("unrolled u in 0 .. 1 { r[u] = r[u] + a[i] * b[u] }").chains;
  EXPECT_THAT(chains.steps, ElementsAre(FieldsAre(OperationKind::FloatMultiply, IsEmpty()),
                                        FieldsAre(OperationKind::FloatAdd, ElementsAre(0)),
                                        FieldsAre(OperationKind::FloatAdd, ElementsAre(0, 1)),
                                        FieldsAre(OperationKind::FloatAdd, ElementsAre(0, 2))));
  EXPECT_THAT(chains.earlierResults, ElementsAre(1, 2));
  EXPECT_THAT(chains.lastResults, ElementsAre(3));
  EXPECT_THAT(iterationOf("a[i] = sqrt(b[i] + c[i])").chains.steps, IsEmpty());
}

TEST(Features, CountLoopEntriesAndRunsInEachThreadSection) {
  const Tree tree = treeOf(R"(
    for t in 0 .. 2 {
      c[t] = 0.0
      parallel i in 0 .. 9 { for j in 0 .. i { a[10*i + j] = 1.0 } }
      for never in 5 .. 4 { b[never] = 2.0 }
    })");
  const std::vector<ThreadSection> sections = threadSectionsOf(tree, avx2());
  const auto block = [](const char* loop, double runs, double trips) {
    return ElementsAre(FieldsAre(loop, runs, trips, testing::_));
  };
  // t is entered once and i three times. j is entered 3 * 10 times, and runs 3 * 55 times.
  EXPECT_THAT(sections, ElementsAre(FieldsAre(0, 0, 4, 0, block("t", 3, 3)),
                                    FieldsAre(3, 10, 30, 30, block("j", 165, 5.5))));
}

TEST(Features, GroupMissesByLevelAndCountScratchThatOtherCoresEvict) {
  const Tree tree = parseTree(R"(
    array large f64 scratch strides [8] bytes 1088
    array small f64 scratch strides [8] bytes 1024)");
  const CacheGeometry caches{.levels = {{"L1", 1024}, {"L2", 2048}, {"L3", 8192}}};
  MissPrediction misses{.levels = {{.streaming = 1, .scattered = 2, .writeBacks = 3},
                                   {.streaming = 4, .scattered = 5, .writeBacks = 6},
                                   {.streaming = 7, .scattered = 8, .writeBacks = 9}},
                        .tlb = {.misses = 10},
                        .references = {{.array = "large", .written = true},
                                       {.array = "large"},
                                       {.array = "large"},
                                       {.array = "small"}}};
  // A core's share of L3 is 1024 bytes. The 17 lines of `large` move twice for the write, and once
  // for both reads.
  EXPECT_THAT(memoryFeatures(tree, misses, caches),
              FieldsAre(FieldsAre(1, 2, 3), FieldsAre(4, 5, 6), FieldsAre(7, 8, 9), 10, 51));

  misses.levels.resize(1);
  const MemoryFeatures oneLevel = memoryFeatures(tree, misses, caches);
  EXPECT_THAT(oneLevel.firstLevel, FieldsAre(0, 0, 0));
  EXPECT_THAT(oneLevel.lastLevel, FieldsAre(1, 2, 3));
}

TEST(Features, PrintAsText) {
  const Tree tree = treeOf("parallel t in 0 .. 1 { for i in 0 .. 49 { c[t] = c[t] + a[i] } }");
  const MissPrediction misses{.levels = {{.streaming = 6.25}, {.scattered = 2}}};
  const Machine machine{avx2(), {.levels = {{"L1", 1024}, {"L2", 8192}}}, 4};
  EXPECT_EQ(printFeatures(featuresOf(tree, misses, machine)), R"(threads 4
serial
  loop_entries 1
parallel
  forks 1
  tasks_per_fork 2
  loop_entries 2
  block in i
    runs 100
    trips 50
    float_add 1
    loads.plain 1
    stores.plain 1
    step 0 float_add, stored earlier
    step 1 float_add after 0, stored earlier
    step 2 float_add after 1, stored last
memory
  first_level.streaming 6.25
  last_level.scattered 2
)");
}

TEST(Flops, CountAnFmaTwiceAndIntegersNever) {
  EXPECT_EQ(countFlops(treeOf(R"(
    for i in 0 .. 9 { a[i] = fma(b[i], c[i], sqrt(b[i]))  n[i] = n[i] * 3 }
    c[0] = a[0] / a[1] - 1.0)")),
            (10 * 3) + 2);
}

} // namespace
} // namespace loopswap::cost

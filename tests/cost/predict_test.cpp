// The weights are round numbers of the tests' own, so that fitting the profile changes no result.
#include "passes/cost/estimate_time.h"
#include "passes/cost/fit_profile.h"
#include "passes/cost/predict.h"
#include "passes/tree/parse.h"

#include <gtest/gtest.h>

namespace loopswap::cost {
namespace {

class Predict : public testing::Test {
protected:
  Predict() {
    profile.operations[OperationKind::FloatAdd] = {.cost = 1, .latency = 3};
    profile.operations[OperationKind::Simple] = {.cost = 1, .latency = 1};
    profile.operations[OperationKind::StridedLane] = {.cost = 1.5};
    profile.operations[OperationKind::DivideF64x128] = {.cost = 5, .latency = 10};
  }

  static BlockFeatures blockWith(const std::map<OperationKind, double>& counts) {
    BlockFeatures block;
    for (const auto& [kind, count] : counts) block.operations[kind] = count;
    return block;
  }

  /// Its block issues in 10 cycles.
  static ThreadSection sectionWithRuns(double runs) {
    return {.blocks = {{.runs = runs, .perRun = blockWith({{OperationKind::FloatAdd, 20}})}}};
  }

  [[nodiscard]] double issueCycles(const BlockFeatures& block) const {
    return predictBlock(block, profile).issueCycles;
  }

  MachineProfile profile{
      .cyclesPerNs = 2,
      .perCycle = {.arithmetic = 2,
                   .computing = 4,
                   .wideComputing = 2.5,
                   .loads = 2,
                   .stores = 1,
                   .instructions = 5},
      .transfers = {.vector = 1.5,
                    .wideVector = 3,
                    .blendedStoreFactor = 2,
                    .maskedStoreFactor = 10,
                    .loadsPerSpill = 4,
                    .storesPerSpill = 0.5},
      .streams = {.followed = 8, .followedWide = 12, .laneWeight = 0.5, .slowdownPerExtra = 0.25},
      .loops = {.instructions = 4,
                .entryCycles = 3,
                .mispredictedExitCycles = 7,
                .reorderWindow = 50},
      .threads = {.forkCycles = 100, .stragglingTasks = 1},
      .missCycles = {.firstLevel = {1, 2}, .middleLevels = {3, 4}, .lastLevel = {5, 6}, .tlb = 7},
      .unhidden = {.serial = 0.5, .chain = 0.125, .streaming = 0.25, .scattered = 0.75}};
};

TEST_F(Predict, ABlockTakesAsLongAsItsBusiestUnit) {
  using enum OperationKind;
  EXPECT_DOUBLE_EQ(issueCycles(blockWith({{FloatAdd, 20}})), 20.0 / 2);

  BlockFeatures shuffling = blockWith({{FloatAdd, 10}, {StridedLane, 20}});
  EXPECT_DOUBLE_EQ(issueCycles(shuffling), (10 + (20 * 1.5)) / 4);
  shuffling.hasWideOperations = true;
  EXPECT_DOUBLE_EQ(issueCycles(shuffling), (10 + (20 * 1.5)) / 2.5);

  // No single unit needs more than 4 cycles for these.
  BlockFeatures balanced = blockWith({{FloatAdd, 8}, {Simple, 8}});
  balanced.loads.plain = 8;
  balanced.stores.plain = 4;
  EXPECT_DOUBLE_EQ(predictBlock(balanced, profile).instructions, 28);
  EXPECT_DOUBLE_EQ(issueCycles(balanced), (28.0 + 4) / 5);
}

TEST_F(Predict, LoadsAndStoresAreWeighedByTheirKind) {
  EXPECT_DOUBLE_EQ(issueCycles({.loads = {1, 2, 3}, .spills = 2, .reloadedInvariants = 5}),
                   (1 + (2 * 1.5) + (3 * 3) + (2 * 4) + 5) / 2);
  EXPECT_DOUBLE_EQ(issueCycles({.stores = {1, 0, 1},
                                .blendedStores = {0, 2, 0},
                                .maskedStores = {0, 1, 0},
                                .spills = 2}),
                   (1 + 3) + (2 * 1.5 * 2) + (1.5 * 10) + (2 * 0.5));
}

TEST_F(Predict, StreamsBeyondThePrefetchersSlowOnlyPipelinedWork) {
  BlockFeatures block = blockWith({{OperationKind::FloatAdd, 20}});
  block.vectorStreams = 8;
  EXPECT_DOUBLE_EQ(issueCycles(block), 10);
  // These count as 6 more streams.
  block.laneStreams = 12;
  EXPECT_DOUBLE_EQ(issueCycles(block), 10 * (1 + (6 * 0.25)));
  block.hasWideOperations = true;
  EXPECT_DOUBLE_EQ(issueCycles(block), 10 * (1 + (2 * 0.25)));
  // The divider's 40 cycles hide half of those 15.
  block.operations[OperationKind::DivideF64x128] = 8;
  EXPECT_DOUBLE_EQ(issueCycles(block), 40 + 7.5);
}

TEST_F(Predict, TheProfileDecidesWhichChainIsLongest) {
  // One recurrence has two additions, and the other a division. The features are extracted once.
  const Tree tree = parseTree(R"(
    array a f64 memory input 0
    array r f64 register strides [8] bytes 16
    for i in 0 .. 99 { r[0] = r[0] + a[i] + 1.0  r[1] = r[1] / a[i] })");
  const BlockFeatures block = threadSectionsOf(tree, {}).at(0).blocks.at(0).perRun;
  EXPECT_DOUBLE_EQ(predictBlock(block, profile).chainCycles, 10);
  profile.operations[OperationKind::FloatAdd].latency = 8;
  EXPECT_DOUBLE_EQ(predictBlock(block, profile).chainCycles, 2 * 8);
}

TEST_F(Predict, TheChainOfAShortLoopIsPartlyHidden) {
  // One addition, which issues in (1 + 4) / 5 cycles and lengthens the chain by 3.
  BlockFeatures sum = blockWith({{OperationKind::FloatAdd, 1}});
  sum.chains = {.steps = {{OperationKind::FloatAdd}, {OperationKind::FloatAdd, {0}}},
                .earlierResults = {0},
                .lastResults = {1}};
  const auto cyclesWith = [&](double trips) {
    const ThreadSection section{.blocks = {{.runs = 1000, .trips = trips, .perRun = sum}}};
    return predict({.sections = {section}}, profile).computeCycles;
  };
  EXPECT_DOUBLE_EQ(cyclesWith(500), 1000 * (3 + 0.125));
  // 25 instructions fill half the reorder window.
  EXPECT_DOUBLE_EQ(cyclesWith(25), 1000 * (1.5 + 0.125));
}

TEST_F(Predict, LoopsCostTheirEntriesAndMispredictedExits) {
  const ThreadSection section{.loopEntries = 10, .variableLoopEntries = 4};
  const TimePrediction time = predict({.sections = {section}}, profile);
  EXPECT_DOUBLE_EQ(time.computeCycles, (10 * 3) + (4 * 7));
  EXPECT_DOUBLE_EQ(time.nanoseconds, 58.0 / 2);
}

TEST_F(Predict, ThreadsShareTasksAndMisses) {
  ThreadSection parallel = sectionWithRuns(450);
  parallel.forks = 2;
  parallel.tasksPerFork = 10;
  const Features features{.sections = {sectionWithRuns(50), parallel},
                          .memory = {.firstLevel = {.streaming = 1000}},
                          .threads = 4};
  // 10 tasks take 3 rounds and 1 more for the straggler, so the section is 2.5 times faster.
  const TimePrediction time = predict(features, profile);
  EXPECT_DOUBLE_EQ(time.computeCycles, 500 + (4500 / 2.5) + (2 * 100));
  // That is 2500 cycles in place of 5000.
  EXPECT_DOUBLE_EQ(time.memoryCycles, 1000.0 / 2);
}

TEST_F(Predict, EachLevelHasItsOwnCostsOfAMiss) {
  const MemoryFeatures memory{.firstLevel = {100, 10, 1},
                              .middleLevels = {200, 20, 2},
                              .lastLevel = {300, 30, 3},
                              .tlbMisses = 40,
                              .coldScratchLines = 50};
  const double streaming = (101 * 1) + (202 * 3) + ((303 + 50) * 5);
  const double scattered = (10 * 2) + (20 * 4) + (30 * 6) + (40 * 7);
  EXPECT_DOUBLE_EQ(predict({.memory = memory}, profile).memoryCycles, streaming + scattered);
}

TEST_F(Predict, StreamingMissesHideBetterThanScatteredOnes) {
  // Computing takes 1000 cycles, and each case has 400 cycles of misses.
  const auto nanosecondsWith = [&](const LineTraffic& misses) {
    return predict({{sectionWithRuns(100)}, {.firstLevel = misses}}, profile).nanoseconds;
  };
  EXPECT_DOUBLE_EQ(nanosecondsWith({.streaming = 400}), (1000 + (0.25 * 400)) / 2);
  EXPECT_DOUBLE_EQ(nanosecondsWith({.scattered = 200}), (1000 + (0.75 * 400)) / 2);
  EXPECT_DOUBLE_EQ(nanosecondsWith({.streaming = 200, .scattered = 100}), (1000 + (0.5 * 400)) / 2);
}

TEST_F(Predict, NothingTakesNoTime) { EXPECT_EQ(predict({}, profile).nanoseconds, 0); }

TEST_F(Predict, TheEstimateOfATreeUsesTheMachinesProfile) {
  const Tree tree = parseTree(R"(
    array a f64 memory input 0
    for i in 0 .. 99 { a[i] = a[i] + 1.0 })");
  const MissPrediction misses{.levels = {{.streaming = 13}}};
  const Machine machine{.caches = {.levels = {{"L1", 1024}}}, .profile = profile};
  // An iteration issues a load, an addition, a store and the loop's 4 instructions.
  const double compute = 3 + (100 * 7.0 / 5);
  EXPECT_DOUBLE_EQ(estimateTime(tree, misses, machine), (compute + (0.25 * 13 * 5)) / 2);
}

TEST_F(Predict, AFitRecoversAWeightFromTimesAndLeavesUnusedOnesAlone) {
  MachineProfile truth = profile;
  truth.operations[OperationKind::DivideF64x128].cost = 9;
  TimedKernel kernel;
  for (const double divisions : {0, 1, 2, 4, 8}) {
    const BlockFeatures block =
        blockWith({{OperationKind::FloatAdd, 20}, {OperationKind::DivideF64x128, divisions}});
    const Features features{.sections = {{.blocks = {{.runs = 100, .perRun = block}}}}};
    kernel.push_back({features, predict(features, truth).nanoseconds});
  }
  const MachineProfile fitted = fitProfile(profile, {&kernel, 1}, 0.001);
  for (const TimedVariant& variant : kernel)
    EXPECT_NEAR(predict(variant.features, fitted).nanoseconds / variant.ns, 1, 0.05);
  EXPECT_GT(fitted.operations[OperationKind::DivideF64x128].cost, 5);
  EXPECT_EQ(fitted.perCycle.stores, profile.perCycle.stores);
  EXPECT_EQ(fitProfile(profile, {&kernel, 1}, 1e6).operations[OperationKind::DivideF64x128].cost,
            5);
}

} // namespace
} // namespace loopswap::cost

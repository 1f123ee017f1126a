#include "passes/cache/analytic/calibrate.h"
#include "passes/cache/analytic/predict_misses.h"
#include "passes/cache/count_instances.h"
#include "passes/cache/rank_loops.h"
#include "passes/cache/simulator/simulate_misses.h"
#include "passes/tree/error.h"
#include "passes/tree/parse.h"
#include "tests/cache/accuracy.h"

#include <cmath>
#include <gmock/gmock.h>

namespace loopswap {
namespace {

using corpus::caches;
using corpus::instantiate;
using corpus::kernelNamed;
using testing::HasSubstr;

auto within(double share, double expected) {
  return testing::DoubleNear(expected, share * expected);
}

Tree vectors(const std::string& body) {
  return parseTree("array a f64 memory input 0 array b f64 memory input 1 "
                   "array x i64 memory input 2 array n i64 local " +
                   body);
}

const std::vector<protocol::Word> alignedBases{1ULL << 32U, 2ULL << 32U, 3ULL << 32U};

MissPrediction predict(const corpus::Instance& instance, const CacheGeometry& geometry = caches()) {
  return predictMisses(instance.tree, geometry, instance.inputs);
}

TEST(Geometry, ReadsWhatItPrints) {
  const CacheGeometry parsed = parseCaches(" l1 = 48KiB/12 , L2=2M/16/128, L3=0, TLB=64M/4/2M");
  EXPECT_EQ(printCaches(parsed), "L1=48K/12/" + std::to_string(hostCaches().levels[0].lineBytes) +
                                     ",L2=2M/16/128,L3=0,TLB=64M/4/2M");
  EXPECT_EQ(parseCaches(printCaches(parsed)), parsed);
  EXPECT_EQ(parseCaches(""), hostCaches());
  EXPECT_EQ(hostCaches().levels.at(0).name, "L1");
}

TEST(Geometry, NamesWhatItCannotRead) {
  for (const std::string text : {"L4=1M", "L1", "L1=", "L1=0", "L1=-1", "L1=32Q", "L1=32K/0",
                                 "L1=32K/8/48", "L1=64/8", "L2=99999G", "L2=1M/8/64/1", "TLB=0"})
    EXPECT_THAT([&] { parseCaches(text); }, testing::ThrowsMessage<Error>(HasSubstr(text)));
}

double instancesOf(const Tree& tree) {
  double count = 0;
  forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor& cursor) {
    if (statement.id >= 0) count += countInstances(cursor, tree.typicalValues());
  });
  return count;
}

TEST(CountInstances, BoxesTrianglesAndEdges) {
  const auto count = [](const std::string& text) { return instancesOf(vectors(text)); };
  EXPECT_EQ(count("param m input 3 typical 70 for i in 1 .. m { for j in 0 .. 8 { a[j] = 0.0 } }"),
            630);
  EXPECT_EQ(count("for i in 0 .. 999 { for j in 0 .. i { a[j] = 0.0 } }"), 500500);
  EXPECT_THAT(count("for i in 1 .. 500 { for j in 1 .. i { for k in 1 .. j { a[k] = 0.0 } } }"),
              within(0.01, 500.0 * 501 * 502 / 6));
  EXPECT_EQ(
      count("for i in 0 .. 999 { for j in 0 .. 9 { if (i >= 123 && i <= 123) { a[j] = 0.0 } } }"),
      10);
  EXPECT_EQ(count("for i in 0 .. 9 { if (i >= 10) { a[i] = 0.0 } }"), 0);
}

TEST(CountInstances, SchedulesKeepTheCount) {
  for (const corpus::Kernel& kernel : corpus::kernels()) {
    const std::int64_t size = corpus::sizeFor(kernel, 4e6);
    const double expected = instancesOf(instantiate(kernel, size).tree);
    for (const std::string& schedule : kernel.schedules)
      EXPECT_THAT(instancesOf(instantiate(kernel, size, schedule).tree), within(0.01, expected))
          << kernel.name << ": " << schedule;
  }
}

TEST(CountInstances, GuessesWhatTheDataDecides) {
  EXPECT_EQ(
      instancesOf(vectors("for i in 0 .. 9 { let m = n[i] { for j in 0 .. m { a[j] = 0.0 } } }")),
      10 * guessedDataBoundIterations);
  EXPECT_EQ(instancesOf(vectors("array more i1 local do k { a[k] = 0.0 } while more[k]")),
            guessedWhileIterations);
}

TEST(Predict, AStreamMissesOncePerLineInTheLevelsThatItOverflows) {
  const MissPrediction prediction =
      predictMisses(vectors("for i in 0 .. 79999 { a[i] = b[i] @line(7) }"), caches());
  for (const std::size_t level : {0, 1}) {
    EXPECT_THAT(prediction.levels[level].misses, within(0.001, 20000));
    EXPECT_THAT(prediction.levels[level].streaming, within(0.001, 20000));
    EXPECT_THAT(prediction.levels[level].writeBacks, within(0.001, 10000));
  }
  EXPECT_EQ(prediction.levels[2].misses, 0) << "the data is still there from the last call";
  EXPECT_EQ(prediction.tlb.misses, 0);
  EXPECT_EQ(prediction.accesses, 160000);
  ASSERT_EQ(prediction.byLine().size(), 1U);
  EXPECT_EQ(prediction.byLine()[0].line, 7U);
  EXPECT_THAT(prediction.byLine()[0].levels[0].misses, within(0.001, 20000));
}

TEST(Predict, BlamesTheColumnWalk) {
  const MissPrediction prediction = predict(instantiate(kernelNamed("transpose"), 3001));
  constexpr double cells = 3001.0 * 3001;
  ASSERT_EQ(prediction.references.size(), 2U);
  EXPECT_EQ(prediction.references[1].array, "b");
  EXPECT_THAT(prediction.references[0].misses[0], within(0.01, cells / 8));
  EXPECT_THAT(prediction.references[1].misses[0], within(0.01, cells));
  EXPECT_THAT(prediction.levels[0].scattered, within(0.01, cells));
  EXPECT_THAT(prediction.tlb.misses, within(0.05, cells));
}

TEST(Predict, KnowsAStencilsLayerCondition) {
  const auto linesPerPoint = [](std::int64_t size) {
    const auto points = static_cast<double>(16 * size * size);
    return 8 * predict(instantiate(kernelNamed("jacobi"), size)).levels[0].misses / points;
  };
  EXPECT_THAT(linesPerPoint(700), within(0.02, 2));
  EXPECT_THAT(linesPerPoint(2100), within(0.02, 4));
}

TEST(Predict, SeesConflictsAtAPowerOfTwoStride) {
  const LevelPrediction padded = predict(instantiate(kernelNamed("matrix_vector"), 264)).levels[0];
  const LevelPrediction plain = predict(instantiate(kernelNamed("matrix_vector"), 256)).levels[0];
  EXPECT_THAT(padded.misses, within(0.15, 264.0 * 264 / 8));
  EXPECT_THAT(plain.misses, within(0.05, 256.0 * 256));
  EXPECT_GT(plain.conflicts, 0.8 * plain.misses);
}

TEST(Predict, SeesConflictsBetweenArraysThatMoveInStep) {
  std::string arrays;
  std::string sum = "0.0";
  std::vector<protocol::Word> aligned;
  std::vector<protocol::Word> staggered;
  for (protocol::Word k = 0; k < 12; ++k) {
    arrays += "array a" + std::to_string(k) + " f64 memory input " + std::to_string(k) + " ";
    sum += " + a" + std::to_string(k) + "[i]";
    aligned.push_back((k + 1) << 24U);
    staggered.push_back(aligned.back() + (k * 320));
  }
  const Tree tree = parseTree(arrays + "for i in 0 .. 7999 { a0[i] = " + sum + " }");
  for (const auto& [inputs, misses] : {std::pair(aligned, 96000), std::pair(staggered, 12000)}) {
    EXPECT_THAT(predictMisses(tree, caches(), inputs).levels[0].misses, within(0.02, misses));
    EXPECT_THAT(simulateMisses(tree, caches(), inputs).misses[0].misses, within(0.02, misses));
  }
}

TEST(Predict, FindsTheRowsOfAFlatArray) {
  const corpus::Instance shaped = instantiate(kernelNamed("transpose"), 300);
  const Tree flat =
      vectors("for i in 0 .. 299 { for j in 0 .. 299 { b[300*j + i] = a[300*i + j] } }");
  EXPECT_THAT(predictMisses(flat, caches(), shaped.inputs).levels[0].misses,
              within(0.001, predict(shaped).levels[0].misses));
}

TEST(Predict, GivesIndirectAccessesARange) {
  const Tree gather = vectors("for i in 0 .. 79999 { a[i] = b[0 @ x[i]] }");
  const LevelPrediction level = predictMisses(gather, caches()).levels[0];
  EXPECT_THAT(level.fewest, within(0.01, 20000));
  EXPECT_THAT(level.misses, within(0.01, 30000));
  EXPECT_THAT(level.most, within(0.01, 100000));
  EXPECT_THAT(simulateInDetail(gather, caches(), alignedBases).guessedShare,
              within(0.001, 1.0 / 3));
}

TEST(Predict, NeitherOverflowsNorSlowsOnHugeSizes) {
  const Tree tree =
      vectors("for i in 0 .. 4000000000000000000 { for j in 0 .. 4000000000000000000 {"
              "  for k in j .. 4000000000000000000 { a[i] = b[k] + b[j] } } }");
  const double misses = predictMisses(tree, caches()).levels[0].misses;
  EXPECT_THAT(misses, within(0.1, 6.4e55 / 2 / 8));
  EXPECT_THAT(simulateMisses(tree, caches(), alignedBases).misses[0].misses, within(0.5, misses));
}

TEST(Predict, NothingInMemoryMissesNothing) {
  for (const char* body :
       {"", "for i in 0 .. 99 { n[i] = 1 }", "for i in 0 .. -1 { a[i] = 1.0 }"}) {
    EXPECT_EQ(predictMisses(vectors(body), caches()).levels[0].misses, 0);
    EXPECT_EQ(simulateMisses(vectors(body), caches(), alignedBases).misses[0].misses, 0);
  }
}

/// A slice of `model_benchmark accuracy`, with caches and arrays an eighth of the size.
TEST(Predict, AgreesWithTheSimulator) {
  const CacheGeometry small = parseCaches("L1=4K/8/64,L2=64K/8/64,L3=0");
  std::array<std::vector<double>, 2> errors;
  for (const corpus::Kernel& kernel : corpus::kernels()) {
    for (const std::string& schedule : kernel.schedules) {
      const auto levels =
          corpus::compare(instantiate(kernel, corpus::sizeFor(kernel, 192e3), schedule), small);
      for (const std::size_t level : {0, 1})
        if (levels[level].counts) errors[level].push_back(levels[level].error());
    }
  }
  for (const std::vector<double>& level : errors) {
    EXPECT_GT(level.size(), 50U);
    EXPECT_LT(corpus::quantile(level, 0.5), 0.05);
    EXPECT_LT(corpus::quantile(level, 0.9), 0.25);
  }
}

CacheGeometry cascadeLake() { return parseCaches("L1=32K/8/64,L2=1M/16/64,L3=0,TLB=6M/12/4K"); }

Tree sweepsOver(int kibibytes) {
  return vectors("for t in 0 .. 9 { for i in 0 .. " + std::to_string((kibibytes * 128) - 1) +
                 " { a[i] = 1.0 } }");
}

TEST(PredictOnHardware, MissesSetInGraduallyAsDataFillsACache) {
  const auto missRate = [](int kibibytes, const CacheGeometry& geometry = cascadeLake()) {
    return predictOnHardware(sweepsOver(kibibytes), geometry).levels[1].misses /
           (160.0 * kibibytes);
  };
  EXPECT_LT(missRate(256), 1e-4);
  EXPECT_THAT(missRate(1000), testing::AllOf(testing::Gt(0.15), testing::Lt(0.35)));
  EXPECT_THAT(missRate(1280), testing::AllOf(testing::Gt(0.5), testing::Lt(0.7)));
  EXPECT_GT(missRate(4096), 0.99);
  EXPECT_EQ(predictMisses(sweepsOver(1000), cascadeLake()).levels[1].misses, 0);
  // A huge page covers all of the sets.
  EXPECT_EQ(missRate(1000, parseCaches("L1=32K/8/64,L2=1M/16/64,L3=0,TLB=64M/8/2M")), 0);
}

TEST(PredictOnHardware, GoesFromWarmToColdWithWhatRunsInBetween) {
  const Tree sweeps = sweepsOver(256);
  const auto after = [&](double kibibytes) {
    return predictOnHardware({{{&sweeps}}}, cascadeLake(), 1024 * kibibytes).levels[1];
  };
  EXPECT_LT(after(0).misses, 1);
  EXPECT_THAT(after(0).coldMisses(), within(0.01, 4096));
  EXPECT_THAT(after(800).misses, testing::AllOf(testing::Gt(500), testing::Lt(2000)));
  EXPECT_THAT(after(8192).misses, within(0.01, 4096));
}

TEST(PredictOnHardware, NestsInTurnsShareOrEvictEachOthersData) {
  const Tree sweeps = sweepsOver(256);
  const Tree large = sweepsOver(8192);
  const auto missesWith = [&](const Tree& other, protocol::Word address) {
    const std::vector<protocol::Word> inputs{address, 0, 0};
    return predictOnHardware({{{&sweeps, alignedBases}, {&other, inputs}}}, cascadeLake())
        .levels[1]
        .coldMisses();
  };
  EXPECT_THAT(missesWith(sweeps, alignedBases[0]), within(0.01, 4096));
  EXPECT_THAT(missesWith(sweeps, alignedBases[1]), within(0.01, 2 * 4096));
  EXPECT_THAT(missesWith(large, alignedBases[1]), within(0.001, 4096 + (10 * 131072)));
}

TEST(PredictOnHardware, KeepsWhatTheLastIterationOfACallStillUses) {
  const Tree tree = vectors("for i in 0 .. 99 { for j in 0 .. 8191 { a[8192*i + j] = b[j] } }");
  const MissPrediction prediction = predictOnHardware(tree, cascadeLake());
  EXPECT_LT(prediction.ofArray(0, "b")[1].misses, 1);
  EXPECT_THAT(prediction.ofArray(0, "a")[1].misses, within(0.01, 102400));
}

TEST(PredictOnHardware, CountsTheLinesThatPageWalksRead) {
  // Two rows of 16 KiB share a line of page table entries.
  const Tree columns = vectors("for j in 0 .. 99 { for i in 0 .. 3999 { a[2056*i + j] = 1.0 } }");
  EXPECT_THAT(predictMisses(columns, cascadeLake()).levels[0].misses, within(0.01, 4e5));
  EXPECT_THAT(predictOnHardware(columns, cascadeLake()).levels[0].misses, within(0.01, 6e5));
}

TEST(Simulate, TellsTheMissesOfEachArrayAndLine) {
  for (const int size : {100'000, 10'000'000}) {
    const Tree tree =
        vectors("for i in 0 .. " + std::to_string(size - 1) +
                " { a[i] = b[8*i] @line(3) a[i] = a[i] + b[8*i + 800000000] @line(4) }");
    const protocol::Simulation simulation = simulateMisses(tree, caches(), alignedBases);
    EXPECT_EQ(simulation.sampledShare < 1, size > 100'000);
    const auto misses = [](std::uint32_t line, const char* array, double count) {
      using protocol::ArrayMisses;
      return AllOf(
          testing::Field(&ArrayMisses::line, line), testing::Field(&ArrayMisses::array, array),
          testing::ResultOf([](const ArrayMisses& entry) { return entry.simulated.at(0).misses; },
                            within(0.01, count)));
    };
    EXPECT_THAT(simulation.byArray, ElementsAre(misses(3, "a", size / 8.0), misses(3, "b", size),
                                                misses(4, "b", size)));
  }
}

TEST(Simulate, ReplacesTheLeastRecentlyUsedLineOfASet) {
  const auto misses = [](int lines) {
    const Tree tree = vectors("for i in 1 .. " + std::to_string(lines) + " { a[512*i] = 0.0 }");
    return simulateMisses(tree, caches(), alignedBases).misses[0].misses;
  };
  EXPECT_EQ(misses(8), 0);
  EXPECT_EQ(misses(9), 9);
}

TEST(Simulate, UsesTheRealAddressesAndParameters) {
  const Tree tree = vectors("param m input 3 typical 1 "
                            "for i in 1 .. m { vector v in 0 .. 3 { a[512*i + v] = 0.0 } }");
  const DetailedSimulation aligned = simulateInDetail(tree, caches(), {{4096, 0, 0, 100}});
  EXPECT_EQ(aligned.accesses, 100);
  EXPECT_EQ(aligned.levels[0].misses, 100);
  EXPECT_EQ(simulateInDetail(tree, caches(), {{4096 + 48, 0, 0, 100}}).levels[0].misses, 200);
}

TEST(Simulate, SamplesComeCloseToTheWhole) {
  for (const char* name : {"product", "two_products", "elimination"}) {
    const corpus::Instance instance = instantiate(kernelNamed(name), 150);
    const auto whole = simulateInDetail(instance.tree, caches(), instance.inputs, 1e12);
    const auto sampled = simulateInDetail(instance.tree, caches(), instance.inputs, 1e6);
    EXPECT_EQ(whole.sampledShare, 1);
    EXPECT_LT(sampled.sampledShare, 0.5);
    EXPECT_LT(sampled.levels[0].samplingError, 0.25 * whole.levels[0].misses);
    EXPECT_THAT(
        sampled.levels[0].misses,
        testing::DoubleNear(whole.levels[0].misses, (0.01 * whole.levels[0].misses) +
                                                        (2 * sampled.levels[0].samplingError)))
        << name;
  }
}

TEST(RankLoops, PutsTheUnitStrideLoopInnermost) {
  const std::vector<LoopCost> costs = rankLoops(
      vectors("array c f64 memory input 3 for i in 0 .. 799 { for j in 0 .. 799 { for k in 0 .. "
              "799 { c[800*i + j] = c[800*i + j] + a[800*i + k] * b[800*k + j] } } }"),
      64);
  ASSERT_EQ(costs.size(), 3U);
  EXPECT_EQ(costs[0].counter + costs[1].counter + costs[2].counter, "ikj");
  EXPECT_DOUBLE_EQ(costs[2].lines, 800.0 * 800 * (100 + 100 + 1));
}

class Calibrate : public testing::Test {
protected:
  /// One reading of L1, as a multiple of what the model predicts.
  Calibration given(double factor, bool fromHardware, double ns = 1e5) {
    const double misses = factor * predictMisses(stream, caches()).levels[0].misses;
    return calibrate({{{&stream, {"original", ns, {{"L1", misses}}, fromHardware}}}}, caches());
  }

  Tree stream = vectors("for i in 0 .. 799999 { a[i] = b[i] }");
};

TEST_F(Calibrate, GivesEachDifferenceItsVerdict) {
  EXPECT_EQ(given(1.1, true).verdicts.at(0).finding, "agrees");
  EXPECT_EQ(given(0.1, true).verdicts.at(0).finding, "prefetch");
  EXPECT_EQ(given(0.1, false).verdicts.at(0).finding, "fewer misses than predicted");
  EXPECT_EQ(given(6, true).verdicts.at(0).finding, "conflict misses");
  EXPECT_EQ(given(6, true, 1e9).verdicts.at(0).finding, "not memory-bound");
  EXPECT_TRUE(given(6, true).finds(Cause::Conflicts));
  EXPECT_FALSE(given(1, true).finds(Cause::Conflicts));
  EXPECT_TRUE(given(1, true, 1e9).finds(Cause::NotMemoryBound));
  EXPECT_FALSE(given(1, true).finds(Cause::NotMemoryBound));
  for (const double factor : {0.1, 1.0, 6.0}) EXPECT_EQ(given(factor, true).caches, caches());
}

TEST_F(Calibrate, AllowsOnlyForWhatTheSourceOfAReadingCanHide) {
  const double misses = predictMisses(stream, caches()).levels[0].misses;
  const auto findingOn = [&](const protocol::Measurement& measurement) {
    return calibrate({{{&stream, measurement}}}, caches()).verdicts.at(0).finding;
  };
  EXPECT_EQ(findingOn({"original", 1e5, {{"L1", misses / 10}}, true, {"L1"}}),
            "fewer misses than predicted");
  protocol::Measurement sampled{"original", 1e5, {{"L1", 2 * misses}}};
  EXPECT_EQ(findingOn(sampled), "conflict misses");
  sampled.samplingErrors = {{"L1", misses}};
  EXPECT_EQ(findingOn(sampled), "agrees");
}

TEST_F(Calibrate, LetsNoKnownTraitOfHardwareSteerTheSearch) {
  const CacheGeometry machine = parseCaches("L1=32K/8/64,L2=1M/16/64,L3=0,TLB=6M/12/4K");
  const auto expect = [&](const std::string& loops, protocol::LevelMisses counted,
                          const std::string& finding) {
    const Tree tree = vectors(loops);
    const protocol::Measurement reading{"original", 1e3, {counted}, true, {counted.level}};
    const Calibration calibration = calibrate({{{&tree, reading}}}, machine);
    EXPECT_EQ(calibration.verdicts.at(0).finding, finding) << loops;
    EXPECT_EQ(calibration.caches, machine) << loops;
    EXPECT_FALSE(calibration.finds(Cause::Conflicts) || calibration.finds(Cause::LessCapacity));
    // The simulator has none of these traits.
    EXPECT_NE(calibrate({{{&tree, {"original", 1e3, {counted}}}}}, machine).verdicts.at(0).finding,
              finding);
  };
  expect("for i in 0 .. 19999 { a[i] = b[i] }", {"L2", 5000}, "cold start");
  expect("for t in 0 .. 99 { for i in 0 .. 59999 { a[i] = b[i] } }", {"L2", 8e5}, "nearly full");
  expect("for i in 0 .. 799999 { a[i] = b[i] }", {"TLB", 7}, "huge pages");
  expect("for t in 0 .. 99 { for i in 0 .. 59999 { a[i] = b[i] } }", {"L2", 0},
         "like an ideal cache");
}

TEST_F(Calibrate, ComparesEachSourceWithItsOwnPrediction) {
  const Tree sweeps = sweepsOver(1000);
  const double real = predictOnHardware(sweeps, cascadeLake()).levels[1].misses;
  const auto findingsOn = [&](const protocol::Measurement& measurement) {
    std::vector<std::string> findings;
    for (const auto& verdict : calibrate({{{&sweeps, measurement}}}, cascadeLake()).verdicts)
      findings.push_back(verdict.level + " " + verdict.finding);
    return findings;
  };
  EXPECT_THAT(findingsOn({"original", 1e3, {{"L2", real}}, true}),
              testing::ElementsAre("L2 agrees"));
  EXPECT_THAT(findingsOn({"original", 1e3, {{"L2", real}}}),
              testing::ElementsAre(testing::Ne("L2 agrees")));
  protocol::Measurement partly{"original", 1e3, {{"L1", 160000}}, true};
  partly.simulatedMisses = {{"L1", 1}, {"L2", 0}};
  EXPECT_THAT(findingsOn(partly), testing::ElementsAre("L1 agrees", "L2 agrees"));
}

TEST_F(Calibrate, StillBlamesMoreMissesThanAColdStartExplains) {
  const Tree small = vectors("for t in 0 .. 99 { for i in 0 .. 19999 { a[i] = b[i] } }");
  const CacheGeometry machine = parseCaches("L1=32K/8/64,L2=1M/16/64,L3=0");
  EXPECT_THAT(predictMisses(small, machine).levels[1].keptFromLastCall, within(0.01, 5000));
  EXPECT_TRUE(calibrate({{{&small, {"original", 1e3, {{"L2", 5e5}}, true}}}}, machine)
                  .finds(Cause::LessCapacity));
}

TEST_F(Calibrate, DoesNotCallItAgreementIfOnlyTheRangeOfIndirectAccessesFits) {
  const Tree gather = vectors("for i in 0 .. 799999 { a[i] = b[0 @ 8L * fptosi<i64>(a[i])] }");
  const double misses = predictMisses(gather, caches()).levels[0].misses;
  const auto findingAt = [&](double factor) {
    return calibrate({{{&gather, {"original", 1e5, {{"L1", factor * misses}}}}}}, caches())
        .verdicts.at(0)
        .finding;
  };
  EXPECT_EQ(findingAt(1.1), "agrees");
  EXPECT_EQ(findingAt(3), "depends on data");
}

TEST_F(Calibrate, WeighsMissesByWhatWasMeasured) {
  const MissPrediction plain = predictMisses(stream, caches());
  const auto weightAfter = [&](const Calibration& calibration) {
    return calibration.corrected(plain, stream).levels[0].misses / plain.levels[0].misses;
  };
  EXPECT_EQ(weightAfter(given(1.1, true)), 1);
  EXPECT_THAT(weightAfter(given(3, false)), within(0.01, 3));
  EXPECT_THAT(weightAfter(given(0.5, true)), within(0.01, 0.5));
  EXPECT_EQ(weightAfter(given(1, true, 1e9)), 0);
}

TEST_F(Calibrate, BlamesNoCacheWhereTripCountsWereGuessed) {
  const Tree rows = vectors("for i in 0 .. 9999 { n[i] = x[i] let m = n[i] {"
                            "  for k in 0 .. m { a[k] = 0.0 } } }");
  const Calibration calibration = calibrate({{{&rows, {"", 1e5, {{"L1", 1e7}}}}}}, caches());
  EXPECT_EQ(calibration.verdicts.at(0).finding, "depends on data");
  EXPECT_EQ(calibration.caches, caches());
  EXPECT_TRUE(calibration.diagnoses.empty());
}

TEST_F(Calibrate, IgnoresReadingsThatMeanNothing) {
  const protocol::Measurement odd{"original", 1, {{"L9", 1}, {"L1", -1}, {"L2", std::nan("")}}};
  EXPECT_TRUE(calibrate({{{&stream, odd}}}, caches()).verdicts.empty());
}

/// A search over tile sizes, told that the caches are four times their size.
TEST_F(Calibrate, CorrectsACacheThatWasOverstated) {
  const CacheGeometry real = parseCaches("L1=8K/8/64,L2=64K/8/64,L3=0");
  const CacheGeometry told = parseCaches("L1=32K/8/64,L2=256K/8/64,L3=0");
  std::vector<corpus::Instance> candidates;
  for (const int tile : {100, 200, 400, 800, 1600, 3200, 6400, 12800})
    candidates.push_back(instantiate(kernelNamed("all_pairs"), 12800,
                                     "tile(j, " + std::to_string(tile) + "); interchange(i, j.t)"));
  // The largest tile that misses hardly more than the smallest.
  const auto bestFor = [&](const CacheGeometry& geometry) {
    const double fewest = predict(candidates[0], geometry).levels[0].misses;
    return &*std::find_if(candidates.rbegin(), candidates.rend(),
                          [&](const corpus::Instance& candidate) {
                            return predict(candidate, geometry).levels[0].misses < 2 * fewest;
                          });
  };
  ASSERT_NE(bestFor(told), bestFor(real));

  std::vector<Observation> observations;
  Calibration calibration{told};
  for (int round = 0; round < 3; ++round) {
    const corpus::Instance& tried = *bestFor(calibration.caches);
    observations.push_back(
        {&tried.tree, {"", 1e6, simulateMisses(tried.tree, real, tried.inputs).misses}});
    calibration = calibrate(observations, told, tried.inputs);
  }
  EXPECT_EQ(bestFor(calibration.caches), bestFor(real));
  EXPECT_EQ(calibration.verdicts.at(0).finding, "less capacity than assumed");
}

} // namespace
} // namespace loopswap

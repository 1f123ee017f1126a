// What the engine writes to a trace.
#include "tests/runtime/planned_schedules.h"
#include "tests/runtime/scratch_directory.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;
using protocol::JobKind;

TEST(Trace, HasSimulatedMissesForEveryVariantThatRan) {
  const ScratchDirectory directory;
  SimulatedProcess process(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}});
  while (process.runs["best"] < 20) process.call();
  process.exit();
  std::map<int, nlohmann::json> results;
  for (const auto& result : recordsOf(directory / "t", "result"))
    results[result["variant"]] = result;
  for (const auto& variant : recordsOf(directory / "t", "variant")) {
    const nlohmann::json& result = results.at(variant["variant"]);
    EXPECT_EQ(result["calls"], process.runs[variant["schedule"]]);
    if (result["calls"] == 0) continue;
    EXPECT_EQ(result["source"], "simulated");
    EXPECT_EQ(result["measured"][0]["misses"], process.schedule(variant["schedule"]).ns);
  }
  const double savedNs = 3e6 * process.runs["good"] + 3.2e6 * 20 - 36e6;
  const double dispatchNs =
      savedNs - double(recordsOf(directory / "t", "summary").back()["saved_ns"]);
  EXPECT_THAT(dispatchNs / (process.runs["good"] + process.runs["original"]),
              AllOf(Gt(30), Lt(100)));
  EXPECT_EQ(recordsOf(directory / "t", "swap").size(), 2);
  EXPECT_EQ(recordsOf(directory / "t", "end").size(), 1);
}

/// Checks the last summary against a clock. Returns the time really saved.
double expectTrueSummary(SimulatedProcess& process, const std::filesystem::path& trace,
                         double plainNs) {
  const double tookNs = process.elapsedNs();
  process.exit();
  const nlohmann::json summary = recordsOf(trace, "summary").back();
  const double netNs =
      double(summary["saved_ns"]) - double(summary["blocked_ns"]) - double(summary["shared_ns"]);
  EXPECT_NEAR(netNs, plainNs - tookNs, 0.02 * plainNs);
  EXPECT_LT(summary["run_ns"], 1.02 * tookNs);
  return plainNs - tookNs;
}

TEST(Trace, ClaimsNoSavingForAMachineThatGotFaster) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 4e6}, {"good", 3e6}},
                           {{"LOOPSWAP_TRACE", directory / "t"}});
  double plainNs = 0;
  for (int call = 0; call < 3000; ++call) {
    if (call == 200)
      for (const char* name : {"original", "good"}) process.schedule(name).ns *= 0.8;
    plainNs += process.schedule("original").ns;
    process.call();
  }
  EXPECT_GT(expectTrueSummary(process, directory / "t", plainNs), 0.2 * plainNs);
  EXPECT_NEAR(recordsOf(directory / "t", "result").back()["speedup"], 4.0 / 3, 0.01);
}

TEST(Trace, ClaimsNoMoreThanTheOriginalTakesIfItsBatchesMetHeavyCalls) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 1000}, {"good", 400}},
                           {{"LOOPSWAP_TRACE", directory / "t"}});
  process.computes = false;
  while (process.compiled().empty() || process.liveCode == 0) process.call();
  process.schedule("original").ns = 15'000;
  process.runFor(300 * millisecond);
  process.exit();
  const double savedNs = recordsOf(directory / "t", "summary").back()["saved_ns"];
  ASSERT_GT(process.runs["good"], 100'000);
  EXPECT_THAT(savedNs / process.runs["good"], AllOf(Gt(450), Lt(3000)));
}

TEST(Trace, ClaimsNoMoreThanShortCallsSaveIfLoneSamplesSeemLonger) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 1000}, {"good", 400}},
                           {{"LOOPSWAP_TRACE", directory / "t"}});
  process.computes = false;
  process.loneSampleNs = 300;
  process.runFor(10 * millisecond);
  process.idle(200 * millisecond);
  process.runFor(200 * millisecond);
  process.exit();
  const double savedNs = recordsOf(directory / "t", "summary").back()["saved_ns"];
  ASSERT_GT(process.runs["good"], 100'000);
  EXPECT_THAT(savedNs / process.runs["good"], AllOf(Gt(450), Lt(600)));
}

TEST(Trace, CountsTheWorkersTimeOnAJobThatNeverEnded) {
  const ScratchDirectory directory;
  SimulatedProcess process(someFaster,
                           {{"LOOPSWAP_TRACE", directory / "t"}, {"LOOPSWAP_COUNTERS", "off"}});
  process.proposeNs = 60 * second;
  process.runFor(3 * second);
  process.exit();
  EXPECT_GT(process.workerNs, 0.5 * second);
  EXPECT_NEAR(recordsOf(directory / "t", "summary").back()["worker_ns"], process.workerNs,
              0.01 * second);
}

TEST(Trace, CountsEachCallAtItsOwnSize) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 4e6}, {"good", 2e6}},
                           {{"LOOPSWAP_TRACE", directory / "t"}});
  process.computes = false;
  process.region.estimateWork = [](const Word* frame) { return static_cast<double>(frame[N]); };
  double plainNs = 0;
  for (int n = 3000; n > 0; --n) {
    plainNs += 4e3 * n;
    process.call(n);
  }
  EXPECT_GT(expectTrueSummary(process, directory / "t", plainNs), 0.4 * plainNs);
}

TEST(Trace, CountsTheWorkersTimeOnTheApplicationsProcessorAsLost) {
  const ScratchDirectory directory;
  SimulatedProcess process(many(1e6, 1e6, 0, 60),
                           {{"LOOPSWAP_TRACE", directory / "t"}, {"LOOPSWAP_BUDGET", "20"}});
  process.hasIdleProcessor = process.computes = false;
  for (int call = 0; call < 3000; ++call) process.call();
  EXPECT_LT(expectTrueSummary(process, directory / "t", 3000 * 1e6), -0.2 * second);
}

TEST(Trace, SaysHowLongJobsWaitedForAnIdleProcessor) {
  for (const bool idle : {true, false}) {
    const ScratchDirectory directory;
    SimulatedProcess process(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}});
    process.computes = false;
    process.hasIdleProcessor = idle;
    process.runFor(2 * second);
    const double beforeExitNs = process.workerNs;
    process.exit();
    EXPECT_NEAR(recordsOf(directory / "t", "end").back()["held_back_ns"], idle ? 0 : 2 * second,
                0.3 * second);
    EXPECT_NEAR(recordsOf(directory / "t", "summary").back()["exit_worker_ns"],
                process.workerNs - beforeExitNs, millisecond);
    if (!idle) EXPECT_GT(process.workerNs, beforeExitNs);
  }
}

TEST(Trace, HoldsUpTheExitOnlyToSimulate) {
  const ScratchDirectory directory;
  SimulatedProcess process(someFaster,
                           {{"LOOPSWAP_TRACE", directory / "t"}, {"LOOPSWAP_COUNTERS", "off"}});
  process.compileNs = second;
  process.runFor(100 * millisecond);
  ASSERT_THAT(process.compiled(), Not(IsEmpty()));
  const double ranNs = process.elapsedNs();
  process.exit();
  EXPECT_LT(process.elapsedNs() - ranNs, 50 * millisecond);
}

TEST(Trace, UsesHardwareCountersWhenThereAreAny) {
  const ScratchDirectory directory;
  SimulatedProcess process(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}},
                           {.processors = 2, .counterNames = {"L2"}, .counterLevels = {"L2"}});
  process.missRate = 0.01;
  process.runFor(second);
  process.exit();
  const nlohmann::json last = recordsOf(directory / "t", "result").back();
  EXPECT_EQ(last["source"], "hardware");
  EXPECT_NEAR(last["measured"][0]["misses"], 2e4, 1);
  EXPECT_EQ(recordsOf(directory / "t", "samples").front()["counts"][0][0], 4e4);
  EXPECT_EQ(last["simulated"][0]["misses"], last["median_ns"]);
}

TEST(Trace, WithoutOneOnlyLevelsThatAreNotCountedNeedTheSimulator) {
  const auto simulationsWith = [](const std::vector<std::string>& levels) {
    SimulatedProcess process(someFaster, {},
                             {.processors = 2, .counterNames = levels, .counterLevels = levels});
    process.missRate = 0.01;
    process.runFor(second);
    return countOf(process, JobKind::Simulate);
  };
  EXPECT_LT(simulationsWith({"L1", "L2"}), simulationsWith({"L1"}));
}

TEST(Trace, EstimatesTheTimeOfCallsDuringABackOff) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 4e3}}, {{"LOOPSWAP_TRACE", directory / "t"}});
  process.computes = false;
  while (process.elapsedNs() < 2 * second) {
    process.call();
    process.idle(4e3);
  }
  process.exit();
  const nlohmann::json last = recordsOf(directory / "t", "summary").back();
  EXPECT_LT(last["run_ns"], 0.1 * second);
  EXPECT_NEAR(double(last["run_ns"]) + double(last["estimated_unwatched_ns"]), second,
              0.15 * second);
}

TEST(Trace, HasSimulatedMissesWhereTheCountersGaveNone) {
  const ScratchDirectory directory;
  SimulatedProcess process(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}},
                           {.processors = 2, .counterNames = {"L2"}, .counterLevels = {"L2"}});
  process.runFor(second);
  process.exit();
  EXPECT_EQ(recordsOf(directory / "t", "result").back()["source"], "simulated");
}

TEST(Trace, JudgesTheCountsOfVariantsTimedAfterTheLastProposal) {
  const ScratchDirectory directory;
  SimulatedProcess process(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}},
                           {.processors = 2,
                            .counterNames = {"L2"},
                            .counterLevels = {"L2"},
                            .levelsWithPrefetches = {"L2"}});
  process.missRate = 0.01;
  while (process.runs["good"] < 2) process.call();
  process.exit();
  ASSERT_EQ(process.jobs.back().kind, JobKind::Propose);
  EXPECT_THAT(
      process.jobs.back().measurements,
      Contains(AllOf(Field(&protocol::Measurement::schedule, "good"),
                     Field(&protocol::Measurement::levelsWithPrefetches, ElementsAre("L2")))));
}

TEST(Trace, SaysHowASimulationWasSampledInLaterRunsToo) {
  const ScratchDirectory directory;
  for (const char* trace : {"first", "second"}) {
    SimulatedProcess process(someFaster, {{"LOOPSWAP_STORE", directory / "store"},
                                          {"LOOPSWAP_TRACE", directory / trace}});
    process.runFor(second);
    process.exit();
    const nlohmann::json last = recordsOf(directory / trace, "result").back();
    EXPECT_EQ(last["sampled_share"], 0.25) << trace;
    EXPECT_EQ(last["sampling_errors"][0]["misses"], 7) << trace;
  }
}

} // namespace
} // namespace loopswap::fixture

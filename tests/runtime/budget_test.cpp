// What tuning may cost the application, and when the engine is worth starting at all.
#include "tests/runtime/planned_schedules.h"
#include "tests/runtime/scratch_directory.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;

/// The model promises twice the speed, and no variant gains.
std::vector<Schedule> falsePromises() {
  std::vector<Schedule> schedules = many(1e6, 1.2e6, 0, 60);
  schedules[1].predictedNs = 0.5e6;
  return schedules;
}

/// Makes calls that take `plainNs` in a plain build. Returns the greatest share lost at any moment.
double worstLoss(SimulatedProcess& process, double plainNs) {
  process.computes = false;
  double worst = 0;
  const double callNs = process.schedule("original").ns;
  for (int calls = 1; calls * callNs <= plainNs; ++calls) {
    process.call();
    worst = std::max(worst, process.elapsedNs() / (calls * callNs) - 1);
  }
  return worst;
}

TEST(Budget, LimitsASearchThatPromisesNothing) {
  SimulatedProcess process(many(1e6, 1.2e6, 0, 60));
  process.computes = false;
  EXPECT_EQ(process.runFor(4 * second), "original");
  EXPECT_EQ(process.compiled().size(), 1);
  process.runFor(30 * second);
  EXPECT_THAT(process.compiled().size(), AllOf(Ge(3), Le(6)));
}

TEST(Budget, GivesAnIdleProcessorATenthOfTheTime) {
  std::vector<Schedule> schedules = many(1e6, 1.2e6, 0, 60);
  schedules[1].predictedNs = 0.8e6;
  SimulatedProcess process(schedules);
  EXPECT_LT(worstLoss(process, 8 * second), 0.02);
  EXPECT_NEAR(process.workerNs, 0.1 * 8 * second, 0.1 * second);
}

TEST(Budget, AdvancesHalfASecondOfItOnAPromise) {
  SimulatedProcess process(falsePromises());
  process.runFor(2 * second);
  EXPECT_NEAR(process.workerNs, (0.1 + 0.5) * second, 0.05 * second);
  process.runFor(7 * second);
  EXPECT_NEAR(process.workerNs, 0.1 * 9 * second, 0.05 * second) << "the advance is repaid";
}

TEST(Budget, SuspendsALongJobOnAnIdleProcessorToo) {
  SimulatedProcess process(falsePromises());
  process.computes = false;
  process.proposeNs = 2 * second;
  process.runFor(8 * second);
  EXPECT_NEAR(process.workerNs, second, 0.05 * second) << "the largest loan";
  process.runFor(8 * second);
  EXPECT_NEAR(process.workerNs, 0.1 * 16 * second, 0.05 * second);
  process.runFor(6 * second);
  EXPECT_THAT(process.compiled(), Not(IsEmpty()));
}

TEST(Budget, LendsForAnalysisByTheShapesShareOfTheRun) {
  const auto workerNsAt = [](double share) {
    SimulatedProcess process(falsePromises());
    process.computes = false;
    process.proposeNs = 2 * second;
    while (process.elapsedNs() < 2 * second) {
      process.call();
      process.idle(process.schedule("original").ns * (1 / share - 1));
    }
    return process.workerNs;
  };
  EXPECT_NEAR(workerNsAt(1), 0.6 * second, 0.03 * second);
  EXPECT_NEAR(workerNsAt(0.1), 2.5 * 0.1 * 2 * second, 0.03 * second);
}

TEST(Budget, SkipsALongTrialThatIsPredictedToLoseMoreThanItHolds) {
  const auto compiledFor = [](std::uint32_t flags) {
    // The model does not know that the compiler has vectorized the original.
    SimulatedProcess process(
        {{"original", 2e8, 2e9}, {"vectors", 2.2e8, 1.7e8}, {"scalar", 1.9e9}});
    process.region.flags |= flags;
    process.runFor(20 * second);
    return process.compiled();
  };
  EXPECT_THAT(compiledFor(0), ElementsAre("vectors"));
  EXPECT_THAT(compiledFor(protocol::OriginalIsScalar), ElementsAre("vectors", "scalar"));
}

TEST(Budget, OfNothingStillLendsTheFirstVariant) {
  SimulatedProcess process(someFaster, {{"LOOPSWAP_BUDGET", "0"}});
  EXPECT_EQ(process.runFor(second), "best");
}

TEST(Budget, ChargesForInspectingTablesOnlyWhereThatHappened) {
  SimulatedProcess process({{"original", 1e6}, {"fast", 0.2e6}});
  process.computes = false;
  // Inspecting these 8,000 rows is estimated to take a fifth of a call.
  process.rows = {{.table = {X, {0}, {64'000}}, .rowEnd = {8}}};
  EXPECT_EQ(process.runFor(0.3 * second), "fast");
}

TEST(Budget, FinishesAMinorShapesJobForTheSakeOfAHotOne) {
  SimulatedProcess process(falsePromises());
  process.computes = false;
  process.proposeNs = 0.3 * second;
  while (process.elapsedNs() < 0.5 * second) {
    process.call(100);
    process.idle(0.9 * millisecond);
  }
  ASSERT_EQ(process.jobs.back().kind, protocol::JobKind::Propose);
  ASSERT_LT(process.workerNs, 0.15 * second);
  process.runFor(second);
  EXPECT_NE(process.jobs.back().shape, process.jobs.front().shape);
}

TEST(Budget, ComparesThreadedVariantsWhileTheWorkerIsSuspended) {
  SimulatedProcess process({{"original", 1e8, 1e9}, {"overrated", 2e8, 1e8}, {"next", 2e8}},
                           {{"LOOPSWAP_THREADS", "2"}});
  process.region.estimateWork = [](const Word*) { return 2e10; };
  EXPECT_EQ(process.call(), "overrated");
  process.compileNs = 90 * second;
  EXPECT_EQ(process.runFor(20 * second), "original");
  EXPECT_THAT(process.compiled(), Contains("next"));
}

TEST(Budget, LeavesEnoughForTrialsIfTheIdleProcessorComesAndGoes) {
  SimulatedProcess process(falsePromises());
  process.computes = false;
  process.miscountsBesideWorker = true;
  process.runFor(5 * second);
  const std::vector<std::string> compiled = process.compiled();
  ASSERT_GE(compiled.size(), 2);
  // The last may still be in the worker.
  for (const std::string& name : std::span(compiled).first(compiled.size() - 1))
    EXPECT_GT(process.runs[name], 0) << name;
}

TEST(Budget, TakesNothingFromAShortRunWithNoIdleProcessor) {
  SimulatedProcess process(falsePromises());
  process.hasIdleProcessor = false;
  EXPECT_EQ(worstLoss(process, 5 * second), 0);
  EXPECT_THAT(process.jobs, IsEmpty());
}

TEST(Budget, SuspendsALongJobThatTheApplicationWouldPayFor) {
  SimulatedProcess process(falsePromises());
  process.hasIdleProcessor = false;
  process.proposeNs = 400 * millisecond;
  EXPECT_LT(worstLoss(process, 40 * second), 0.023);
  EXPECT_GE(process.compiled().size(), 3);
}

TEST(Budget, SuspendsAJobWhenTheIdleProcessorIsWanted) {
  SimulatedProcess process(falsePromises());
  process.computes = false;
  process.proposeNs = 8 * second;
  process.runFor(100 * millisecond);
  ASSERT_EQ(countOf(process, protocol::JobKind::Propose), 1);
  process.hasIdleProcessor = false;
  const double usedNs = process.workerNs;
  process.runFor(4 * second);
  EXPECT_LT(process.workerNs - usedNs, 50 * millisecond);
}

TEST(Budget, SpendsAtMostHalfOfMeasuredSavingsThroughAnIdleProcessor) {
  tune::Budget budget(0.02);
  const double before = budget.allowanceNs(10 * second, false);
  budget.save(second);
  // The application is taken to lose a fifth of the worker's time.
  EXPECT_DOUBLE_EQ((budget.allowanceNs(10 * second, false) - before) / 5, second / 2);
}

TEST(Budget, LetsTheSearchGoOnWhileALostWaitIsRepaid) {
  tune::Budget budget(0.02);
  budget.save(-100 * millisecond);
  budget.noteWait(100 * millisecond);
  EXPECT_TRUE(budget.affordsCompiling(0.2 * second));
  EXPECT_TRUE(budget.affordsTrials(0.2 * second));
  EXPECT_FALSE(budget.affordsWait(4 * second));
  EXPECT_TRUE(budget.affordsWait(5 * second));
  // Trials have only the other half of the share until then.
  budget.save(-60 * millisecond);
  EXPECT_FALSE(budget.affordsTrials(4 * second));
  EXPECT_TRUE(budget.affordsTrials(6 * second));
}

TEST(Budget, LetsTheWorkerGoOnAfterABriefContentionOnly) {
  tune::Budget budget(0.02);
  budget.pay(40 * millisecond);
  EXPECT_TRUE(budget.affordsCompiling(0.1 * second));
  budget.pay(40 * millisecond);
  EXPECT_FALSE(budget.affordsCompiling(0.2 * second));
}

TEST(Budget, SpendsMeasuredSavingsOnABusyProcessor) {
  SimulatedProcess process(many(4e6, 2e6, -1e5, 15));
  process.hasIdleProcessor = process.computes = false;
  EXPECT_EQ(process.runFor(10 * second), "s14");
}

TEST(Budget, LeavesMostSavingsToAProgramWithManyShapesOnABusyProcessor) {
  std::vector<Schedule> schedules = many(1e6, 0.25e6, 0, 40);
  schedules[1].ns = 0.2e6;
  SimulatedProcess process(schedules);
  process.hasIdleProcessor = process.computes = false;
  while (process.elapsedNs() < 30 * second)
    for (std::int64_t n = 1000; n < 1012; ++n) process.call(n);
  EXPECT_GE(process.compiled().size(), 12);
  EXPECT_LT(process.workerNs, 0.2 * 30 * second);
}

TEST(Budget, ChargesEachRankForAllThatWaitForIt) {
  constexpr std::uint32_t ranks = 4;
  double lostNs = 0;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    SimulatedProcess process(falsePromises(), {},
                             {.processors = 1, .rank = rank, .rankCount = ranks});
    process.hasIdleProcessor = process.computes = false;
    process.runFor(60 * second);
    EXPECT_GT(process.workerNs, 0);
    lostNs += process.workerNs;
  }
  EXPECT_LT(lostNs, 0.021 * 60 * second);
}

TEST(Budget, StopsTrialsThatKeepLosing) {
  std::vector<Schedule> schedules = many(2e7, 8e7, 0, 60);
  for (Schedule& variant : std::span(schedules).subspan(1)) variant.predictedNs = 1e6;
  SimulatedProcess process(schedules);
  worstLoss(process, 10 * second);
  EXPECT_LT(process.elapsedNs(), 1.03 * 10 * second);
  EXPECT_GT(process.runs["s2"], 0);
}

TEST(Budget, AddsUpOverRunsThatAreEachTooShortForAVariant) {
  const ScratchDirectory directory;
  std::vector<std::string> ran;
  for (int run = 0; run < 6; ++run) {
    SimulatedProcess process(someFaster, {{"LOOPSWAP_STORE", directory / "store"}});
    process.hasIdleProcessor = process.computes = false;
    ran.push_back(process.runFor(3 * second));
    process.exit();
  }
  EXPECT_EQ(ran.front(), "original");
  EXPECT_EQ(ran.back(), "best");
}

TEST(Engine, IsNotStartedForAVeryShortRun) {
  SimulatedProcess process({{"original", 1e5}});
  process.runFor(15 * millisecond);
  EXPECT_FALSE(process.engineStarted);
  process.runFor(10 * millisecond);
  EXPECT_TRUE(process.engineStarted);
}

TEST(Engine, IsNotStartedForLoopsThatAreASmallPartOfTheRun) {
  SimulatedProcess process({{"original", 1e5}});
  for (int call = 0; call < 1000; ++call) {
    process.idle(5 * millisecond);
    process.call();
  }
  EXPECT_FALSE(process.engineStarted);
}

TEST(Engine, IsNotStartedForOneLoopThatSetsUpATable) {
  SimulatedProcess process({{"original", 2e6}});
  process.region.estimateWork = [](const Word*) { return 2e7; };
  process.idle(100 * millisecond);
  process.call();
  process.idle(second);
  EXPECT_FALSE(process.engineStarted);
}

} // namespace
} // namespace loopswap::fixture

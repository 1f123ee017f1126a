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
double worstLoss(World& world, double plainNs) {
  world.computes = false;
  double worst = 0;
  const double callNs = world.schedule("original").ns;
  for (int calls = 1; calls * callNs <= plainNs; ++calls) {
    world.call();
    worst = std::max(worst, world.elapsedNs() / (calls * callNs) - 1);
  }
  return worst;
}

TEST(Budget, LimitsASearchThatPromisesNothing) {
  World world(many(1e6, 1.2e6, 0, 60));
  world.computes = false;
  EXPECT_EQ(world.runFor(4 * second), "original");
  EXPECT_EQ(world.compiled().size(), 1);
  world.runFor(30 * second);
  EXPECT_THAT(world.compiled().size(), AllOf(Ge(3), Le(6)));
}

TEST(Budget, GivesAnIdleProcessorATenthOfTheTime) {
  std::vector<Schedule> schedules = many(1e6, 1.2e6, 0, 60);
  schedules[1].predictedNs = 0.8e6;
  World world(schedules);
  EXPECT_LT(worstLoss(world, 8 * second), 0.02);
  EXPECT_NEAR(world.workerNs, 0.1 * 8 * second, 0.1 * second);
}

TEST(Budget, AdvancesHalfASecondOfItOnAPromise) {
  World world(falsePromises());
  world.runFor(2 * second);
  EXPECT_NEAR(world.workerNs, (0.1 + 0.5) * second, 0.05 * second);
  world.runFor(7 * second);
  EXPECT_NEAR(world.workerNs, 0.1 * 9 * second, 0.05 * second) << "the advance is repaid";
}

TEST(Budget, SuspendsALongJobOnAnIdleProcessorToo) {
  World world(falsePromises());
  world.computes = false;
  world.proposeNs = second;
  world.runFor(8 * second);
  EXPECT_NEAR(world.workerNs, 0.1 * 8 * second, 0.05 * second);
  world.runFor(4 * second);
  EXPECT_THAT(world.compiled(), Not(IsEmpty()));
}

TEST(Budget, LendsForAnalysisByTheShapesShareOfTheRun) {
  const auto workerNsAt = [](double share) {
    World world(falsePromises());
    world.computes = false;
    world.proposeNs = second;
    while (world.elapsedNs() < 2 * second) {
      world.call();
      world.idle(world.schedule("original").ns * (1 / share - 1));
    }
    return world.workerNs;
  };
  EXPECT_NEAR(workerNsAt(1), (0.1 + 0.5) * second, 0.03 * second);
  EXPECT_NEAR(workerNsAt(0.1), 0.1 * 2 * second, 0.03 * second);
}

TEST(Budget, SkipsALongTrialThatIsPredictedToLoseMoreThanItHolds) {
  const auto compiledFor = [](std::uint32_t flags) {
    // The model does not know that the compiler has vectorized the original.
    World world({{"original", 2e8, 2e9}, {"vectors", 2.2e8, 1.7e8}, {"scalar", 1.9e9}});
    world.region.flags |= flags;
    world.runFor(20 * second);
    return world.compiled();
  };
  EXPECT_THAT(compiledFor(0), ElementsAre("vectors"));
  EXPECT_THAT(compiledFor(protocol::OriginalIsScalar), ElementsAre("vectors", "scalar"));
}

TEST(Budget, OfNothingStillLendsTheFirstVariant) {
  World world(someFaster, {{"LOOPSWAP_BUDGET", "0"}});
  EXPECT_EQ(world.runFor(second), "best");
}

TEST(Budget, ChargesForInspectingTablesOnlyWhereThatHappened) {
  World world({{"original", 1e6}, {"fast", 0.2e6}});
  world.computes = false;
  // Inspecting these 8,000 rows is estimated to take a fifth of a call.
  world.rows = {{.table = {X, {0}, {64'000}}, .rowEnd = {8}}};
  EXPECT_EQ(world.runFor(0.3 * second), "fast");
}

TEST(Budget, FinishesAMinorShapesJobForTheSakeOfAHotOne) {
  World world(falsePromises());
  world.computes = false;
  world.proposeNs = 0.3 * second;
  while (world.elapsedNs() < 0.5 * second) {
    world.call(100);
    world.idle(0.9 * millisecond);
  }
  ASSERT_EQ(world.jobs.back().kind, protocol::JobKind::Propose);
  ASSERT_LT(world.workerNs, 0.15 * second);
  world.runFor(second);
  EXPECT_NE(world.jobs.back().shape, world.jobs.front().shape);
}

TEST(Budget, LetsThreadsDuelWhileTheWorkerIsSuspended) {
  World world({{"original", 1e8, 1e9}, {"overrated", 2e8, 1e8}, {"next", 2e8}},
              {{"LOOPSWAP_THREADS", "2"}});
  world.region.estimateWork = [](const Word*) { return 2e10; };
  EXPECT_EQ(world.call(), "overrated");
  world.compileNs = 90 * second;
  EXPECT_EQ(world.runFor(20 * second), "original");
  EXPECT_THAT(world.compiled(), Contains("next"));
}

TEST(Budget, LeavesEnoughForTrialsIfTheIdleProcessorComesAndGoes) {
  World world(falsePromises());
  world.computes = false;
  world.miscountsBesideWorker = true;
  world.runFor(5 * second);
  const std::vector<std::string> compiled = world.compiled();
  ASSERT_GE(compiled.size(), 2);
  // The last may still be in the worker.
  for (const std::string& name : std::span(compiled).first(compiled.size() - 1))
    EXPECT_GT(world.runs[name], 0) << name;
}

TEST(Budget, TakesNothingFromAShortRunWithNoIdleProcessor) {
  World world(falsePromises());
  world.hasIdleProcessor = false;
  EXPECT_EQ(worstLoss(world, 5 * second), 0);
  EXPECT_THAT(world.jobs, IsEmpty());
}

TEST(Budget, SuspendsALongJobThatTheApplicationWouldPayFor) {
  World world(falsePromises());
  world.hasIdleProcessor = false;
  world.proposeNs = 400 * millisecond;
  EXPECT_LT(worstLoss(world, 40 * second), 0.023);
  EXPECT_GE(world.compiled().size(), 3);
}

TEST(Budget, SuspendsAJobWhenTheIdleProcessorIsWanted) {
  World world(falsePromises());
  world.computes = false;
  world.proposeNs = 8 * second;
  world.runFor(100 * millisecond);
  ASSERT_EQ(countOf(world, protocol::JobKind::Propose), 1);
  world.hasIdleProcessor = false;
  const double usedNs = world.workerNs;
  world.runFor(4 * second);
  EXPECT_LT(world.workerNs - usedNs, 50 * millisecond);
}

TEST(Budget, SpendsMeasuredSavingsOnABusyProcessor) {
  World world(many(4e6, 2e6, -1e5, 15));
  world.hasIdleProcessor = world.computes = false;
  EXPECT_EQ(world.runFor(10 * second), "s14");
}

TEST(Budget, ChargesEachRankForAllThatWaitForIt) {
  constexpr std::uint32_t ranks = 4;
  double lostNs = 0;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    World world(falsePromises(), {}, {.processors = 1, .rank = rank, .rankCount = ranks});
    world.hasIdleProcessor = world.computes = false;
    world.runFor(60 * second);
    EXPECT_GT(world.workerNs, 0);
    lostNs += world.workerNs;
  }
  EXPECT_LT(lostNs, 0.021 * 60 * second);
}

TEST(Budget, StopsTrialsThatKeepLosing) {
  std::vector<Schedule> schedules = many(2e7, 8e7, 0, 60);
  for (Schedule& variant : std::span(schedules).subspan(1)) variant.predictedNs = 1e6;
  World world(schedules);
  worstLoss(world, 10 * second);
  EXPECT_LT(world.elapsedNs(), 1.03 * 10 * second);
  EXPECT_GT(world.runs["s2"], 0);
}

TEST(Budget, AddsUpOverRunsThatAreEachTooShortForAVariant) {
  const ScratchDirectory directory;
  std::vector<std::string> ran;
  for (int run = 0; run < 6; ++run) {
    World world(someFaster, {{"LOOPSWAP_STORE", directory / "store"}});
    world.hasIdleProcessor = world.computes = false;
    ran.push_back(world.runFor(3 * second));
    world.exit();
  }
  EXPECT_EQ(ran.front(), "original");
  EXPECT_EQ(ran.back(), "best");
}

TEST(Engine, IsNotStartedForAVeryShortRun) {
  World world({{"original", 1e5}});
  world.runFor(15 * millisecond);
  EXPECT_FALSE(world.engineStarted);
  world.runFor(10 * millisecond);
  EXPECT_TRUE(world.engineStarted);
}

TEST(Engine, IsNotStartedForLoopsThatAreASmallPartOfTheRun) {
  World world({{"original", 1e5}});
  for (int call = 0; call < 1000; ++call) {
    world.idle(5 * millisecond);
    world.call();
  }
  EXPECT_FALSE(world.engineStarted);
}

TEST(Engine, IsNotStartedForOneLoopThatSetsUpATable) {
  World world({{"original", 2e6}});
  world.region.estimateWork = [](const Word*) { return 2e7; };
  world.idle(100 * millisecond);
  world.call();
  world.idle(second);
  EXPECT_FALSE(world.engineStarted);
}

} // namespace
} // namespace loopswap::fixture

#include "tests/runtime/planned_schedules.h"
#include "tests/runtime/scratch_directory.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;
using protocol::JobKind;

double workOfLongCall(const Word* /*frame*/) { return 2e10; }

TEST(Search, EndsOnTheFastestAndAbandonsLosersAtOnce) {
  World world(someFaster);
  EXPECT_EQ(world.runFor(second), "best");
  EXPECT_TRUE(world.engine().settled());
  EXPECT_THAT(world.compiled(), ElementsAre("good", "illegal", "awful", "best", "twin", "fair"));
  EXPECT_EQ(world.runs["awful"], 1);
  EXPECT_LE(world.runs["fair"], 2);
  EXPECT_EQ(world.runs["twin"], 0);
  EXPECT_THAT(world.complaints, IsEmpty());
}

TEST(Search, DoesNotTimeThreadsWhileTheWorkerTakesTheirProcessor) {
  std::vector<Schedule> schedules = many(4 * millisecond, millisecond, 0.1 * millisecond, 9);
  schedules.insert(schedules.begin() + 3,
                   {.name = "threaded", .ns = 0.55 * millisecond, .slowdownBesideWorker = 2.5});
  World world(schedules, {{"LOOPSWAP_THREADS", "2"}});
  world.noise = 0.02;
  EXPECT_EQ(world.runFor(2 * second), "threaded");
  EXPECT_TRUE(world.engine().settled());
  EXPECT_EQ(world.compiled().size(), 10);
}

TEST(Search, SwapsAsSoonAsTheFirstVariantIsCompiled) {
  World world(someFaster);
  while (world.runs["good"] < 4) world.call();
  const double workerNs = world.describeNs + world.proposeNs + world.compileNs;
  EXPECT_LT(world.elapsedNs(), dispatch::shortestTunedRunNs + workerNs + 12 * millisecond);
}

TEST(Search, GivesThePlannerItsMeasurements) {
  World world(someFaster);
  world.runFor(second);
  const auto last = std::ranges::find(world.jobs.rbegin(), world.jobs.rend(), JobKind::Propose,
                                      &protocol::Job::kind);
  const auto timed = [](const char* name, double ns) {
    return AllOf(Field(&protocol::Measurement::schedule, name),
                 Field(&protocol::Measurement::medianNs, DoubleNear(ns, 2)));
  };
  EXPECT_THAT(last->measurements,
              IsSupersetOf({timed("original", 4e6), timed("best", 8e5), timed("twin", 1e6)}));
}

TEST(Search, FreesTheCodeOfLosers) {
  World world(many(8e6, 2e6, -1e5, 15));
  EXPECT_EQ(world.runFor(4 * second), "s14");
  EXPECT_EQ(world.liveCode, 3);
}

TEST(Search, WaitsWhilePaused) {
  World world(someFaster);
  world.engine().setPaused(true);
  EXPECT_EQ(world.runFor(second), "original");
  EXPECT_THAT(world.jobs, IsEmpty());
  world.engine().setPaused(false);
  EXPECT_EQ(world.runFor(second), "best");
}

TEST(Drift, ReopensTheSearch) {
  World world(someFaster);
  ASSERT_EQ(world.runFor(2 * second), "best");
  world.schedule("best").ns *= 2;
  EXPECT_EQ(world.runFor(2 * second), "good");
}

TEST(Drift, DoesNotFlapWhenEverythingKeepsChangingPace) {
  const ScratchDirectory directory;
  World world({{"original", 4e6}, {"a", 1e6}, {"b", 1.1e6}}, {{"LOOPSWAP_TRACE", directory / "t"}});
  world.noise = 0.05;
  world.computes = false;
  for (int phase = 0; phase < 60; ++phase) {
    EXPECT_EQ(world.runFor(second), "a");
    for (const char* name : {"original", "a", "b"}) world.schedule(name).ns *= phase % 2 ? 0.5 : 2;
  }
  world.exit();
  EXPECT_EQ(recordsOf(directory / "t", "swap").size(), 1);
  EXPECT_THAT(recordsOf(directory / "t", "phase").size(), AllOf(Ge(4), Le(10)));
}

TEST(Shapes, EachHasItsOwnSearchSeededFromTheNearest) {
  World world(someFaster);
  world.runFor(2 * second, 1000);
  world.jobs.clear();
  EXPECT_EQ(world.runFor(second, 900), "best");
  EXPECT_EQ(world.compiled().front(), "best");
  EXPECT_EQ(world.call(1000), "best");
}

TEST(Shapes, AliasingIsAShapeOfItsOwn) {
  World world(someFaster);
  world.runFor(2 * second);
  EXPECT_EQ(world.call(1000, 0), "original");
  for (int call = 0; call < 600; ++call) {
    world.call(1000, 0);
    ASSERT_EQ(world.call(1000, 999), "original");
  }
  EXPECT_EQ(world.call(1000, 0), "best");
  EXPECT_EQ(world.call(1000, 1000), "best");
}

TEST(Shapes, RowsThatOverlapRunTheOriginalAndMakeNoShape) {
  World world(someFaster, {{"LOOPSWAP_MODE", "stress"}});
  // The first two words of x, which are equal, stand for row pointers.
  world.rows = {{.table = {X, {0}, {16}}, .rowEnd = {8}, .written = true}};
  for (int call = 0; call < 5; ++call) EXPECT_EQ(world.call(), "original");
  EXPECT_EQ(countOf(world, JobKind::Describe), 1);
  EXPECT_THAT(world.compiled(), Not(IsEmpty()));
}

TEST(Shapes, AliasPatternsAreCapped) {
  World world(someFaster, {{"LOOPSWAP_MODE", "stress"}});
  for (int offset = 1; offset < 100; ++offset) EXPECT_EQ(world.call(1000, offset), "original");
  EXPECT_EQ(countOf(world, JobKind::Describe), 8);
}

TEST(Shapes, SizesThatNeverRepeatBecomeParameters) {
  World world(someFaster);
  world.computes = false;
  world.region.estimateWork = [](const Word* frame) { return static_cast<double>(frame[N]); };
  for (int n = 1; n < 100'000; ++n) world.call(n);
  EXPECT_EQ(world.call(100'000), "best");
  ASSERT_EQ(world.engine().sessions().size(), 1);
  EXPECT_EQ(world.jobs.front().request->roles[N], protocol::InputRole::Bound);
}

TEST(TinyRegions, AreTimedInBatches) {
  World world({{"original", 400}, {"fast", 100}});
  world.computes = false;
  world.noise = 0.3;
  world.runFor(5 * millisecond);
  world.idle(200 * millisecond);
  EXPECT_EQ(world.runFor(5 * millisecond), "fast");
}

TEST(TinyRegions, DoNotTakeAVariantThatCannotPayForDispatch) {
  World world({{"original", 240}, {"slightly", 220}});
  world.computes = false;
  world.runFor(5 * millisecond);
  world.idle(200 * millisecond);
  EXPECT_EQ(world.runFor(20 * millisecond), "original");
  EXPECT_GT(world.runs["slightly"], 0);
  EXPECT_FALSE(world.dispatches());
}

TEST(TinyRegions, MustWinBackWhatDispatchIsMeasuredToCost) {
  static World* world = nullptr;
  static double admissionNs = 0;
  const auto winnerAt = [](double ns) {
    World tiny({{"original", 600}, {"faster", 400}});
    world = &tiny;
    admissionNs = ns;
    tiny.computes = false;
    tiny.region.completeFrame = [](Word*) {
      world->idle(admissionNs);
      return 1U;
    };
    tiny.runFor(10 * millisecond);
    tiny.idle(200 * millisecond);
    const std::string winner = tiny.runFor(20 * millisecond);
    EXPECT_GT(tiny.runs["faster"], 0);
    world = nullptr;
    return winner;
  };
  EXPECT_EQ(winnerAt(50), "faster");
  EXPECT_EQ(winnerAt(250), "original");
}

TEST(Search, IsNotMisledByAnInterruptedDispatch) {
  static World* interrupted = nullptr;
  World world({{"original", 1e6}, {"fast", 0.2e6}});
  interrupted = &world;
  world.region.completeFrame = [](Word*) {
    if (interrupted->runs["fast"] > 0 && interrupted->runs["fast"] < 4)
      interrupted->idle(5 * millisecond);
    return 1U;
  };
  EXPECT_EQ(world.runFor(0.5 * second), "fast");
  interrupted = nullptr;
}

TEST(TinyRegions, DozeWithoutAnEngineAndWakeForLargerCalls) {
  World world({{"original", 4e4}, {"fast", 1e4}});
  for (int call = 0; call < 20'000; ++call) world.call(1 + call % 3);
  EXPECT_FALSE(world.dispatches(3));
  EXPECT_FALSE(world.engineStarted);
  EXPECT_EQ(world.runFor(second), "fast");
}

TEST(TinyRegions, ThatTestNoSizeAreLookedAtAgainByTheEngine) {
  World world(someFaster);
  world.slot.testedSizes = 0;
  world.engineStarted = true;
  for (int call = 0; call < 20'000; ++call) world.call(0);
  EXPECT_FALSE(world.dispatches());
  EXPECT_THAT(world.jobs, IsEmpty());
  EXPECT_EQ(world.runFor(second), "best");
}

TEST(TinyRegions, ThatCannotGainStopBeingDispatched) {
  World world({{"original", 30e3}});
  world.computes = false;
  world.runFor(second);
  int armed = 0;
  for (int call = 0; call < 10'000; ++call) {
    armed += static_cast<int>(world.dispatches());
    world.call();
  }
  EXPECT_LT(armed, 500);
}

TEST(LongCall, WaitsForTheBestPredictedVariant) {
  World world(
      {{"original", 5 * second}, {.name = "illegal", .ns = 1e8, .object = ""}, {"fast", 2e8}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "fast");
  EXPECT_EQ(world.runs["original"], 0);
  EXPECT_LT(world.elapsedNs(), 0.35 * second);
}

TEST(LongCall, DoesNotWaitForACompileThatCannotPay) {
  World world({{"original", 5 * second}, {"same", 4.9 * second}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "original");
  EXPECT_LT(world.elapsedNs(), 5 * second + world.describeNs + world.compileNs);
}

TEST(LongCall, WaitsNoLongerThanItWouldHaveRun) {
  // Vectors can do a billion estimated instructions in 8 ms, and the model may expect thrice that.
  for (const double work : {1e9, 5e9}) {
    const double originalNs = 0.008 * work;
    World world({{"original", originalNs, 2.4 * originalNs}, {"fast", 1e6}});
    static double estimate = 0;
    estimate = work;
    world.region.estimateWork = [](const Word*) { return estimate; };
    world.describeNs = 14 * millisecond;
    EXPECT_EQ(world.call(), "original");
    EXPECT_LT(world.elapsedNs(), work < 2e9 ? originalNs + 1 : 2 * originalNs);
  }
}

TEST(LongCall, StopsWaitingWhenThatKeepsGainingNothing) {
  World world({{"original", 0.1 * second}});
  world.region.estimateWork = [](const Word*) { return 1e10; };
  for (int n = 1000; n < 1030; ++n) world.call(n);
  const double plainNs = 30 * 0.1 * second * 1.015;
  EXPECT_LT(world.elapsedNs(), 1.02 * plainNs + 0.1 * second);
}

TEST(LongCall, IsTunedWhileItRuns) {
  World world({{"original", 60 * second},
               {"first", 20 * second},
               {"bad", 50 * second},
               {"best", 5 * second}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "best");
  EXPECT_LT(world.elapsedNs(), 12 * second);
}

TEST(LongCall, ReturnsToTheOriginalIfThePredictionWasWrong) {
  World world({{"original", 1e8, 1e9}, {"overrated", 2e8, 1e8}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "overrated");
  EXPECT_EQ(world.runFor(20 * second), "original");
}

TEST(LongCall, ReturnsToAnOriginalThatIsOnlyALittleFaster) {
  World world({{"original", 1e8, 1e9}, {"overrated", 1.008e8, 1e8}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "overrated");
  EXPECT_EQ(world.runFor(20 * second), "original");
}

TEST(LongCall, MeetsTheOriginalHoweverGoodThePredictionWas) {
  World world({{"original", 1e8, 1e10}, {"overrated", 1.1e8, 1e7}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "overrated");
  for (int call = 0; call < 60; ++call) world.call();
  EXPECT_EQ(world.call(), "original");
  EXPECT_LT(world.runs["overrated"], 30);
}

TEST(LongCall, TimesTheOriginalOnceForATrace) {
  const ScratchDirectory directory;
  World world({{"original", 2e8}, {"fast", 4e6}}, {{"LOOPSWAP_TRACE", directory / "t"}});
  world.region.estimateWork = workOfLongCall;
  EXPECT_EQ(world.call(), "fast");
  EXPECT_EQ(world.runFor(second), "fast");
  EXPECT_EQ(world.runs["original"], 1);
  const double ranNs = world.elapsedNs();
  world.exit();
  EXPECT_GT(recordsOf(directory / "t", "summary").back()["saved_ns"], 0);
  EXPECT_NEAR(recordsOf(directory / "t", "end").at(0)["t"], ranNs, 1);
}

TEST(Stress, CyclesThroughTheLegalVariantsFromTheFirstCall) {
  World world(someFaster, {{"LOOPSWAP_MODE", "stress"}});
  std::vector<std::string> ran(9);
  for (std::string& name : ran) name = world.call();
  EXPECT_THAT(
      ran, ElementsAre("good", "awful", "best", "fair", "good", "awful", "best", "fair", "good"));
  // The next shape starts alike, and goes on from another place.
  EXPECT_EQ(world.call(999), "good");
  EXPECT_EQ(world.call(999), "fair");
}

TEST(Stress, IsBounded) {
  World world(many(1e6, 1e6, 0, 60), {{"LOOPSWAP_MODE", "stress"}});
  for (int call = 0; call < 5000; ++call) ASSERT_NE(world.call(1 + call % 100), "original");
  EXPECT_EQ(world.compiled().size(), 16 + 8 * 3);
}

TEST(Pins, ApplyFromTheFirstCall) {
  World world(someFaster, {{"LOOPSWAP_SCHEDULE", "good\n[update:7] fair\n[other] best"}});
  EXPECT_EQ(world.call(), "fair");
  EXPECT_EQ(world.runFor(second), "fair");
  EXPECT_THAT(world.compiled(), ElementsAre("fair"));
  world.exit();
  EXPECT_THAT(world.complaints, ElementsAre(HasSubstr("other matches no region")));
}

TEST(Pins, AreRefusedWithTheReason) {
  World world(someFaster, {{"LOOPSWAP_SCHEDULE", "illegal"}});
  EXPECT_EQ(world.runFor(second), "original");
  EXPECT_THAT(world.complaints, ElementsAre(HasSubstr("it breaks a dependence")));
}

TEST(Pins, WaitForTheirOwnVerification) {
  for (const std::string pinned : {"good", "fair"}) {
    World world(someFaster, {{"LOOPSWAP_MODE", "verify"}});
    while (world.compiled().empty()) world.call();
    world.idle(second);
    ASSERT_THAT(world.compiled(), Contains("good"));
    world.engine().pin({.kernel = "update", .schedule = pinned});
    world.idle(second);
    EXPECT_THAT(world.engine().takeSwaps(), IsEmpty());
    EXPECT_EQ(world.runFor(second), pinned);
    EXPECT_THAT(world.engine().takeSwaps(), ElementsAre(Field(&engine::Swap::schedule, pinned)));
  }
}

TEST(Pins, ReplaceAWinnerEvenWithAFreedLoser) {
  World world(someFaster);
  world.runFor(second);
  world.engine().pin({"update", 0, "awful"});
  EXPECT_EQ(world.runFor(5 * second), "awful");
}

} // namespace
} // namespace loopswap::fixture

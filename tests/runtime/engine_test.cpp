#include "tests/runtime/planned_schedules.h"
#include "tests/runtime/scratch_directory.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;
using protocol::JobKind;

double workOfLongCall(const Word* /*frame*/) { return 2e10; }

TEST(Search, EndsOnTheFastestAndAbandonsLosersAtOnce) {
  SimulatedProcess process(someFaster);
  EXPECT_EQ(process.runFor(second), "best");
  EXPECT_TRUE(process.engine().settled());
  EXPECT_THAT(process.compiled(), ElementsAre("good", "illegal", "awful", "best", "twin", "fair"));
  EXPECT_EQ(process.runs["awful"], 1);
  EXPECT_LE(process.runs["fair"], 2);
  EXPECT_EQ(process.runs["twin"], 0);
  EXPECT_THAT(process.complaints, IsEmpty());
}

TEST(Search, DoesNotTimeThreadsWhileTheWorkerTakesTheirProcessor) {
  std::vector<Schedule> schedules = many(4 * millisecond, millisecond, 0.1 * millisecond, 9);
  schedules.insert(schedules.begin() + 3,
                   {.name = "threaded", .ns = 0.55 * millisecond, .slowdownBesideWorker = 2.5});
  SimulatedProcess process(schedules, {{"LOOPSWAP_THREADS", "2"}});
  process.noise = 0.02;
  EXPECT_EQ(process.runFor(2 * second), "threaded");
  EXPECT_TRUE(process.engine().settled());
  EXPECT_EQ(process.compiled().size(), 10);
}

TEST(Search, SwapsAsSoonAsTheFirstVariantIsCompiled) {
  SimulatedProcess process(someFaster);
  while (process.runs["good"] < 4) process.call();
  const double workerNs = process.describeNs + process.proposeNs + process.compileNs;
  EXPECT_LT(process.elapsedNs(), dispatch::shortestTunedRunNs + workerNs + 12 * millisecond);
}

TEST(Search, AsksAgainIfNothingOfAnIncompleteProposalCanBeUsed) {
  for (const bool incomplete : {false, true}) {
    tune::Search search(10, 10);
    search.proposalAsked();
    search.proposed({{.schedule = "original"}}, incomplete);
    EXPECT_EQ(search.wantsProposal(), incomplete);
    EXPECT_EQ(search.over(), !incomplete);
  }
}

TEST(Search, EndsIfIncompleteProposalsKeepBringingNothing) {
  tune::Search search(10, 5);
  int asked = 0;
  for (; search.wantsProposal() && asked < 100; ++asked) {
    search.proposalAsked();
    search.proposed({}, /*incomplete=*/true);
  }
  EXPECT_EQ(asked, 6);
  EXPECT_FALSE(search.everProposed());
}

TEST(Search, WaitsAsLongForThePlannerWhenRanksShareIt) {
  tune::Search search(64, 12);
  search.divide(0, 16);
  for (int asked = 0; asked < 8; ++asked) {
    ASSERT_TRUE(search.wantsProposal());
    search.proposalAsked();
    search.proposed({}, /*incomplete=*/true);
  }
  search.proposalAsked();
  search.proposed({{.schedule = "late"}});
  ASSERT_TRUE(search.hasNext());
  EXPECT_EQ(search.takeNext(), "late");
  EXPECT_EQ(search.fruitlessResults(), 0);
}

TEST(Search, GivesThePlannerItsMeasurements) {
  SimulatedProcess process(someFaster);
  process.runFor(second);
  const auto last = std::ranges::find(process.jobs.rbegin(), process.jobs.rend(), JobKind::Propose,
                                      &protocol::Job::kind);
  const auto timed = [](const char* name, double ns) {
    return AllOf(Field(&protocol::Measurement::schedule, name),
                 Field(&protocol::Measurement::medianNs, DoubleNear(ns, 2)));
  };
  EXPECT_THAT(last->measurements,
              IsSupersetOf({timed("original", 4e6), timed("best", 8e5), timed("twin", 1e6)}));
}

TEST(Search, FreesTheCodeOfLosers) {
  SimulatedProcess process(many(8e6, 2e6, -1e5, 15));
  EXPECT_EQ(process.runFor(4 * second), "s14");
  EXPECT_EQ(process.liveCode, 3);
}

TEST(Search, WaitsWhilePaused) {
  SimulatedProcess process(someFaster);
  process.engine().setPaused(true);
  EXPECT_EQ(process.runFor(second), "original");
  EXPECT_THAT(process.jobs, IsEmpty());
  process.engine().setPaused(false);
  EXPECT_EQ(process.runFor(second), "best");
}

TEST(Drift, ReopensTheSearch) {
  SimulatedProcess process(someFaster);
  ASSERT_EQ(process.runFor(2 * second), "best");
  process.schedule("best").ns *= 2;
  EXPECT_EQ(process.runFor(2 * second), "good");
}

TEST(Drift, DoesNotFlapWhenEverythingKeepsChangingPace) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 4e6}, {"a", 1e6}, {"b", 1.1e6}},
                           {{"LOOPSWAP_TRACE", directory / "t"}});
  process.noise = 0.05;
  process.computes = false;
  for (int phase = 0; phase < 60; ++phase) {
    EXPECT_EQ(process.runFor(second), "a");
    for (const char* name : {"original", "a", "b"})
      process.schedule(name).ns *= phase % 2 ? 0.5 : 2;
  }
  process.exit();
  EXPECT_EQ(recordsOf(directory / "t", "swap").size(), 1);
  EXPECT_THAT(recordsOf(directory / "t", "phase").size(), AllOf(Ge(4), Le(10)));
}

TEST(Shapes, EachHasItsOwnSearchSeededFromTheNearest) {
  SimulatedProcess process(someFaster);
  process.runFor(2 * second, 1000);
  process.jobs.clear();
  EXPECT_EQ(process.runFor(second, 900), "best");
  EXPECT_EQ(process.compiled().front(), "best");
  EXPECT_EQ(process.call(1000), "best");
}

TEST(Shapes, AliasingIsAShapeOfItsOwn) {
  SimulatedProcess process(someFaster);
  process.runFor(2 * second);
  EXPECT_EQ(process.call(1000, 0), "original");
  for (int call = 0; call < 600; ++call) {
    process.call(1000, 0);
    ASSERT_EQ(process.call(1000, 999), "original");
  }
  EXPECT_EQ(process.call(1000, 0), "best");
  EXPECT_EQ(process.call(1000, 1000), "best");
}

TEST(Shapes, RowsThatOverlapRunTheOriginalAndMakeNoShape) {
  SimulatedProcess process(someFaster, {{"LOOPSWAP_MODE", "stress"}});
  // The first two words of x, which are equal, stand for row pointers.
  process.rows = {{.table = {X, {0}, {16}}, .rowEnd = {8}, .written = true}};
  for (int call = 0; call < 5; ++call) EXPECT_EQ(process.call(), "original");
  EXPECT_EQ(countOf(process, JobKind::Describe), 1);
  EXPECT_THAT(process.compiled(), Not(IsEmpty()));
}

TEST(Shapes, AliasPatternsAreCapped) {
  SimulatedProcess process(someFaster, {{"LOOPSWAP_MODE", "stress"}});
  for (int offset = 1; offset < 100; ++offset) EXPECT_EQ(process.call(1000, offset), "original");
  EXPECT_EQ(countOf(process, JobKind::Describe), 8);
}

TEST(Shapes, SizesThatNeverRepeatBecomeParameters) {
  SimulatedProcess process(someFaster);
  process.computes = false;
  process.region.estimateWork = [](const Word* frame) { return static_cast<double>(frame[N]); };
  for (int n = 1; n < 100'000; ++n) process.call(n);
  EXPECT_EQ(process.call(100'000), "best");
  ASSERT_EQ(process.engine().sessions().size(), 1);
  EXPECT_EQ(process.jobs.front().request->roles[N], protocol::InputRole::Bound);
}

/// Calls with so many values of n in turn, and gives the role of n in each shape that is tuned.
std::vector<protocol::InputRole> rolesOfN(std::optional<protocol::SizeUse> use, int values) {
  SimulatedProcess process(someFaster);
  const std::array uses{use.value_or(protocol::SizeUse::Shifts), protocol::SizeUse::Shapes,
                        protocol::SizeUse::Shapes};
  process.region.sizeUses = uses.data();
  if (use) process.region.flags |= protocol::HasSizeUses;
  // Calls that are this short make no shape hot before all the sizes have been seen.
  while (process.elapsedNs() < 3 * second)
    for (int n = 100; n < 100 + values; ++n) process.call(n);
  EXPECT_EQ(process.call(100), "best");
  std::vector<protocol::InputRole> roles;
  for (const auto& session : process.engine().sessions())
    roles.push_back(session->record().request().roles[N]);
  return roles;
}

TEST(Shapes, ShareAVariantOnceSeveralDifferOnlyInOffsetsOrLimits) {
  using protocol::InputRole;
  using protocol::SizeUse;
  const auto folded = [](int count) { return std::vector(count, InputRole::Size); };
  EXPECT_EQ(rolesOfN(SizeUse::Shifts, 2), folded(2));
  EXPECT_THAT(rolesOfN(SizeUse::Shifts, 3), ElementsAre(InputRole::Bound));
  EXPECT_EQ(rolesOfN(SizeUse::Limits, 6), folded(6));
  EXPECT_THAT(rolesOfN(SizeUse::Limits, 7), ElementsAre(InputRole::Bound));
  EXPECT_EQ(rolesOfN(SizeUse::Shapes, 7), folded(7));
  EXPECT_EQ(rolesOfN(std::nullopt, 7), folded(7)) << "an older object has no uses to read";
}

TEST(Shapes, AnotherStrideStillGetsExactSizes) {
  using protocol::SizeUse;
  constexpr std::array twoSizes{protocol::InputRole::Size, protocol::InputRole::Size};
  constexpr std::array uses{SizeUse::Shifts, SizeUse::Shapes};
  protocol::RegionDescriptor two = descriptor;
  two.flags = protocol::HasSizeUses;
  two.inputCount = 2;
  two.inputRoles = twoSizes.data();
  two.sizeUses = uses.data();
  protocol::RegionSlot slot{.descriptor = &two};
  dispatch::Arena arena(1 << 20);
  dispatch::Region& region = *dispatch::Region::make(slot, arena);
  const auto foldedFor = [&](Word offset, Word stride) {
    return region.table.intern(std::array{offset, stride}.data(), region, arena, 32)->inputs.size();
  };
  EXPECT_THAT((std::vector{foldedFor(1, 40), foldedFor(2, 40), foldedFor(3, 40), foldedFor(1, 40)}),
              ElementsAre(2, 2, 1, 1));
  EXPECT_THAT((std::vector{foldedFor(7, 50), foldedFor(7, 50), foldedFor(8, 50), foldedFor(9, 50)}),
              ElementsAre(2, 2, 2, 1));
}

TEST(Shapes, OneThatIsAlreadyTunedKeepsItsExactSizes) {
  SimulatedProcess process(someFaster);
  const std::array<protocol::SizeUse, InputCount> uses{};
  process.region.sizeUses = uses.data();
  process.region.flags |= protocol::HasSizeUses;
  ASSERT_EQ(process.runFor(second), "best");
  for (const int n : {10, 11, 12, 13}) EXPECT_EQ(process.call(n), "original");
  EXPECT_EQ(process.call(), "best");
}

TEST(TinyRegions, AreTimedInBatches) {
  SimulatedProcess process({{"original", 400}, {"fast", 100}});
  process.computes = false;
  process.noise = 0.3;
  process.runFor(5 * millisecond);
  process.idle(200 * millisecond);
  EXPECT_EQ(process.runFor(5 * millisecond), "fast");
}

TEST(TinyRegions, DoNotTakeAVariantThatCannotPayForDispatch) {
  SimulatedProcess process({{"original", 240}, {"slightly", 220}});
  process.computes = false;
  process.runFor(5 * millisecond);
  process.idle(200 * millisecond);
  EXPECT_EQ(process.runFor(20 * millisecond), "original");
  EXPECT_GT(process.runs["slightly"], 0);
  EXPECT_FALSE(process.dispatches());
}

TEST(TinyRegions, MustWinBackWhatDispatchIsMeasuredToCost) {
  static SimulatedProcess* process = nullptr;
  static double admissionNs = 0;
  const auto winnerAt = [](double ns) {
    SimulatedProcess tiny({{"original", 600}, {"faster", 400}});
    process = &tiny;
    admissionNs = ns;
    tiny.computes = false;
    tiny.region.completeFrame = [](Word*) {
      process->idle(admissionNs);
      return 1U;
    };
    tiny.runFor(10 * millisecond);
    tiny.idle(200 * millisecond);
    const std::string winner = tiny.runFor(20 * millisecond);
    EXPECT_GT(tiny.runs["faster"], 0);
    process = nullptr;
    return winner;
  };
  EXPECT_EQ(winnerAt(50), "faster");
  EXPECT_EQ(winnerAt(250), "original");
}

TEST(Search, IsNotMisledByAnInterruptedDispatch) {
  static SimulatedProcess* interrupted = nullptr;
  SimulatedProcess process({{"original", 1e6}, {"fast", 0.2e6}});
  interrupted = &process;
  process.region.completeFrame = [](Word*) {
    if (interrupted->runs["fast"] > 0 && interrupted->runs["fast"] < 4)
      interrupted->idle(5 * millisecond);
    return 1U;
  };
  EXPECT_EQ(process.runFor(0.5 * second), "fast");
  interrupted = nullptr;
}

TEST(TinyRegions, BackOffWithoutAnEngineAndReturnForLargerCalls) {
  SimulatedProcess process({{"original", 4e4}, {"fast", 1e4}});
  for (int call = 0; call < 20'000; ++call) process.call(1 + call % 3);
  EXPECT_FALSE(process.dispatches(3));
  EXPECT_FALSE(process.engineStarted);
  EXPECT_EQ(process.runFor(second), "fast");
}

/// Calls regions in turn that take these times, and returns which of them are still dispatched.
std::vector<bool> armedAfterRounds(const std::vector<double>& times, int rounds, double pauseNs) {
  SimulatedProcess clock({{"original", 1}});
  dispatch::Dispatcher dispatcher(clock, {});
  std::vector slots(times.size(), protocol::RegionSlot{.armed = 1, .descriptor = &descriptor});
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < slots.size(); ++index) {
      std::array<Word, InputCount> frame{10};
      protocol::Probe probe;
      const bool isTimed =
          slots[index].armed != 0 && dispatcher.enter(slots[index], frame.data(), probe) != 0;
      clock.idle(times[index]);
      if (isTimed) dispatcher.leave(probe);
    }
    clock.idle(pauseNs);
  }
  std::vector<bool> armed;
  armed.reserve(slots.size());
  for (const protocol::RegionSlot& slot : slots) armed.push_back(slot.armed != 0);
  return armed;
}

TEST(TinyRegions, InARowBackOffTogetherThoughEachIsCalledSeldom) {
  // One kind cannot win back its dispatch, and the other takes too little of the time.
  std::vector<double> times(600, 100);
  std::fill(times.begin(), times.begin() + 200, 250);
  times[0] = 900;
  times[1] = 400e3;
  std::vector<bool> expected(times.size(), false);
  expected[0] = expected[1] = true;
  EXPECT_EQ(armedAfterRounds(times, 200, 0), expected);
  // With long pauses, all their calls together cost next to nothing.
  EXPECT_THAT(armedAfterRounds(times, 200, 50 * millisecond), Each(true));
}

TEST(TinyRegions, ThatTestNoSizeAreArmedAgainByTheEngine) {
  SimulatedProcess process(someFaster);
  process.slot.testedSizes = 0;
  process.engineStarted = true;
  for (int call = 0; call < 20'000; ++call) process.call(0);
  EXPECT_FALSE(process.dispatches());
  EXPECT_THAT(process.jobs, IsEmpty());
  EXPECT_EQ(process.runFor(second), "best");
}

TEST(TinyRegions, ThatCannotGainStopBeingDispatched) {
  SimulatedProcess process({{"original", 30e3}});
  process.computes = false;
  process.runFor(second);
  int armed = 0;
  for (int call = 0; call < 10'000; ++call) {
    armed += static_cast<int>(process.dispatches());
    process.call();
  }
  EXPECT_LT(armed, 500);
}

TEST(LongCall, WaitsForTheBestPredictedVariant) {
  SimulatedProcess process(
      {{"original", 5 * second}, {.name = "illegal", .ns = 1e8, .object = ""}, {"fast", 2e8}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "fast");
  EXPECT_EQ(process.runs["original"], 0);
  EXPECT_LT(process.elapsedNs(), 0.35 * second);
}

TEST(LongCall, DoesNotWaitForACompileThatCannotPay) {
  SimulatedProcess process({{"original", 5 * second}, {"same", 4.9 * second}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "original");
  EXPECT_LT(process.elapsedNs(), 5 * second + process.describeNs + process.compileNs);
}

TEST(LongCall, WaitsNoLongerThanItWouldHaveRun) {
  // Vectors can do a billion estimated instructions in 8 ms, and the model may expect thrice that.
  for (const double work : {1e9, 5e9}) {
    const double originalNs = 0.008 * work;
    SimulatedProcess process({{"original", originalNs, 2.4 * originalNs}, {"fast", 1e6}});
    static double estimate = 0;
    estimate = work;
    process.region.estimateWork = [](const Word*) { return estimate; };
    process.describeNs = 14 * millisecond;
    EXPECT_EQ(process.call(), "original");
    EXPECT_LT(process.elapsedNs(), work < 2e9 ? originalNs + 1 : 2 * originalNs);
  }
}

TEST(LongCall, StopsWaitingWhenThatKeepsGainingNothing) {
  SimulatedProcess process({{"original", 0.1 * second}});
  process.region.estimateWork = [](const Word*) { return 1e10; };
  for (int n = 1000; n < 1030; ++n) process.call(n);
  const double plainNs = 30 * 0.1 * second * 1.015;
  EXPECT_LT(process.elapsedNs(), 1.02 * plainNs + 0.1 * second);
}

TEST(LongCall, IsTunedWhileItRuns) {
  SimulatedProcess process({{"original", 60 * second},
                            {"first", 20 * second},
                            {"bad", 50 * second},
                            {"best", 5 * second}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "best");
  EXPECT_LT(process.elapsedNs(), 12 * second);
}

TEST(LongCall, ReturnsToTheOriginalIfThePredictionWasWrong) {
  SimulatedProcess process({{"original", 1e8, 1e9}, {"overrated", 2e8, 1e8}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "overrated");
  EXPECT_EQ(process.runFor(20 * second), "original");
}

TEST(LongCall, ReturnsToAnOriginalThatIsOnlyALittleFaster) {
  SimulatedProcess process({{"original", 1e8, 1e9}, {"overrated", 1.008e8, 1e8}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "overrated");
  EXPECT_EQ(process.runFor(20 * second), "original");
}

TEST(LongCall, MeetsTheOriginalHoweverGoodThePredictionWas) {
  SimulatedProcess process({{"original", 1e8, 1e10}, {"overrated", 1.1e8, 1e7}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "overrated");
  for (int call = 0; call < 60; ++call) process.call();
  EXPECT_EQ(process.call(), "original");
  EXPECT_LT(process.runs["overrated"], 30);
}

TEST(LongCall, TimesTheOriginalOnceForATrace) {
  const ScratchDirectory directory;
  SimulatedProcess process({{"original", 2e8}, {"fast", 4e6}},
                           {{"LOOPSWAP_TRACE", directory / "t"}});
  process.region.estimateWork = workOfLongCall;
  EXPECT_EQ(process.call(), "fast");
  EXPECT_EQ(process.runFor(second), "fast");
  EXPECT_EQ(process.runs["original"], 1);
  const double ranNs = process.elapsedNs();
  process.exit();
  EXPECT_GT(recordsOf(directory / "t", "summary").back()["saved_ns"], 0);
  EXPECT_NEAR(recordsOf(directory / "t", "end").at(0)["t"], ranNs, 1);
}

TEST(Stress, CyclesThroughTheLegalVariantsFromTheFirstCall) {
  SimulatedProcess process(someFaster, {{"LOOPSWAP_MODE", "stress"}});
  std::vector<std::string> ran(9);
  for (std::string& name : ran) name = process.call();
  EXPECT_THAT(
      ran, ElementsAre("good", "awful", "best", "fair", "good", "awful", "best", "fair", "good"));
  // The next shape starts alike, and goes on from another place.
  EXPECT_EQ(process.call(999), "good");
  EXPECT_EQ(process.call(999), "fair");
}

TEST(Stress, IsBounded) {
  SimulatedProcess process(many(1e6, 1e6, 0, 60), {{"LOOPSWAP_MODE", "stress"}});
  for (int call = 0; call < 5000; ++call) ASSERT_NE(process.call(1 + call % 100), "original");
  EXPECT_EQ(process.compiled().size(), 16 + 8 * 3);
}

TEST(Pins, ApplyFromTheFirstCall) {
  SimulatedProcess process(someFaster,
                           {{"LOOPSWAP_SCHEDULE", "good\n[update:7] fair\n[other] best"}});
  EXPECT_EQ(process.call(), "fair");
  EXPECT_EQ(process.runFor(second), "fair");
  EXPECT_THAT(process.compiled(), ElementsAre("fair"));
  process.exit();
  EXPECT_THAT(process.complaints, ElementsAre(HasSubstr("other matches no region")));
}

TEST(Pins, AreRefusedWithTheReason) {
  SimulatedProcess process(someFaster, {{"LOOPSWAP_SCHEDULE", "illegal"}});
  EXPECT_EQ(process.runFor(second), "original");
  EXPECT_THAT(process.complaints, ElementsAre(HasSubstr("it breaks a dependence")));
}

TEST(Pins, WaitForTheirOwnVerification) {
  for (const std::string pinned : {"good", "fair"}) {
    SimulatedProcess process(someFaster, {{"LOOPSWAP_MODE", "verify"}});
    while (process.compiled().empty()) process.call();
    process.idle(second);
    ASSERT_THAT(process.compiled(), Contains("good"));
    process.engine().pin({.kernel = "update", .schedule = pinned});
    process.idle(second);
    EXPECT_THAT(process.engine().takeSwaps(), IsEmpty());
    EXPECT_EQ(process.runFor(second), pinned);
    EXPECT_THAT(process.engine().takeSwaps(), ElementsAre(Field(&engine::Swap::schedule, pinned)));
  }
}

TEST(Pins, ReplaceAWinnerEvenWithAFreedLoser) {
  SimulatedProcess process(someFaster);
  process.runFor(second);
  process.engine().pin({"update", 0, "awful"});
  EXPECT_EQ(process.runFor(5 * second), "awful");
}

} // namespace
} // namespace loopswap::fixture

// Winners that come from an earlier run or another rank.
#include "tests/runtime/planned_schedules.h"
#include "tests/runtime/scratch_directory.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;

class Stored : public Test {
protected:
  Stored() {
    SimulatedProcess first(someFaster, settings);
    first.runFor(second);
    first.exit();
    const store::Address address = store::Store(directory / "store").usedBy("").at(0);
    entry = directory / "store/v1" / address.region / address.name;
  }

  ScratchDirectory directory;
  engine::Settings settings{{"LOOPSWAP_STORE", directory / "store"}};
  std::filesystem::path entry;
};

TEST_F(Stored, PredictionsForOtherCachesAreSaidToBe) {
  settings["LOOPSWAP_TRACE"] = directory / "t";
  for (const bool whatIf : {false, true}) {
    if (whatIf) settings["LOOPSWAP_CACHES"] = "L1=8K";
    SimulatedProcess process(someFaster, settings);
    process.call();
    process.exit();
    EXPECT_EQ(contentsOf(directory / "t").find("made without LOOPSWAP_CACHES") != std::string::npos,
              whatIf);
  }
}

TEST_F(Stored, WinnerRunsTheFirstCallWithNoWorker) {
  SimulatedProcess process(someFaster, settings);
  EXPECT_EQ(process.call(), "best");
  EXPECT_EQ(process.runFor(2 * second), "best");
  EXPECT_THAT(process.jobs, IsEmpty());
}

TEST_F(Stored, SavingIsNotTakenFromAColdFirstCall) {
  settings["LOOPSWAP_TRACE"] = directory / "t";
  SimulatedProcess process(someFaster, settings);
  const double savingNs = process.schedule("original").ns - process.schedule("best").ns;
  // The winner comes too late for the first call.
  std::filesystem::rename(directory / "store", directory / "away");
  process.schedule("original").ns *= 3;
  ASSERT_EQ(process.call(), "original");
  std::filesystem::rename(directory / "away", directory / "store");
  ASSERT_EQ(process.runFor(second / 10), "best");
  process.exit();
  const double savedNs = recordsOf(directory / "t", "summary").back()["saved_ns"];
  EXPECT_NEAR(savedNs / process.runs["best"], savingNs, 0.1 * savingNs);
}

TEST_F(Stored, SpeedUpIsNotChangedByARunOnOtherData) {
  const store::Store stored(directory / "store");
  const store::Address address = stored.usedBy("").at(0);
  store::Entry before = stored.load(address);
  // Only an unfinished search is written back after a run this short.
  before.settled = false;
  store::replaceFile(entry, store::encodeEntries({before}));
  std::vector<Schedule> onOtherData = someFaster;
  for (Schedule& schedule : onOtherData) schedule.ns *= 10;
  SimulatedProcess process(onOtherData, settings);
  for (int call = 0; call < 2; ++call) process.call();
  process.exit();
  const store::Entry after = stored.load(address);
  ASSERT_EQ(process.runs["original"], 0);
  ASSERT_GT(after.history.runs, before.history.runs);
  EXPECT_NEAR(after.originalNs / after.winnerNs, 5, 0.5);
}

TEST_F(Stored, PreloadedWinnerIsLinkedAgainForAnotherMathFunction) {
  for (const void* address : {static_cast<const void*>(nullptr), static_cast<const void*>(this)}) {
    const protocol::MathFunction own{"exp", address};
    SimulatedProcess process(someFaster, settings);
    process.region.mathFunctions = &own;
    process.region.mathFunctionCount = 1;
    process.preload();
    ASSERT_EQ(process.liveCode, 1);
    EXPECT_EQ(process.call(), "best");
    EXPECT_EQ(process.linkedTo, address);
    EXPECT_EQ(process.liveCode, address ? 2 : 1);
  }
}

TEST(Estimates, AreCorrectedByWhatEarlierRunsMeasured) {
  const ScratchDirectory directory;
  const auto correctionFor = [&](std::int64_t size) {
    SimulatedProcess process({{"original", 1e6}, {"fast", 3e5, 2e5}},
                             {{"LOOPSWAP_STORE", directory / "store"}});
    process.computes = false;
    while (process.elapsedNs() < second) process.call(size);
    process.exit();
    return process.jobs.at(0).request->options.correction;
  };
  EXPECT_EQ(correctionFor(1000), 1);
  EXPECT_NEAR(correctionFor(2000), 1.5, 0.05);
}

TEST(Estimates, KeepTheirCorrectionWhenASearchIsResumed) {
  const ScratchDirectory directory;
  std::vector<Schedule> schedules = many(1e6, 0.5e6, -1e3, 60);
  for (Schedule& schedule : schedules) schedule.predictedNs = schedule.ns / 3;
  for (int run = 0; run < 2; ++run) {
    SimulatedProcess process(schedules, {{"LOOPSWAP_STORE", directory / "store"}});
    process.computes = false;
    process.runFor(run == 0 ? second / 4 : 4 * second);
    process.exit();
    EXPECT_EQ(process.jobs.at(0).request->options.correction, 1);
  }
}

TEST(Estimates, FollowOtherRegionsOnlyOnceSeveralAgree) {
  tune::EstimateCorrection correction;
  correction.note("first", "shape", 10, 20);
  correction.note("first", "never timed", 10, 0);
  EXPECT_DOUBLE_EQ(correction.factorFor("first"), 2);
  EXPECT_DOUBLE_EQ(correction.factorFor("new"), 1);
  correction.note("second", "shape", 10, 20);
  correction.note("page faults", "shape", 10, 1000);
  EXPECT_DOUBLE_EQ(correction.factorFor("new"), 2);
  EXPECT_DOUBLE_EQ(correction.factorFor("page faults"), 4);
}

TEST_F(Stored, GuardStillApplies) {
  SimulatedProcess process(someFaster, settings);
  EXPECT_EQ(process.call(1000, 1), "original");
  EXPECT_EQ(process.call(), "best");
}

TEST_F(Stored, IsAllThatFrozenModeRuns) {
  settings["LOOPSWAP_MODE"] = "frozen";
  SimulatedProcess process(someFaster, settings);
  EXPECT_EQ(process.call(), "best");
  EXPECT_EQ(process.runFor(second, 999), "original");
  EXPECT_THAT(process.jobs, IsEmpty());
}

TEST_F(Stored, ObjectThatOthersCouldWriteIsRecompiled) {
  using std::filesystem::perms;
  permissions(entry.parent_path(), perms::group_write, std::filesystem::perm_options::add);
  settings["LOOPSWAP_MODE"] = "frozen";
  SimulatedProcess process(someFaster, settings);
  EXPECT_EQ(process.call(), "best");
  EXPECT_THAT(process.compiled(), ElementsAre("best"));
}

TEST_F(Stored, ScheduleKeepsToItsSizeClassInFrozenMode) {
  settings["LOOPSWAP_MODE"] = "frozen";
  std::vector<store::Entry> old = store::decodeEntries(store::readFile(entry));
  old.front().compiler = "older";
  for (const std::int64_t leastSize : {500, 2000}) {
    old.front().description.guard.nonNegative = {{-leastSize, {{N, 1}}}};
    store::replaceFile(entry, store::encodeEntries(old));
    SimulatedProcess process(someFaster, settings);
    EXPECT_EQ(process.call(1000), leastSize <= 1000 ? "best" : "original");
  }
}

TEST_F(Stored, ScheduleOfAnotherReleaseIsTriedFirst) {
  std::vector<store::Entry> old = store::decodeEntries(store::readFile(entry));
  old.front().compiler = "older";
  store::replaceFile(entry, store::encodeEntries(old));
  SimulatedProcess process(someFaster, settings);
  EXPECT_EQ(process.runFor(second), "best");
  EXPECT_EQ(process.compiled().front(), "best");
}

TEST_F(Stored, SaysWhyAnEntryWasNotUsed) {
  settings["LOOPSWAP_TRACE"] = directory / "t";
  SimulatedProcess process(someFaster, settings, {.cpu = "newer", .processors = 2});
  EXPECT_EQ(process.call(), "original");
  process.runFor(second);
  EXPECT_THAT(recordsOf(directory / "t", "note").at(0)["text"].get<std::string>(),
              HasSubstr("another CPU"));
}

TEST_F(Stored, DamageCostsOneWarningAndARetune) {
  resize_file(entry, file_size(entry) / 2);
  SimulatedProcess process(someFaster, settings);
  EXPECT_EQ(process.runFor(second), "best");
  process.exit();
  EXPECT_THAT(process.complaints, ElementsAre(HasSubstr("cut short")));
  EXPECT_EQ(SimulatedProcess(someFaster, settings).call(), "best");
}

TEST_F(Stored, AStoreThatCannotBeWrittenCostsOneWarning) {
  SimulatedProcess process(someFaster, {{"LOOPSWAP_STORE", entry / "below-a-file"}});
  EXPECT_EQ(process.runFor(3 * second), "best");
  process.exit();
  EXPECT_THAT(process.complaints, ElementsAre(HasSubstr("cannot write to the store")));
}

TEST(Ranks, SplitTheCandidatesAndEndOnOneWinner) {
  std::vector<Schedule> schedules = many(8e6, 2e6, 1e4, 24);
  schedules[11].ns = 1e6;
  SimulatedProcess lone(schedules);
  ASSERT_EQ(lone.runFor(5 * second), "s10");

  std::deque<SimulatedProcess> ranks;
  for (int rank = 0; rank < 4; ++rank) ranks.emplace_back(schedules);
  for (int exchange = 0; exchange < 10; ++exchange) {
    std::vector<store::Entry> pooled;
    for (std::uint32_t rank = 0; rank < 4; ++rank)
      store::poolEntries(pooled, ranks[rank].engine().share(rank));
    for (std::uint32_t rank = 0; rank < 4; ++rank) {
      ranks[rank].engine().learn(pooled, rank, 4);
      ranks[rank].runFor(0.5 * second);
    }
  }
  for (SimulatedProcess& rank : ranks) {
    EXPECT_EQ(rank.call(), "s10");
    EXPECT_LE(2 * rank.compiled().size(), lone.compiled().size());
  }
}

TEST(Ranks, DoNotRunAnObjectThatWasCompiledForAStricterGuard) {
  SimulatedProcess strict(someFaster);
  SimulatedProcess lax(
      {someFaster[0], someFaster.back(), {.name = "best", .ns = 9e6, .object = ""}});
  lax.assumesAnyOverlap = true;
  ASSERT_EQ(strict.runFor(second), "best");
  ASSERT_EQ(lax.runFor(second), "fair");
  std::vector<store::Entry> pooled = strict.engine().share(0);
  store::poolEntries(pooled, lax.engine().share(1));
  EXPECT_EQ(pooled.size(), 2);
  lax.engine().learn(pooled, 1, 2);
  EXPECT_EQ(lax.call(), "fair");
}

TEST(Shapes, AStoredWinnerOutranksOneWithALaxerGuard) {
  const ScratchDirectory directory;
  const auto tune = [&](const char* store, bool lax) {
    SimulatedProcess process(lax ? std::vector{someFaster[0], someFaster.back()} : someFaster,
                             {{"LOOPSWAP_STORE", directory / store}});
    process.assumesAnyOverlap = lax;
    process.runFor(second);
    process.exit();
    return store::Store(directory / store).loadAll().entries.at(0);
  };
  tune("both", false);
  store::Store(directory / "both").save(tune("other", true));
  ASSERT_EQ(store::Store(directory / "both").loadAll().entries.size(), 2);
  EXPECT_EQ(SimulatedProcess(someFaster, {{"LOOPSWAP_STORE", directory / "both"}}).call(), "best");
}

} // namespace
} // namespace loopswap::fixture

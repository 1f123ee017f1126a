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
    World first(someFaster, settings);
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
    World world(someFaster, settings);
    world.call();
    world.exit();
    EXPECT_EQ(contentsOf(directory / "t").find("made without LOOPSWAP_CACHES") != std::string::npos,
              whatIf);
  }
}

TEST_F(Stored, WinnerRunsTheFirstCallWithNoWorker) {
  World world(someFaster, settings);
  EXPECT_EQ(world.call(), "best");
  EXPECT_EQ(world.runFor(2 * second), "best");
  EXPECT_THAT(world.jobs, IsEmpty());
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
  World world(onOtherData, settings);
  for (int call = 0; call < 2; ++call) world.call();
  world.exit();
  const store::Entry after = stored.load(address);
  ASSERT_EQ(world.runs["original"], 0);
  ASSERT_GT(after.history.runs, before.history.runs);
  EXPECT_NEAR(after.originalNs / after.winnerNs, 5, 0.5);
}

TEST_F(Stored, PreloadedWinnerIsLinkedAgainForAnotherMathFunction) {
  for (const void* address : {static_cast<const void*>(nullptr), static_cast<const void*>(this)}) {
    const protocol::MathFunction own{"exp", address};
    World world(someFaster, settings);
    world.region.mathFunctions = &own;
    world.region.mathFunctionCount = 1;
    world.preload();
    ASSERT_EQ(world.liveCode, 1);
    EXPECT_EQ(world.call(), "best");
    EXPECT_EQ(world.linkedTo, address);
    EXPECT_EQ(world.liveCode, address ? 2 : 1);
  }
}

TEST_F(Stored, GuardStillApplies) {
  World world(someFaster, settings);
  EXPECT_EQ(world.call(1000, 1), "original");
  EXPECT_EQ(world.call(), "best");
}

TEST_F(Stored, IsAllThatFrozenModeRuns) {
  settings["LOOPSWAP_MODE"] = "frozen";
  World world(someFaster, settings);
  EXPECT_EQ(world.call(), "best");
  EXPECT_EQ(world.runFor(second, 999), "original");
  EXPECT_THAT(world.jobs, IsEmpty());
}

TEST_F(Stored, ObjectThatOthersCouldWriteIsRecompiled) {
  using std::filesystem::perms;
  permissions(entry.parent_path(), perms::group_write, std::filesystem::perm_options::add);
  settings["LOOPSWAP_MODE"] = "frozen";
  World world(someFaster, settings);
  EXPECT_EQ(world.call(), "best");
  EXPECT_THAT(world.compiled(), ElementsAre("best"));
}

TEST_F(Stored, ScheduleOfAnotherReleaseIsTriedFirst) {
  std::vector<store::Entry> old = store::decodeEntries(store::readFile(entry));
  old.front().compiler = "older";
  store::replaceFile(entry, store::encodeEntries(old));
  World world(someFaster, settings);
  EXPECT_EQ(world.runFor(second), "best");
  EXPECT_EQ(world.compiled().front(), "best");
}

TEST_F(Stored, SaysWhyAnEntryWasNotUsed) {
  settings["LOOPSWAP_TRACE"] = directory / "t";
  World world(someFaster, settings, {.cpu = "newer", .processors = 2});
  EXPECT_EQ(world.call(), "original");
  world.runFor(second);
  EXPECT_THAT(recordsOf(directory / "t", "note").at(0)["text"].get<std::string>(),
              HasSubstr("another CPU"));
}

TEST_F(Stored, DamageCostsOneWarningAndARetune) {
  resize_file(entry, file_size(entry) / 2);
  World world(someFaster, settings);
  EXPECT_EQ(world.runFor(second), "best");
  world.exit();
  EXPECT_THAT(world.complaints, ElementsAre(HasSubstr("cut short")));
  EXPECT_EQ(World(someFaster, settings).call(), "best");
}

TEST_F(Stored, AStoreThatCannotBeWrittenCostsOneWarning) {
  World world(someFaster, {{"LOOPSWAP_STORE", entry / "below-a-file"}});
  EXPECT_EQ(world.runFor(3 * second), "best");
  world.exit();
  EXPECT_THAT(world.complaints, ElementsAre(HasSubstr("cannot write to the store")));
}

TEST(Ranks, SplitTheCandidatesAndEndOnOneWinner) {
  std::vector<Schedule> schedules = many(8e6, 2e6, 1e4, 24);
  schedules[11].ns = 1e6;
  World lone(schedules);
  ASSERT_EQ(lone.runFor(5 * second), "s10");

  std::deque<World> ranks;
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
  for (World& rank : ranks) {
    EXPECT_EQ(rank.call(), "s10");
    EXPECT_LE(2 * rank.compiled().size(), lone.compiled().size());
  }
}

TEST(Ranks, DoNotRunAnObjectThatWasCompiledForAStricterGuard) {
  World strict(someFaster);
  World lax({someFaster[0], someFaster.back(), {.name = "best", .ns = 9e6, .object = ""}});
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
    World world(lax ? std::vector{someFaster[0], someFaster.back()} : someFaster,
                {{"LOOPSWAP_STORE", directory / store}});
    world.assumesAnyOverlap = lax;
    world.runFor(second);
    world.exit();
    return store::Store(directory / store).loadAll().entries.at(0);
  };
  tune("both", false);
  store::Store(directory / "both").save(tune("other", true));
  ASSERT_EQ(store::Store(directory / "both").loadAll().entries.size(), 2);
  EXPECT_EQ(World(someFaster, {{"LOOPSWAP_STORE", directory / "both"}}).call(), "best");
}

} // namespace
} // namespace loopswap::fixture

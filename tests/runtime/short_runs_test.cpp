// Programs that end before a search could, and are run again and again on one store.
#include "runtime/store/store.h"
#include "tests/runtime/scratch_directory.h"
#include "tests/runtime/simulated_process.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;

double workOfShortCall(const Word* /*frame*/) { return 2e7; }

class ShortRuns : public Test {
protected:
  struct Run {
    std::string ran;
    int waits = 0;
    std::size_t jobs = 0;
    double exitNs = 0;
    double totalNs = 0;
  };

  /// A process that calls its kernel once.
  Run run(bool preloads = true, std::int64_t yOffset = 100'000) {
    SimulatedProcess process(schedules, settings);
    process.region.estimateWork = workOfShortCall;
    process.noise = noise;
    process.describeNs = 15 * millisecond;
    process.compileNs = compileNs;
    process.random.seed(++seed);
    if (preloads) process.preload();
    process.idle(20 * millisecond);
    Run result{.ran = process.call(1000, yOffset), .waits = process.waits};
    const double ranNs = process.elapsedNs();
    process.exit();
    EXPECT_THAT(process.complaints, IsEmpty());
    result.jobs = process.jobs.size();
    result.totalNs = process.elapsedNs();
    result.exitNs = result.totalNs - ranNs;
    EXPECT_LT(result.exitNs, 50 * millisecond);
    return result;
  }

  /// Returns the runs.
  std::vector<Run> finishSearch() {
    std::vector<Run> runs;
    do runs.push_back(run());
    while (!entries().at(0).settled && runs.size() < 200);
    EXPECT_TRUE(entries().at(0).settled);
    return runs;
  }

  std::vector<store::Entry> entries() {
    return store::Store(directory / "store").loadAll().entries;
  }
  std::string winner() { return entries().at(0).winner.candidate.schedule; }

  ScratchDirectory directory;
  engine::Settings settings{{"LOOPSWAP_STORE", directory / "store"}};
  std::vector<Schedule> schedules{{"original", 20 * millisecond},
                                  {"good", 8 * millisecond},
                                  {.name = "illegal", .ns = 1, .object = ""},
                                  {"awful", 60 * millisecond, 9 * millisecond},
                                  {"best", 4 * millisecond}};
  double noise = 0;
  double compileNs = 20 * millisecond;
  unsigned seed = 0;
};

TEST_F(ShortRuns, TheFirstStartsNoWorkerAndWaitsForNothing) {
  const Run first = run();
  EXPECT_EQ(first.jobs, 0);
  EXPECT_EQ(first.totalNs, 40 * millisecond);
}

TEST_F(ShortRuns, FinishTheSearchBetweenThem) {
  std::vector<std::string> ran;
  double lostNs = 0;
  for (const Run& each : finishSearch()) {
    if (ran.empty() || ran.back() != each.ran) ran.push_back(each.ran);
    lostNs += each.totalNs - 40 * millisecond;
    EXPECT_LT(lostNs, 50 * millisecond);
  }
  EXPECT_THAT(ran, ElementsAre("original", "good", "awful", "good", "best"));
  EXPECT_LT(lostNs, 0);
  const Run last = run();
  EXPECT_EQ(last.jobs, 0);
  EXPECT_EQ(last.totalNs, 24 * millisecond);
  EXPECT_TRUE(entries().at(0).settled);
}

TEST_F(ShortRuns, FrozenModeRunsNoChallenger) {
  run();
  run();
  settings["LOOPSWAP_MODE"] = "frozen";
  EXPECT_EQ(run().ran, "original");
  settings["LOOPSWAP_MODE"] = "adapt";
  EXPECT_EQ(run().ran, "good");
}

TEST_F(ShortRuns, FrozenModeWaitsForAnyWinnerButTheOriginal) {
  schedules = {{"original", 2 * millisecond}, {"good", 1.5 * millisecond}};
  const auto frozenRun = [&] {
    settings["LOOPSWAP_MODE"] = "frozen";
    const Run result = run(false);
    settings["LOOPSWAP_MODE"] = "adapt";
    return result;
  };
  for (int i = 0; i < 2; ++i) run();
  ASSERT_TRUE(entries().at(0).history.challenger);
  EXPECT_THAT(frozenRun(), FieldsAre("original", 0, _, _, _));
  for (int i = 0; i < 10; ++i) run();
  EXPECT_THAT(frozenRun(), FieldsAre("good", Gt(0), _, _, _));
}

TEST_F(ShortRuns, ThatCannotGainStayWithinOneBudget) {
  schedules = {{"original", 20 * millisecond}};
  for (int i = 0; i < 20; ++i) schedules.push_back({std::to_string(i), 22 * millisecond});
  double totalNs = 0;
  for (int i = 0; i < 100; ++i) totalNs += run().totalNs;
  EXPECT_LT(totalNs, 1.03 * 100 * 40 * millisecond);
  EXPECT_EQ(winner(), "original");
}

TEST_F(ShortRuns, GiveUpOnAWorkerThatIsTooSlowForThem) {
  compileNs = second;
  double totalNs = 0;
  for (int i = 0; i < 700; ++i) totalNs += run().totalNs;
  EXPECT_LT(totalNs, 1.01 * 700 * 40 * millisecond);
  EXPECT_THAT(run(), FieldsAre("original", 0, 0, 0, _));
  EXPECT_EQ(entries().at(0).history.losses, 6);
}

TEST_F(ShortRuns, DoNotTakeASlowerVariantUnderNoise) {
  schedules = {{"original", 20 * millisecond}};
  for (int i = 0; i < 6; ++i) schedules.push_back({std::to_string(i), 21 * millisecond, 1e6});
  noise = 0.2;
  for (int i = 0; i < 400; ++i) run();
  EXPECT_GE(entries().at(0).history.losses, 4);
  EXPECT_EQ(winner(), "original");
}

TEST_F(ShortRuns, AreNotHeldUpForAStoreThatOthersCanWrite) {
  using std::filesystem::perms;
  run();
  permissions(directory / "store", perms::group_write, std::filesystem::perm_options::add);
  EXPECT_EQ(run().exitNs, 0);
}

TEST_F(ShortRuns, CompileTheWinnerOfAnotherReleaseAgain) {
  finishSearch();
  store::Entry old = entries().at(0);
  old.compiler = "older";
  store::Store(directory / "store").save(old);
  EXPECT_EQ(run().ran, "original");
  EXPECT_EQ(run().ran, "best");
}

TEST_F(ShortRuns, LeaveOneEntryForPointersThatAlias) {
  for (int i = 0; i < 4; ++i) run(true, 0);
  ASSERT_EQ(entries().size(), 1);
  EXPECT_EQ(winner(), "good");
}

TEST_F(ShortRuns, WaitForAWinnerOnlyIfItIsNotPreloadedAndSavesEnough) {
  finishSearch();
  EXPECT_THAT(run(true), FieldsAre("best", 0, _, _, _));
  EXPECT_THAT(run(false), FieldsAre("best", Gt(0), _, _, _));

  store::Store(directory / "store").clear();
  EXPECT_TRUE(is_empty(directory / "store/v1"));
  schedules = {{"original", 2 * millisecond}, {"good", 0.5 * millisecond}};
  for (int i = 0; i < 6; ++i) run();
  EXPECT_THAT(run(true), FieldsAre("good", 0, _, _, _));
  EXPECT_THAT(run(false), FieldsAre("original", 0, _, _, _));
}

TEST_F(ShortRuns, CheckThePreloadedWinnersGuard) {
  finishSearch();
  EXPECT_EQ(run(true, 1).ran, "original");
}

TEST_F(ShortRuns, LeaveTheirComparisonToALongerRun) {
  run();
  run();
  SimulatedProcess process(schedules, settings);
  process.preload();
  EXPECT_EQ(process.call(), "good");
  EXPECT_EQ(process.runFor(3 * second), "best");
  EXPECT_THAT(process.compiled(), ElementsAre("illegal", "awful", "best"));
}

TEST_F(ShortRuns, ResumeWithTheInputsThatTheGuardWasMadeFor) {
  run();
  run();
  SimulatedProcess process(schedules, settings);
  EXPECT_EQ(process.call(1000, 0), "original");
  process.runFor(3 * second);
  const auto compile =
      std::ranges::find(process.jobs, protocol::JobKind::Compile, &protocol::Job::kind);
  ASSERT_NE(compile, process.jobs.end());
  const std::vector<Word>& inputs = compile->request->inputs;
  EXPECT_NE(inputs[X], inputs[Y]);
}

TEST_F(ShortRuns, OfEqualLengthTakeUpASubstantialSearch) {
  schedules = {{"original", 8e6}};
  for (int i = 0; i < 40; ++i) schedules.push_back({std::to_string(i), 4e6 * std::pow(0.9, i)});
  std::vector<std::size_t> compiles;
  for (int i = 0; i < 4; ++i) {
    SimulatedProcess process(schedules, settings);
    process.computes = false;
    process.runFor(second);
    process.exit();
    compiles.push_back(process.compiled().size());
  }
  EXPECT_THAT(compiles, ElementsAre(Ge(6), 0, _, Ge(6)));
}

TEST_F(ShortRuns, TimeTheOriginalBeforeKeepingAWinnerThatWasOnlyPredicted) {
  schedules = {{"original", 1e8, 1e10}, {"overrated", 2.2e8, 1e7}};
  std::vector<std::string> ran;
  for (int i = 0; i < 8; ++i) {
    SimulatedProcess process(schedules, settings);
    process.region.estimateWork = [](const Word*) { return 2e10; };
    process.preload();
    ran.push_back(process.call());
    process.exit();
    EXPECT_FALSE(entries().at(0).settled && winner() != "original");
  }
  EXPECT_THAT(std::span(ran).first(3), ElementsAre("overrated", "overrated", "original"));
  EXPECT_EQ(winner(), "original");
}

TEST_F(ShortRuns, DropAStoredWinnerThatHasBecomeALoser) {
  schedules = {{"original", 20 * millisecond}, {"good", 8 * millisecond}};
  finishSearch();
  ASSERT_EQ(winner(), "good");
  schedules[1].ns = 30 * millisecond;
  for (int i = 0; i < 12; ++i) run();
  EXPECT_EQ(winner(), "original");
}

TEST_F(ShortRuns, DropAPredictedWinnerWhoseComparisonsNeverEnd) {
  schedules = {{"original", 2e8, 1.4e9}, {"overrated", 2.2e8, 1.7e8}};
  for (int seed = 0; seed < 4; ++seed) {
    SimulatedProcess process(schedules, settings);
    process.region.estimateWork = [](const Word*) { return 2e10; };
    process.noise = 0.08;
    process.random.seed(seed);
    process.preload();
    for (int call = 0; call < 14; ++call) process.call();
    process.exit();
    EXPECT_TRUE(seed > 0 || process.runs["overrated"] > 7);
  }
  EXPECT_EQ(winner(), "original");
}

TEST_F(ShortRuns, LeaveALongerRunToCheckTheirWinnerAgain) {
  schedules = {{"original", 20 * millisecond}, {"good", 16 * millisecond}};
  for (const char* expected : {"good", "original"}) {
    SimulatedProcess process(schedules, settings);
    process.preload();
    EXPECT_EQ(process.runFor(5 * second), expected);
    process.exit();
    EXPECT_EQ(winner(), expected);
    // As when the same region is built with other flags.
    schedules[0].ns = 12 * millisecond;
  }
}

TEST(LongCall, StopsTrialsThatEatIntoItsOnlyCall) {
  std::vector<Schedule> schedules{{"original", 6 * second}, {"first", 2 * second}};
  for (int i = 0; i < 12; ++i) schedules.push_back({std::to_string(i), 3.5 * second});
  SimulatedProcess process(schedules);
  process.region.estimateWork = [](const Word*) { return 2e10; };
  EXPECT_EQ(process.call(), "first");
  EXPECT_LT(process.elapsedNs(), 1.12 * 2 * second + 0.11 * second);
}

} // namespace
} // namespace loopswap::fixture

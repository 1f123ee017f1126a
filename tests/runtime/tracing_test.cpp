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
  World world(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}});
  while (world.runs["best"] < 20) world.call();
  world.exit();
  std::map<int, nlohmann::json> results;
  for (const auto& result : recordsOf(directory / "t", "result"))
    results[result["variant"]] = result;
  for (const auto& variant : recordsOf(directory / "t", "variant")) {
    const nlohmann::json& result = results.at(variant["variant"]);
    EXPECT_EQ(result["calls"], world.runs[variant["schedule"]]);
    if (result["calls"] == 0) continue;
    EXPECT_EQ(result["source"], "simulated");
    EXPECT_EQ(result["measured"][0]["misses"], world.schedule(variant["schedule"]).ns);
  }
  const double savedNs = 3e6 * world.runs["good"] + 3.2e6 * 20 - 36e6;
  EXPECT_NEAR(recordsOf(directory / "t", "summary").back()["saved_ns"], savedNs, 1e3);
  EXPECT_EQ(recordsOf(directory / "t", "swap").size(), 2);
  EXPECT_EQ(recordsOf(directory / "t", "end").size(), 1);
}

TEST(Trace, UsesHardwareCountersWhenThereAreAny) {
  const ScratchDirectory directory;
  World world(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}},
              {.processors = 2, .counterNames = {"L2"}, .counterLevels = {"L2"}});
  world.missRate = 0.01;
  world.runFor(second);
  world.exit();
  EXPECT_EQ(countOf(world, JobKind::Simulate), 0);
  const nlohmann::json last = recordsOf(directory / "t", "result").back();
  EXPECT_EQ(last["source"], "hardware");
  EXPECT_NEAR(last["measured"][0]["misses"], 2e4, 1);
  EXPECT_EQ(recordsOf(directory / "t", "samples").front()["counts"][0][0], 4e4);
}

TEST(Trace, JudgesTheCountsOfVariantsTimedAfterTheLastProposal) {
  const ScratchDirectory directory;
  World world(someFaster, {{"LOOPSWAP_TRACE", directory / "t"}},
              {.processors = 2,
               .counterNames = {"L2"},
               .counterLevels = {"L2"},
               .levelsWithPrefetches = {"L2"}});
  world.missRate = 0.01;
  while (world.runs["good"] < 2) world.call();
  world.exit();
  ASSERT_EQ(world.jobs.back().kind, JobKind::Propose);
  EXPECT_THAT(
      world.jobs.back().measurements,
      Contains(AllOf(Field(&protocol::Measurement::schedule, "good"),
                     Field(&protocol::Measurement::levelsWithPrefetches, ElementsAre("L2")))));
}

TEST(Trace, SaysHowASimulationWasSampledInLaterRunsToo) {
  const ScratchDirectory directory;
  for (const char* trace : {"first", "second"}) {
    World world(someFaster,
                {{"LOOPSWAP_STORE", directory / "store"}, {"LOOPSWAP_TRACE", directory / trace}});
    world.runFor(second);
    world.exit();
    const nlohmann::json last = recordsOf(directory / trace, "result").back();
    EXPECT_EQ(last["sampled_share"], 0.25) << trace;
    EXPECT_EQ(last["sampling_errors"][0]["misses"], 7) << trace;
  }
}

} // namespace
} // namespace loopswap::fixture

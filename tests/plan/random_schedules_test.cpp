#include "passes/lower/lower.h"
#include "passes/plan/generators/random_schedules.h"
#include "passes/plan/planner.h"
#include "passes/tree/error.h"
#include "tests/plan/random_trees.h"
#include "tests/support/workbench.h"

namespace loopswap::test {
namespace {

// A longer campaign: --gtest_repeat=N --gtest_shuffle --gtest_random_seed=FIRST. It prints each
// case before running it, since a stray access ends the process.
TEST(RandomTrees, GiveTheSameBytesUnderPlannedAndRandomSchedules) {
  constexpr int treeCount = 25;
  const bool campaign = GTEST_FLAG_GET(shuffle);
  const int round = campaign ? testing::UnitTest::GetInstance()->random_seed() : 0;
  int variants = 0;
  for (int seed = round * treeCount; seed < (round + 1) * treeCount; ++seed) {
    const RandomProgram program = randomProgram(static_cast<std::uint64_t>(seed));
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + program.text);
    if (campaign) std::cout << "seed " << seed << '\n' << program.text << std::flush;
    const Workbench bench(program.text, program.setup);
    const PreparedTree& prepared = bench.prepared();
    std::vector<std::string> schedules;
    for (const Schedule& schedule : randomSchedules(prepared.tree, prepared.dependences, 3, seed))
      schedules.push_back(printSchedule(schedule));
    // Planning costs more than all the rest.
    if (seed % 5 == 0) {
      Planner planner(prepared.tree, prepared.dependences,
                      {hostTarget(), hostCaches(), 1 + (seed % 2)});
      for (const protocol::Candidate& candidate : planner.propose({}, {2}).candidates)
        schedules.push_back(candidate.schedule);
    }
    for (const std::string& schedule : schedules) {
      SCOPED_TRACE(schedule);
      if (campaign) std::cout << "schedule " << schedule << '\n' << std::flush;
      try {
        EXPECT_TRUE(bench.runsAlike(bench.apply(schedule)));
        ++variants;
      } catch (const Error& error) {
        EXPECT_TRUE(error.isLimit()) << error.what();
      }
    }
  }
  EXPECT_GT(variants, 2 * treeCount);
}

} // namespace
} // namespace loopswap::test

// Which shape gets the worker next.
#include "tests/runtime/planned_schedules.h"

#include <gmock/gmock.h>

namespace loopswap::fixture {
namespace {

using namespace testing;

/// The size of the shape of each compile job, in order.
std::vector<Word> compiledSizes(const SimulatedProcess& process) {
  std::vector<Word> sizes;
  for (const protocol::Job& job : process.jobs)
    if (job.kind == protocol::JobKind::Compile) sizes.push_back(job.request->inputs[N]);
  return sizes;
}

void callInTurn(SimulatedProcess& process, const std::vector<Word>& sizes, double untilNs) {
  process.computes = false;
  while (process.elapsedNs() < untilNs)
    for (const Word n : sizes) process.call(static_cast<std::int64_t>(n));
}

std::vector<Word> twelveSizes() {
  std::vector<Word> sizes(12);
  std::iota(sizes.begin(), sizes.end(), 1000);
  return sizes;
}

TEST(JobOrder, EveryHotShapeGetsAVariantBeforeAnyGetsASecond) {
  SimulatedProcess process(many(1e5, 0.9e5, -1e3, 20));
  callInTurn(process, twelveSizes(), 10 * second);
  const std::vector<Word> sizes = compiledSizes(process);
  ASSERT_GE(sizes.size(), 12);
  EXPECT_THAT(std::span(sizes).first(12), UnorderedElementsAreArray(twelveSizes()));
}

TEST(JobOrder, OneLargeRegionIsFinishedBeforeTheNextIsBegun) {
  SimulatedProcess process(many(1e5, 0.5e5, 0, 2), {{"LOOPSWAP_BUDGET", "100"}});
  process.region.flags |= protocol::IsLarge;
  process.describeNs = process.proposeNs = process.compileNs = 400 * millisecond;
  callInTurn(process, {1000, 1001, 1002}, 3 * second);
  std::vector<protocol::Job> jobs = process.jobs;
  jobs.erase(std::ranges::find(jobs, protocol::JobKind::Compile, &protocol::Job::kind), jobs.end());
  // The worker takes two jobs at once, so a second region may be begun, but not the third.
  ASSERT_LT(jobs.size(), process.jobs.size());
  EXPECT_LE(std::ranges::count(jobs, protocol::JobKind::Describe, &protocol::Job::kind), 2);
}

TEST(JobOrder, TheLoanEndsWithTheFirstVariant) {
  SimulatedProcess process(many(1e5, 1.2e5, 0, 20));
  callInTurn(process, twelveSizes(), 10 * second);
  EXPECT_THAT(compiledSizes(process), UnorderedElementsAreArray(twelveSizes()));
}

TEST(JobOrder, LoansThatBringNothingStopAtTheirLimit) {
  SimulatedProcess process(many(1e5, 1.2e5, 0, 20));
  process.proposeNs = 0.4 * second;
  callInTurn(process, twelveSizes(), 6 * second);
  EXPECT_NEAR(process.workerNs, 0.3 * second + 0.1 * 6 * second, 0.05 * second);
}

TEST(JobOrder, ANegligibleShapeGetsNoLoan) {
  SimulatedProcess process(many(1e5, 1.2e5, 0, 20));
  std::vector<Word> sizes = twelveSizes();
  sizes.push_back(40);
  callInTurn(process, sizes, 10 * second);
  EXPECT_THAT(compiledSizes(process), UnorderedElementsAreArray(twelveSizes()));
}

TEST(JobOrder, AShapeThatKeepsLosingGivesWayToASmallerOne) {
  std::vector<Schedule> schedules = many(1e6, 0.6e6, 0, 30);
  schedules[1].ns = 0.3e6;
  SimulatedProcess process(schedules);
  callInTurn(process, {1000, 400}, 2 * second);
  const std::vector<Word> sizes = compiledSizes(process);
  ASSERT_GE(sizes.size(), 14);
  EXPECT_EQ(sizes.front(), 1000);
  EXPECT_THAT(std::ranges::count(std::span(sizes).first(14), 400), AllOf(Ge(3), Le(6)));
}

TEST(JobOrder, AShapeWithVaryingSizesIsPlannedForOneOfItsLargerCalls) {
  SimulatedProcess process(many(1e5, 0.5e5, 0, 2));
  process.computes = false;
  process.region.estimateWork = [](const Word* frame) { return static_cast<double>(frame[N]); };
  for (std::int64_t call = 0; process.elapsedNs() < 2 * second; ++call)
    process.call(call % 7 == 3 ? 3000 + (call % 997) : 10 + (call % 101));
  const auto hasParameter = [](const protocol::Job& job) {
    return job.request->roles[N] == protocol::InputRole::Bound;
  };
  const auto shared = std::ranges::find_if(process.jobs, hasParameter);
  ASSERT_NE(shared, process.jobs.end());
  EXPECT_GE(shared->request->inputs[N], 3000);
  EXPECT_TRUE(shared->request->options.limitsTripCounts);
}

TEST(JobOrder, AShapeThatHasBackedOffStillGetsAVariantSoon) {
  SimulatedProcess process({{"original", 2e3}, {"fast", 5e2}});
  process.computes = false;
  process.describeNs = 300 * millisecond;
  EXPECT_EQ(process.runFor(second), "fast");
}

TEST(Dispatch, OfManyShortCallsCountsAgainstTheVariantOfAnotherShape) {
  SimulatedProcess process({{"original", 4e3}, {"fast", 3e3}});
  process.computes = false;
  ASSERT_EQ(process.runFor(second / 5), "fast");
  std::string last;
  while (process.elapsedNs() < 0.5 * second) {
    last = process.call();
    for (int call = 0; call < 400; ++call) process.call(30);
  }
  EXPECT_EQ(last, "original");
}

TEST(Speedup, IsMeasuredAgainIfTheWinnerWasColdWhenItWon) {
  SimulatedProcess process({{"original", 1e6}, {"fast", 7e5}});
  process.computes = false;
  while (process.runs["fast"] < 6) process.call();
  process.schedule("fast").ns = 2e5;
  process.runFor(10 * millisecond);
  const int before = process.runs["original"];
  EXPECT_EQ(process.runFor(2 * second), "fast");
  EXPECT_THAT(process.runs["original"] - before, AllOf(Ge(1), Le(4)));
}

TEST(JobOrder, APlanningDeadlineFollowsTheShapesTime) {
  SimulatedProcess process(many(1e6, 0.9e6, -1e4, 20));
  callInTurn(process, {1000}, 4 * second);
  std::vector<double> deadlines;
  for (const protocol::Job& job : process.jobs)
    if (job.kind == protocol::JobKind::Propose) deadlines.push_back(job.planningNs);
  ASSERT_GE(deadlines.size(), 3);
  EXPECT_THAT(deadlines.front(), AllOf(Gt(0), Lt(30 * millisecond)));
  EXPECT_GT(deadlines.back(), 5 * deadlines.front());
}

} // namespace
} // namespace loopswap::fixture

// Calls in which a variant's check finds a side exit.
#include "tests/runtime/simulated_process.h"

#include <gtest/gtest.h>

namespace loopswap::fixture {
namespace {

/// The simulated process checks the result of every call.
SimulatedProcess processWithFastVariant() {
  return SimulatedProcess({{"original", millisecond}, {"fast", 0.2 * millisecond}});
}

TEST(DeclinedCalls, DoNotMakeAVariantLookFast) {
  SimulatedProcess process = processWithFastVariant();
  process.decliningNs = 0.3 * millisecond;
  EXPECT_EQ(process.runFor(5 * second), "original");
  EXPECT_GT(process.declinedCalls, 0);
  // A variant that had won would now run at once, or after a pause.
  process.decliningNs = 0;
  process.runFor(1.5 * second);
  EXPECT_EQ(process.runs["fast"], 0);
}

TEST(DeclinedCalls, SoonGoStraightToTheOriginal) {
  SimulatedProcess process = processWithFastVariant();
  ASSERT_EQ(process.runFor(5 * second), "fast");
  process.decliningNs = 0.3 * millisecond;
  constexpr int calls = 10'000;
  for (int call = 0; call < calls; ++call) ASSERT_EQ(process.call(), "original");
  EXPECT_LT(process.declinedCalls, calls / 100);
}

TEST(DeclinedCalls, CostNothingMoreIfTheyAreRare) {
  SimulatedProcess process = processWithFastVariant();
  ASSERT_EQ(process.runFor(5 * second), "fast");
  for (int call = 0; call < 1000; ++call) {
    const bool leaves = call % 20 == 0;
    process.decliningNs = leaves ? 0.05 * millisecond : 0;
    ASSERT_EQ(process.call(), leaves ? "original" : "fast") << call;
  }
}

} // namespace
} // namespace loopswap::fixture

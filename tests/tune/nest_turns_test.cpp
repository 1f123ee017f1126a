#include "runtime/tune/nest_turns.h"

#include <gtest/gtest.h>

#include <string>

namespace loopswap::tune {
namespace {

constexpr double millisecond = 1e6;

/// Who may search after one more step.
std::string after(NestTurns& turns, const OuterSearch& outer, bool innerIsUntuned, double nowNs) {
  turns.advance(outer, innerIsUntuned, nowNs);
  return turns.outerWaits() ? "inner" : turns.innerMaySearch() ? "both" : "outer";
}

std::string atFirst(const OuterSearch& outer, bool innerIsUntuned = true) {
  NestTurns turns;
  return after(turns, outer, innerIsUntuned, 0);
}

TEST(NestTurns, LeaveTheOuterNestAloneUntilItHasHadItsChance) {
  EXPECT_EQ(atFirst({.workerNs = 100 * millisecond}), "outer");
  EXPECT_EQ(atFirst({.runsVariant = true, .speedup = 1.2, .results = 1}), "outer");
  EXPECT_EQ(atFirst({.hasEnded = true}), "inner");
  EXPECT_EQ(atFirst({.results = 1}), "inner");
  EXPECT_EQ(atFirst({.workerNs = 1000 * millisecond}), "inner");
  EXPECT_EQ(atFirst({.hasEnded = true}, /*innerIsUntuned=*/false), "both");
}

TEST(NestTurns, StopWaitingForAnOuterShapeThatMakesNoProgress) {
  NestTurns turns;
  EXPECT_EQ(after(turns, {}, /*innerIsUntuned=*/false, 0), "outer");
  EXPECT_EQ(after(turns, {}, /*innerIsUntuned=*/false, 5000 * millisecond), "outer");
  EXPECT_EQ(after(turns, {}, /*innerIsUntuned=*/true, 6000 * millisecond), "outer");
  EXPECT_EQ(after(turns, {}, /*innerIsUntuned=*/true, 7000 * millisecond), "inner");
}

TEST(NestTurns, GiveUpAWinnerOnlyIfItIsKnownToGainLittle) {
  EXPECT_EQ(atFirst({.hasEnded = true, .runsVariant = true, .speedup = 1.2}), "inner");
  EXPECT_EQ(atFirst({.hasEnded = true, .runsVariant = true, .speedup = 5}), "outer");
  EXPECT_EQ(atFirst({.hasEnded = true, .runsVariant = true}), "outer");
  EXPECT_EQ(atFirst({.hasEnded = true, .runsVariant = true, .speedup = 1.2}, false), "outer");
  EXPECT_EQ(atFirst({.hasEnded = true, .runsVariant = true, .speedup = 1.2, .callNs = 1e9}),
            "outer");
}

TEST(NestTurns, TuneTheInnerNestsDuringALongCallOfTheOriginal) {
  EXPECT_EQ(atFirst({.callNs = 300 * millisecond}), "both");
}

TEST(NestTurns, WaitForTheInnerNestsOfALargeRegionToBecomeHot) {
  NestTurns turns;
  EXPECT_EQ(after(turns, {.isLarge = true}, false, 0), "inner");
  EXPECT_EQ(after(turns, {.isLarge = true}, true, 500 * millisecond), "inner");
  EXPECT_EQ(after(turns, {.isLarge = true}, false, 600 * millisecond), "both");
}

TEST(NestTurns, GiveTheInnerNestsOneTurnOfLimitedLength) {
  NestTurns turns;
  const OuterSearch modest{.hasEnded = true, .runsVariant = true, .speedup = 1.2};
  EXPECT_EQ(after(turns, modest, true, 5000 * millisecond), "inner");
  EXPECT_EQ(after(turns, modest, true, 5900 * millisecond), "inner");
  EXPECT_EQ(after(turns, modest, true, 6100 * millisecond), "outer");
  EXPECT_EQ(after(turns, modest, true, 9000 * millisecond), "outer");
  // The original, with the tuned nests in it, has won the calls back.
  EXPECT_EQ(after(turns, {.hasEnded = true}, true, 9100 * millisecond), "both");
}

} // namespace
} // namespace loopswap::tune

#include "runtime/tune/nest_turns.h"

namespace loopswap::tune {
namespace {

/// The outer search has had its chance once its first variant has lost. Otherwise it has after this
/// many results, or this much of the worker's time.
constexpr std::size_t headStartResults = 3;
constexpr double headStartNs = 400e6;
/// An outer shape that is no longer called gets neither, so hot inner nests wait only this long.
constexpr double longestInnerWaitNs = 2e9;
/// A variant that gains less may have left some of the inner nests as they were.
constexpr double convincingSpeedup = 2;
/// The original cannot be left or entered in mid-call, so a longer call cannot wait for its turn.
constexpr double longestShortCallNs = 250e6;
/// The inner nests of a large region need this long to become hot.
constexpr double shortestTurnNs = 100e6;
constexpr double longestTurnNs = 1e9;

} // namespace

void NestTurns::advance(const OuterSearch& outer, bool innerIsUntuned, double nowNs) {
  outerRunsVariant_ = outer.runsVariant;
  const bool hasLongCalls = outer.callNs > longestShortCallNs;
  if (stage_ == Stage::OuterAlone) {
    if (!innerIsUntuned || !innerWaitsSinceNs_) innerWaitsSinceNs_ = nowNs;
    const bool hadChance = outer.hasEnded || nowNs - *innerWaitsSinceNs_ >= longestInnerWaitNs ||
                           outer.results >= (outer.runsVariant ? headStartResults : 1) ||
                           outer.workerNs >= headStartNs;
    const bool gainsLittle = outer.speedup && *outer.speedup < convincingSpeedup;
    if (!outer.runsVariant && hasLongCalls) {
      stage_ = Stage::Both;
    } else if (outer.runsVariant ? hadChance && gainsLittle && innerIsUntuned && !hasLongCalls
                                 : hadChance || outer.isLarge) {
      stage_ = Stage::InnerAlone;
      innerStartNs_ = nowNs;
    }
  }
  if (stage_ != Stage::InnerAlone) return;
  const double turnNs = nowNs - innerStartNs_;
  const bool innerMayGetHot = outer.isLarge && turnNs < shortestTurnNs;
  if (turnNs >= longestTurnNs || (!innerIsUntuned && !innerMayGetHot)) stage_ = Stage::Both;
}

} // namespace loopswap::tune

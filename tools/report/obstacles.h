// From the worker's refusals and remarks to a cause that a user can act on. Reports and
// `loopswap explain` share this, so that they say the same. A trace holds remarks only as text, in
// the words of passes/plan/remarks.cpp.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

/// In the order of how far the search got.
enum class Outcome : std::uint8_t { OutsideLoops, NoRegion, Refused, NotTried, NoGain, Won };

/// The command that would follow a piece of advice.
enum class Remedy : std::uint8_t { None, Tune, FastMode, KeepMemory };

struct Finding {
  std::int64_t line = 0;
  std::string reason; ///< A clause.
  std::string advice; ///< Whole sentences.
  Remedy remedy = Remedy::None;
  Outcome outcome = Outcome::NoGain; ///< `Diagnoser` sets it.
};

/// For the worker's refusals, and for the plugin's reasons why a loop is no region.
std::string adviceOnRefusal(const std::string& reason);
Finding findingOfRefusal(const TracedRemark& refusal);

/// Whether its loops take an address from data, as through an index array.
bool accessesIndirectly(const TracedVariant& variant);

/// The obstacle to vectors that is most worth removing. There is none as long as one of the loops
/// in the original's `loopOrder` is free of obstacles, since that one can fill the lanes.
std::optional<Finding> mainObstacle(const std::vector<TracedRemark>& remarks,
                                    const TracedVariant& original);

} // namespace loopswap::report

#include "passes/plan/size_class.h"

#include "passes/plan/space/nests.h"
#include "passes/transform/loop_editing.h"

#include <algorithm>

namespace loopswap {
namespace {

/// From this many trips on, a loop fills any register tile, so more would not change its schedule.
constexpr std::int64_t longTrips = 48;
/// The factor by which a long loop may be shorter, and a short one longer.
constexpr std::int64_t spread = 8;

} // namespace

Constraints sizeClassOf(const Tree& tree) {
  Constraints conditions;
  if (tree.parameters.empty()) return conditions;
  const Valuation typical = tree.typicalValues();
  const auto isInput = [&](const Affine::Term& term) {
    const auto parameter = std::ranges::find(tree.parameters, term.variable(), &Parameter::name);
    return parameter != tree.parameters.end() && parameter->input < firstStepInput;
  };
  for (const Loop* loop : busiestLoops(tree)) {
    const std::optional<Affine> first = soleBound(*loop, 1);
    const std::optional<Affine> last = soleBound(*loop, -1);
    if (!first || !last) continue;
    const Affine trips = *last - *first + 1;
    if (trips.isConstant() || !std::ranges::all_of(trips.terms(), isInput)) continue;
    const std::int64_t count = std::max<std::int64_t>(1, trips.evaluate(typical));
    conditions.push_back(count >= longTrips ? trips - (std::min(count / spread, longTrips))
                                            : Affine(std::max(spread * count, longTrips)) - trips);
  }
  return conditions;
}

} // namespace loopswap

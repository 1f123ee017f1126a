#include "passes/analysis/coverage.h"

#include "passes/analysis/integer_sets.h"

namespace loopswap {
namespace {

constexpr std::size_t mostUncoveredPieces = 32;

/// Leaves of `pieces` the points outside `covered`.
void subtract(std::vector<Constraints>& pieces, const Constraints& covered) {
  std::vector<Constraints> rest;
  for (Constraints& piece : pieces)
    for (const Affine& constraint : withoutRedundant(covered, piece)) {
      Constraints outside = joined(piece, {negated(constraint)});
      if (hasIntegerPoint(outside)) rest.push_back(std::move(outside));
      piece.push_back(constraint);
    }
  pieces = std::move(rest);
}

bool differInAConstant(const Access& a, const Access& b) {
  return !std::ranges::equal(a.subscripts, b.subscripts, [](const Affine& x, const Affine& y) {
    return !x.isConstant() || !y.isConstant() || x == y;
  });
}

} // namespace

bool isCovered(const Reference& use, const std::vector<Reference>& writes, When when,
               std::size_t depth, const References& references) {
  const Scope& scope = references.scopeOf(use);
  const std::int64_t direction = when == When::Before ? -1 : 1;
  std::vector<Constraints> uncovered{scope.cursor.domain};
  for (const Reference& write : writes) {
    const Scope& theirs = references.scopeOf(write);
    const std::size_t common = commonLoopCount(scope, theirs);
    if (common < depth || differInAConstant(*use.access, *write.access)) continue;
    std::vector<std::string> counters = countersOf(theirs);
    for (std::string& counter : counters) counter += '\'';
    const auto cover = [&](const Constraints& pairs) {
      const Projection reached = projectOut(pairs, counters);
      if (reached.exact && uncovered.size() <= mostUncoveredPieces)
        subtract(uncovered, reached.constraints);
    };
    Constraints pairs = iterationPairs(scope, theirs);
    for (std::size_t d = 0; d < use.access->subscripts.size(); ++d)
      requireEqual(pairs, use.access->subscripts[d], primed(write.access->subscripts[d], theirs));
    for (std::size_t level = 0; level < common; ++level) {
      const Affine advance = advanceOf(*scope.cursor.loops[level]);
      if (level >= depth) cover(joined(pairs, {advance * direction - 1}));
      requireEqual(pairs, advance, 0);
    }
    if (when == When::Before ? write.position < use.position : write.position > use.position)
      cover(pairs);
    if (uncovered.empty()) break;
  }
  return uncovered.empty();
}

} // namespace loopswap

#include "passes/cache/rank_loops.h"

#include "passes/cache/count_instances.h"
#include "passes/cache/counter_scope.h"

#include <cmath>

namespace loopswap {
namespace {

struct AffineReference {
  std::string_view array;
  model::Linear offset;
};

/// They share lines if they lie within one, or within two iterations of the innermost loop.
bool inOneGroup(const AffineReference& a, const AffineReference& b, std::size_t innermost,
                double lineBytes) {
  if (a.array != b.array || a.offset.terms != b.offset.terms) return false;
  const double distance = std::abs(a.offset.constant - b.offset.constant);
  const double step = std::abs(a.offset.factorAt(innermost));
  return distance < lineBytes || distance == step || distance == 2 * step;
}

double linesPerIteration(const std::vector<AffineReference>& references, std::size_t innermost,
                         double iterations, double lineBytes) {
  double lines = 0;
  for (auto reference = references.begin(); reference != references.end(); ++reference) {
    const auto leads = [&](const AffineReference& earlier) {
      return inOneGroup(earlier, *reference, innermost, lineBytes);
    };
    if (std::any_of(references.begin(), reference, leads)) continue;
    const double step = std::abs(reference->offset.factorAt(innermost));
    lines += std::clamp(step / lineBytes, 1 / iterations, 1.0);
  }
  return lines;
}

} // namespace

std::vector<LoopCost> rankLoops(const Tree& tree, std::int64_t lineBytes) {
  const Valuation parameters = tree.typicalValues();
  Cursor busiest;
  double instances = 0;
  forEachStatement(tree.body, {}, [&](const Statement&, const Cursor& cursor) {
    const double count = countInstances(cursor, parameters);
    if (count > instances) std::tie(busiest, instances) = std::pair(cursor, count);
  });

  model::CounterScope scope(parameters);
  for (const Loop* loop : busiest.loops) scope.enter(*loop);
  std::vector<AffineReference> references;
  forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor& cursor) {
    if (cursor.loops != busiest.loops) return;
    std::vector<const Access*> accesses = readsOf(statement);
    accesses.push_back(&statement.target);
    for (const Access* access : accesses)
      if (const Array& array = tree.array(access->array); model::isInMemory(array))
        references.push_back({access->array, scope.offsetOf(*access, array).bytes});
  });

  std::vector<LoopCost> costs;
  for (std::size_t depth = 0; depth < busiest.loops.size(); ++depth) {
    const Loop& loop = *busiest.loops[depth];
    if (loop.kind == LoopKind::Let) continue;
    const double lines = instances * linesPerIteration(references, depth,
                                                       std::max(1.0, scope.hulls()[depth].count()),
                                                       static_cast<double>(lineBytes));
    const auto place = std::ranges::upper_bound(costs, lines, std::greater(), &LoopCost::lines);
    costs.insert(place, {loop.counter, loop.line, lines});
  }
  return costs;
}

} // namespace loopswap

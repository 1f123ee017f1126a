#include "passes/cache/count_instances.h"

#include "passes/cache/counter_scope.h"

namespace loopswap {

double countInstances(const Cursor& cursor, const Valuation& parameters) {
  model::CounterScope scope(parameters);
  for (const Loop* loop : cursor.loops) scope.enter(*loop);
  scope.assume(cursor.domain);
  return scope.domain().count();
}

double countIterations(const Tree& tree) {
  const Valuation parameters = tree.typicalValues();
  double iterations = 0;
  forEachLoop(tree.body, {.domain = tree.assumptions}, [&](const Loop& loop, const Cursor& at) {
    iterations += countInstances(at.inside(loop), parameters);
  });
  return iterations;
}

} // namespace loopswap

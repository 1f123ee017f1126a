#include "passes/model/count_instances.h"

#include "passes/model/scope.h"

namespace loopswap {

double countInstances(const Cursor& cursor, const Valuation& parameters) {
  model::Scope scope(parameters);
  for (const Loop* loop : cursor.loops) scope.enter(*loop);
  scope.assume(cursor.domain);
  return scope.domain().count();
}

} // namespace loopswap

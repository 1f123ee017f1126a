#include "passes/plan/compiled_original.h"

#include "passes/plan/generators/short_loops.h"
#include "passes/plan/space/nests.h"
#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap {
namespace {

bool isPlain(const Tree& tree, const std::string& counter) {
  bool plain = true;
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
    if (loop.counter != counter) return;
    forEachNode(loop.body, [&](const NodePtr& node) {
      plain &= node->loop() == nullptr;
      if (const Statement* statement = node->statement())
        forEachExpr(*statement, [&](const Expr& expr) { plain &= expr->op != Op::Call; });
    });
  });
  return plain;
}

} // namespace

Schedule compilersVectorization(const Tree& tree, const Dependences& dependences,
                                const Target& target) {
  std::set<std::string> carriers;
  for (const Dependence& dependence : dependences.all)
    if (!dependence.commutes) carriers.insert(dependence.carrier);
  const std::int64_t bytes = std::min(target.vectorBytes.front(), Target::widestPlainBytes);
  Schedule schedule;
  for (const Nest& nest : findNests(tree)) {
    const NestLoop& loop = nest.loops.back();
    const std::int64_t width = bytes / nest.elementBytes;
    if (loop.stridedShare == 0 && loop.mostTrips > std::max(width, longestShortLoop) &&
        !carriers.contains(loop.counter) && isPlain(tree, loop.counter))
      schedule.emplace_back(command::Vectorize{loop.counter, width});
  }
  return schedule;
}

} // namespace loopswap

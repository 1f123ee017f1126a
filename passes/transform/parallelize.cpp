#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {
namespace {

/// Each thread has its own errno. Only the square root's is carried back to the caller.
void refuseErrnoCalls(const Loop& loop) {
  forEachStatement(loop.body, {}, [](const Statement& statement, const Cursor&) {
    forEachExpr(statement, [&](const Expr& expr) {
      if (setsErrno(*expr) && !expr->relaxed && !isSquareRootCall(*expr))
        refuse(expr->name + " may set errno, which another thread would lose", statement.line);
    });
  });
}

} // namespace

Tree parallelize(const Tree& tree, const std::string& loop, std::int64_t grain) {
  Tree result = rewriteLoop(tree, loop, [&](Loop parallel, const Constraints&) {
    refuseErrnoCalls(parallel);
    parallel.kind = LoopKind::Parallel;
    parallel.grain = grain;
    return Body{makeNode(std::move(parallel))};
  });
  forEachLoop(result.body, {}, [](const Loop& outer, const Cursor&) {
    if (outer.kind == LoopKind::Parallel && hasParallelLoop(outer.body))
      refuse("parallel loops cannot nest", outer.line);
  });
  return result;
}

} // namespace loopswap

#include "passes/cost/estimate_time.h"

#include "passes/cache/count_instances.h"
#include "passes/cost/predict.h"

namespace loopswap {

cost::Features featuresOf(const Tree& tree, const MissPrediction& misses, const Machine& machine) {
  return {cost::threadSectionsOf(tree, machine.target),
          cost::memoryFeatures(tree, misses, machine.caches), machine.threads};
}

double estimateTime(const Tree& tree, const MissPrediction& misses, const Machine& machine) {
  return machine.correction *
         cost::predict(featuresOf(tree, misses, machine), machine.profile).nanoseconds;
}

double countFlops(const Tree& tree) {
  double flops = 0;
  forEachStatement(tree.body, {.domain = tree.assumptions}, [&](const auto& statement, auto& at) {
    double each = 0;
    forEachExpr(statement, [&](const Expr& expr) {
      const bool plain = expr->op == Op::FAdd || expr->op == Op::FSub || expr->op == Op::FMul ||
                         expr->op == Op::FDiv || expr->op == Op::Sqrt || isSquareRootCall(*expr);
      each += (plain ? 1 : 0) + (expr->op == Op::Fma ? 2 : 0);
    });
    if (each > 0) flops += each * countInstances(at, tree.typicalValues());
  });
  return flops;
}

} // namespace loopswap

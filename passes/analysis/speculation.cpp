#include "passes/analysis/speculation.h"

#include "passes/analysis/index_forms.h"

namespace loopswap {

bool isHarmless(const Expr& root, const Tree& tree) {
  bool harmless = true;
  forEachExpr(root, [&](const Expr& expr) {
    if (expr->op == Op::Load)
      harmless &= !expr->access.indirect && isScalarVariable(tree.array(expr->access.array));
    if (isIntegerDivision(expr->op)) {
      const ExprNode& divisor = *expr->operands[1];
      harmless &= divisor.op == Op::Constant && divisor.bits != 0 &&
                  divisor.bits >> (bitsOf(divisor.type) - 1) == 0;
    }
    harmless &= expr->op != Op::Call && expr->op != Op::FRem;
  });
  return harmless;
}

} // namespace loopswap

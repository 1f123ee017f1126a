#include "passes/pipeline.h"

#include "passes/analysis/assume_rows_fit.h"
#include "passes/analysis/delinearize.h"
#include "passes/analysis/resolve_aliases.h"
#include "passes/transform/forward_recurrences.h"
#include "passes/transform/normalize.h"
#include "passes/transform/separate_live_outs.h"
#include "passes/transform/spread_selections.h"
#include "passes/transform/while_loops.h"

namespace loopswap {

PreparedTree prepare(const Tree& raised, std::span<const std::uint64_t> inputs, bool fastMath) {
  ResolvedAliases resolved = resolveAliases(assumeRowsFit(raised), inputs);
  PreparedTree prepared{resolved.tree, std::move(resolved.guard), std::move(resolved.refusal),
                        std::move(resolved.whyNotCopyable)};
  if (prepared.refusal) return prepared;
  Tree tree = delinearize(prepared.tree);
  if (fastMath) tree = relaxArithmetic(tree);
  tree = forwardRecurrences(predicateSelfAssignments(separateLiveOuts(tree)));
  Stepped stepped = exposeSteps(maskWhileLoops(spreadSelections(tree)));
  prepared.tree = std::move(stepped.tree);
  prepared.stepCount = stepped.stepCount;
  prepared.dependences = computeDependences(prepared.tree);
  return prepared;
}

} // namespace loopswap

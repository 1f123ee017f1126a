#include "passes/transform/separate_live_outs.h"

#include "passes/analysis/index_forms.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Whether nothing around a place can keep it from running.
bool surelyRuns(const Cursor& cursor) {
  std::size_t bounds = 0;
  for (const Loop* loop : cursor.loops) {
    const std::optional<Span> span =
        loop->kind == LoopKind::Sequential ? constantIterationsOf(*loop) : std::nullopt;
    if (!span || span->count() == 0) return false;
    bounds += loop->bounds.size();
  }
  return bounds == cursor.domain.size();
}

/// Whether every iteration first writes the variable, whatever happens, and uses it again.
bool isSetAnew(const std::vector<Reference>& uses, const References& references, const Loop& loop,
               const Tree& tree) {
  const Reference& first = uses.front();
  const Access& cell = *first.access;
  if (!first.writes || first.statement->predicate || cell.indirect ||
      !isScalarVariable(tree.array(cell.array)))
    return false;
  const Cursor& cursor = references.scopeOf(first).cursor;
  const auto hasOwnCell = [&](const Loop* each) { return usesVariable(cell, each->counter); };
  const bool isUsedAgain = first.scope != 0 || !std::ranges::all_of(uses, &Reference::writes);
  return isUsedAgain && surelyRuns(cursor) && !hasOwnCell(&loop) &&
         std::ranges::none_of(cursor.loops, hasOwnCell) &&
         std::ranges::all_of(uses, [&](auto& use) { return sameAccess(*use.access, cell); });
}

Body separateIn(const Body& body, const std::vector<Affine>& around, Tree& tree,
                NameSupply& names) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    std::vector<Affine> inside = around;
    if (loop != nullptr) inside.push_back(Affine::of(loop->counter));
    const Body inner = separateIn(bodyOf(*node), inside, tree, names);
    Body separated = inner;
    const bool isSequential = loop != nullptr && loop->kind == LoopKind::Sequential;
    const References references = isSequential ? collectReferences(inner, {}) : References{};
    for (const auto& [name, uses] : references.byArray()) {
      if (!isSetAnew(uses, references, *loop, tree)) continue;
      const Access& shared = *uses.front().access;
      const Access own =
          declareVariable(tree, names.fresh(name + "." + loop->counter), shared.type, inside);
      separated = rewriteAccesses(separated, [&](const Access& access) {
        return access.array == shared.array ? own : access;
      });
      separated.push_back(assignment(shared, makeLoad(own), uses.front().statement->line));
    }
    result.push_back(withBody(node, std::move(separated)));
  }
  return result;
}

} // namespace

Tree separateLiveOuts(const Tree& tree) {
  Tree result = tree;
  NameSupply names(tree);
  const Body body = separateIn(tree.body, {}, result, names);
  if (body != tree.body) result.body = renumbered(body);
  return result;
}

} // namespace loopswap

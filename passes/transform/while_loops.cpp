#include "passes/transform/while_loops.h"

#include "passes/analysis/index_forms.h"
#include "passes/analysis/speculation.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Whether running it in an iteration after the last goes unnoticed.
bool isIdle(const Statement& statement, const Loop& loop, const Tree& tree) {
  return isScalarVariable(tree.array(statement.target.array)) && !statement.target.indirect &&
         usesVariable(statement.target, loop.counter) && isHarmless(statement.value, tree) &&
         isHarmless(statement.predicate, tree);
}

bool isMaskedBy(const Expr& alive, const Expr& predicate, const Tree& tree) {
  return predicate && (sameExpr(predicate, alive) ||
                       (isBothOf(*predicate) && sameExpr(predicate->operands[0], alive) &&
                        isHarmless(predicate->operands[1], tree)));
}

bool holdsOnlyStatements(const Loop& loop) {
  bool only = true;
  forEachNode(loop.body, [&](const NodePtr& node) {
    only &= node->statement() != nullptr || node->guarded() != nullptr;
  });
  return only;
}

class Masker {
public:
  explicit Masker(const Tree& tree) : tree_(tree), names_(tree) {}

  Tree run() && {
    const Body body = visit(tree_.body, {});
    if (body != tree_.body) tree_.body = renumbered(body);
    return std::move(tree_);
  }

private:
  Body visit(const Body& body, const std::vector<Affine>& around) {
    Body result;
    for (const NodePtr& node : body) {
      const Loop* loop = node->loop();
      std::vector<Affine> inside = around;
      if (loop != nullptr) inside.push_back(Affine::of(loop->counter));
      if (loop == nullptr || loop->kind != LoopKind::While || !holdsOnlyStatements(*loop)) {
        result.push_back(withBody(node, visit(bodyOf(*node), inside)));
        continue;
      }
      const Access alive = declareVariable(tree_, names_.fresh("alive"), Type::I1, around);
      Loop masked = *loop;
      masked.control = alive;
      masked.body = mask(loop->body, masked, inside);
      masked.body.push_back(
          assignment(alive, makeLoad(loop->control), loop->line, makeLoad(alive)));
      result.push_back(assignment(alive, makeConstant(Type::I1, 1), loop->line));
      result.push_back(makeNode(std::move(masked)));
    }
    return result;
  }

  Body mask(const Body& body, const Loop& loop, const std::vector<Affine>& iteration) {
    const Expr alive = makeLoad(loop.control);
    Body result;
    for (const NodePtr& node : body) {
      if (node->statement() == nullptr || isIdle(*node->statement(), loop, tree_)) {
        result.push_back(withBody(node, mask(bodyOf(*node), loop, iteration)));
        continue;
      }
      Statement statement = *node->statement();
      if (!isHarmless(statement.predicate, tree_)) {
        const Access test = declareVariable(tree_, names_.fresh("test"), Type::I1, iteration);
        result.push_back(assignment(test, statement.predicate, statement.line, alive));
        statement.predicate = makeLoad(test);
      }
      statement.predicate = statement.predicate ? bothOf(alive, statement.predicate) : alive;
      result.push_back(makeNode(std::move(statement)));
    }
    return result;
  }

  Tree tree_;
  NameSupply names_;
};

Body rewriteWhiles(const Body& body, const std::string& counter,
                   const std::function<NodePtr(const Loop&)>& rewrite) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    result.push_back(loop != nullptr && loop->kind == LoopKind::While && loop->counter == counter
                         ? rewrite(*loop)
                         : withBody(node, rewriteWhiles(bodyOf(*node), counter, rewrite)));
  }
  return result;
}

} // namespace

Tree maskWhileLoops(const Tree& tree) { return Masker(tree).run(); }

bool idlesWhenDone(const Loop& loop, const Tree& tree) {
  if (loop.kind != LoopKind::While || usesVariable(loop.control, loop.counter) ||
      !holdsOnlyStatements(loop))
    return false;
  const Expr alive = makeLoad(loop.control);
  bool idles = true;
  forEachStatement(loop.body, {}, [&](const Statement& statement, const Cursor&) {
    idles &= isMaskedBy(alive, statement.predicate, tree) || isIdle(statement, loop, tree);
  });
  return idles;
}

bool canRunInStep(const Node& node, const Tree& tree) {
  if (node.guarded() != nullptr)
    return std::ranges::all_of(bodyOf(node), [&](auto& n) { return canRunInStep(*n, tree); });
  return isStraightLine(node) || idlesWhenDone(*node.loop(), tree);
}

NodePtr runInStep(const Loop& loop, const Tree& tree, const std::string& point,
                  const std::function<Body(const Body&)>& inLanes,
                  std::map<std::string, Array>& newVariables) {
  if (!idlesWhenDone(loop, tree)) return nullptr;
  Loop together = loop;
  Access& any = together.control;
  any.array += ".any";
  newVariables[any.array] = tree.array(loop.control.array);
  any.subscripts = substitute(any.subscripts, point, 0);
  together.body = inLanes(loop.body);
  together.body.push_back(assignment(any, makeConstant(Type::I1, 0), loop.line));
  const Expr gathered = makeOperation(Op::Or, Type::I1, {makeLoad(any), makeLoad(loop.control)});
  append(together.body, inLanes({assignment(any, gathered, loop.line)}));
  return makeNode(std::move(together));
}

std::optional<Tree> stripMineWhile(const Tree& tree, const std::string& loop, std::int64_t size,
                                   LoopKind strip) {
  NameSupply names(tree);
  const bool unrolled = strip == LoopKind::Unrolled;
  const std::string outer = unrolled ? loop : names.freshTileLoop(loop);
  const std::string inner = unrolled ? names.freshUnrolledLoop(loop) : loop;
  const std::string old = names.fresh(loop + ".old");
  Tree result = tree;
  result.body = rewriteWhiles(tree.body, loop, [&](const Loop& whole) {
    if (!idlesWhenDone(whole, tree))
      refuse("loop " + loop + " ends on its data and holds other loops", whole.line);
    const Body body = substitute(substitute(whole.body, loop, Affine::of(old)), old,
                                 Affine::of(outer, size) + Affine::of(inner));
    Loop strips = whole;
    strips.counter = outer;
    strips.body = {laneLoop(strip, inner, size, body, whole.line)};
    return makeNode(std::move(strips));
  });
  return result.body != tree.body ? std::optional(result) : std::nullopt;
}

} // namespace loopswap

#include "passes/raise/draft_region.h"

#include "passes/raise/operations.h"
#include "passes/raise/plan_loop.h"
#include "passes/raise/tree_emitter.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>

namespace loopswap::raising {
namespace {

using Block = const llvm::BasicBlock*;

/// One traversal of the region or of a loop's body, in which each inner loop is one node,
/// known by its header.
struct Traversal {
  const llvm::Loop* loop = nullptr;
  bool testsFirst = false;
  std::map<Block, std::vector<Condition>> incoming;
  std::map<Block, Condition> reached;
  Condition goesRound{.where = {}};
  /// The blocks that the loop leaves to, and if there are several, the variable that says which.
  llvm::SmallVector<llvm::BasicBlock*> exits;
  std::optional<Access> exitTaken;
};

/// Reverse post-order, with the "then" side of a branch before its "else".
void orderBlocks(Block block, std::set<Block>& seen, std::vector<Block>& reversed) {
  if (!seen.insert(block).second) return;
  for (const Block next : llvm::reverse(llvm::successors(block))) orderBlocks(next, seen, reversed);
  reversed.push_back(block);
}

DraftItem wrapped(Loop head, DraftItem inner) {
  DraftItem item{.loop = std::move(head)};
  item.body.push_back(std::move(inner));
  return item;
}

DraftItem insideLet(const std::string& counter, const Access& control, DraftItem inner) {
  return wrapped({.counter = counter, .kind = LoopKind::Let, .control = control}, std::move(inner));
}

class Drafter {
public:
  Drafter(const Analyses& analyses, Draft& draft)
      : analyses_(analyses), draft_(draft), recurrences_(solveRecurrences(analyses)),
        forms_(facts_, recurrences_), values_(analyses, recurrences_, forms_, draft),
        arrays_(analyses, forms_, values_, draft), emitter_(forms_, values_, arrays_, draft) {}

  void run() {
    llvm::ReversePostOrderTraversal<const llvm::Function*> blocks(&analyses_.function);
    if (llvm::containsIrreducibleCFG<Block>(blocks, analyses_.loops))
      refuse(analyses_.function.front().front(), "a jump leads into the middle of a loop");
    std::set<Block> seen;
    orderBlocks(&analyses_.function.front(), seen, order_);
    std::ranges::reverse(order_);
    for (const Parameter& parameter : draft_.tree.parameters)
      forms_.declareParameter(analyses_.function.getArg(parameter.input), parameter);
    Traversal traversal;
    emitter_.open(nullptr);
    emitTraversal(traversal, order_.front());
    draft_.items = emitter_.close().items;
    draft_.tree.assumptions = Facts().essential(facts_.assumptions());
    arrays_.findDistinct();
  }

private:
  [[nodiscard]] Block nodeOf(Block block, const Traversal& traversal) const {
    const llvm::Loop* loop = analyses_.loops.getLoopFor(block);
    if (loop == traversal.loop) return block;
    while (loop->getParentLoop() != traversal.loop) loop = loop->getParentLoop();
    return loop->getHeader();
  }

  [[nodiscard]] llvm::SmallVector<Block> successorsOf(Block node,
                                                      const Traversal& traversal) const {
    const llvm::Loop* loop = analyses_.loops.getLoopFor(node);
    if (loop == traversal.loop) return llvm::to_vector_of<Block>(llvm::successors(node));
    llvm::SmallVector<llvm::BasicBlock*> exits;
    loop->getUniqueExitBlocks(exits);
    return llvm::to_vector_of<Block>(exits);
  }

  static bool ends(const Traversal& traversal, Block next) {
    return traversal.loop != nullptr &&
           (next == traversal.loop->getHeader() || !traversal.loop->contains(next));
  }

  [[nodiscard]] bool alwaysReaches(Block from, Block goal, const Traversal& traversal) const {
    llvm::SetVector<Block> avoiding;
    avoiding.insert(from);
    for (std::size_t i = 0; i < avoiding.size(); ++i) {
      if (llvm::isa<llvm::ReturnInst>(avoiding[i]->getTerminator())) return false;
      for (const Block next : successorsOf(avoiding[i], traversal)) {
        if (ends(traversal, next)) return false;
        if (next != goal) avoiding.insert(next);
      }
    }
    return true;
  }

  Condition joined(Block node, Traversal& traversal) {
    const std::vector<Condition>& edges = traversal.incoming[node];
    if (edges.size() == 1) return edges.front();
    const Block above = nodeOf(analyses_.dominators[node]->getIDom()->getBlock(), traversal);
    const Condition& outer = traversal.reached.at(above);
    if (alwaysReaches(above, node, traversal)) return outer;
    Pieces pieces;
    for (const Condition& edge : edges) llvm::append_range(pieces, edge.where);
    pieces = coalesced(std::move(pieces));
    const auto differsOnlyInPieces = [&](const Condition& edge) {
      return edge.predicate == edges.front().predicate;
    };
    if (pieces.size() <= mostPieces && llvm::all_of(edges, differsOnlyInPieces))
      return {pieces, edges.front().predicate};
    Expr any;
    for (const Condition& edge : edges) {
      const Expr taken = edge.where == outer.where ? truthOf({.predicate = edge.predicate})
                                                   : truthOf(edge, commonTo(outer.where));
      any = any ? makeOperation(Op::Select, Type::I1, {any, makeConstant(Type::I1, 1), taken})
                : taken;
    }
    return emitter_.narrowed({outer.where}, any);
  }

  void emitTraversal(Traversal& traversal, Block first) {
    traversal.incoming[first] = {Condition{}};
    for (const Block node : order_) {
      if (!traversal.incoming.contains(node)) continue;
      const Condition when = traversal.reached[node] = joined(node, traversal);
      const Facts::ScopedConstraints there(facts_, commonTo(when.where));
      if (const llvm::Loop* loop = analyses_.loops.getLoopFor(node); loop != traversal.loop) {
        emitLoop(*loop, when, traversal);
      } else {
        emitter_.emitBlock(*node, when);
        emitTerminator(*node->getTerminator(), when, traversal);
      }
    }
  }

  /// The phis of `to` have been assigned.
  void arrive(Block to, const Condition& when, Traversal& traversal) {
    if (!ends(traversal, to))
      traversal.incoming[to].push_back(when);
    else if (to == traversal.loop->getHeader())
      traversal.goesRound = when;
    else if (traversal.exitTaken)
      emitter_.assign(
          when, *traversal.exitTaken,
          makeConstant(Type::I32, llvm::find(traversal.exits, to) - traversal.exits.begin()));
  }

  void follow(Block from, Block to, const Condition& when, Traversal& traversal) {
    if (when.where.empty()) return;
    emitter_.emitEdge(from, to, when);
    arrive(to, when, traversal);
  }

  Condition sideOf(const llvm::BranchInst& branch, bool side, const Condition& when) {
    const ConditionDomain outcome = domainOf(forms_, branch.getCondition(), side);
    Condition taken{facts_.intersection(when.where, outcome.pieces), when.predicate};
    if (taken.where.empty() || (outcome.exact && taken.where.size() <= mostPieces)) return taken;
    if (taken.where.size() > 1) taken.where = when.where;
    return emitter_.narrowed(taken, branch.getCondition(), side);
  }

  void emitReturn(const llvm::ReturnInst& exit, const Condition& when) {
    const Expr number = values_.atUse(exit.getReturnValue());
    const auto returns = [](const llvm::BasicBlock& block) {
      return llvm::isa<llvm::ReturnInst>(block.getTerminator());
    };
    if (llvm::count_if(analyses_.function, returns) == 1) {
      if (!sameExpr(number, makeConstant(Type::I32, 1))) draft_.tree.exit = number;
      return;
    }
    if (!draft_.tree.exit) draft_.tree.exit = makeLoad(draft_.newVariable(Type::I32, "way_out"));
    emitter_.assign(when, draft_.tree.exit->access, number);
  }

  void emitTerminator(const llvm::Instruction& terminator, const Condition& when,
                      Traversal& traversal) {
    const Block from = terminator.getParent();
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator);
    if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(&terminator)) {
      emitReturn(*exit, when);
    } else if (branch == nullptr) {
      if (!llvm::isa<llvm::UnreachableInst>(terminator))
        refuse(terminator, "the loop holds a computed jump or a call that may throw");
    } else if (const Block only = from->getUniqueSuccessor()) {
      follow(from, only, when, traversal);
    } else if (traversal.testsFirst && from == traversal.loop->getHeader()) {
      follow(from, branch->getSuccessor(traversal.loop->contains(branch->getSuccessor(0)) ? 0 : 1),
             when, traversal);
    } else {
      // Both are settled before either edge changes a variable.
      const Condition whenTrue = sideOf(*branch, true, when);
      const Condition whenFalse = sideOf(*branch, false, when);
      follow(from, branch->getSuccessor(0), whenTrue, traversal);
      follow(from, branch->getSuccessor(1), whenFalse, traversal);
    }
  }

  std::vector<Loop> headsOf(const LoopPlan& plan, const llvm::Loop& loop) {
    const llvm::DebugLoc start = loop.getStartLoc();
    const std::uint32_t line = start ? start.getLine() : lineOf(loop.getHeader()->front());
    std::vector<Loop> heads;
    for (const PlannedLoop& level : plan.levels) {
      Loop head{.counter = level.counter, .kind = plan.kind, .line = line};
      if (isCounted(head))
        for (const Affine& bound : level.bounds) head.bounds.push_back(emitter_.withLets(bound));
      heads.push_back(std::move(head));
    }
    return heads;
  }

  /// The loop within the Lets that it needs.
  DraftItem loopStep(const LoopPlan& plan, const Condition& when, Traversal& inner) {
    emitter_.open(inner.loop);
    Constraints entry;
    for (const Affine& condition : plan.entry) entry.push_back(emitter_.withLets(condition));
    std::vector<Loop> heads = headsOf(plan, *inner.loop);
    {
      const Facts::ScopedConstraints within(facts_, plan.domain());
      emitTraversal(inner, inner.loop->getHeader());
      if (plan.kind == LoopKind::While)
        heads[0].control = emitter_.speculate(everywhere(), truthOf(inner.goesRound), "more");
    }
    Sequence body = emitter_.close();
    DraftItem item{.loop = std::move(heads.back()), .body = std::move(body.items)};
    for (Loop& head : llvm::drop_begin(llvm::reverse(heads)))
      item = wrapped(std::move(head), std::move(item));
    item.where = {entry};
    std::vector<Access> controls;
    for (const auto& [symbol, counter] : body.lets) {
      Expr value = values_.ofForm(Affine::of(symbol.symbol));
      if (value->op == Op::SExt) value = value->operands[0];
      controls.push_back(draft_.newVariable(value->type, counter + "_value"));
      emitter_.assign(when, controls.back(), value);
    }
    for (std::size_t i = controls.size(); i-- > 0;)
      item = insideLet(body.lets[i].second, controls[i], std::move(item));
    return item;
  }

  void place(DraftItem item, const Condition& when) {
    if (when.predicate) {
      const std::string counter = draft_.names.unique("runs", "runs");
      const Access control = emitter_.speculate(
          when.where, makeOperation(Op::ZExt, Type::I8, {when.predicate}), "runs_value");
      item.where.front().push_back(Affine::of(counter) - 1);
      item = insideLet(counter, control, std::move(item));
    }
    item.where = facts_.intersection(when.where, item.where);
    if (!item.where.empty()) emitter_.append(std::move(item));
  }

  void emitLoop(const llvm::Loop& loop, const Condition& when, Traversal& outer) {
    LoopPlan plan = planLoop(loop, analyses_, recurrences_, forms_, draft_.names);
    uncollapseLoop(loop, plan, forms_, draft_.names);
    Traversal inner{.loop = &loop, .testsFirst = plan.testsFirst};
    loop.getUniqueExitBlocks(inner.exits);
    if (inner.exits.size() > 1) inner.exitTaken = draft_.newVariable(Type::I32, "left_by");
    if (!plan.levels.empty()) place(loopStep(plan, when, inner), when);
    if (plan.testsFirst) emitter_.emitEdge(loop.getHeader(), inner.exits.front(), when, true);
    for (const auto& [number, exit] : llvm::enumerate(inner.exits)) {
      Condition leaves = when;
      if (inner.exitTaken)
        leaves = emitter_.narrowed(
            when, makeOperation(Op::Eq, Type::I1,
                                {makeLoad(*inner.exitTaken), makeConstant(Type::I32, number)}));
      arrive(exit, leaves, outer);
    }
  }

  const Analyses& analyses_;
  Draft& draft_;
  Recurrences recurrences_;
  Facts facts_;
  AffineForms forms_;
  Values values_;
  Arrays arrays_;
  TreeEmitter emitter_;
  std::vector<Block> order_;
};

} // namespace

void draftRegion(const Analyses& analyses, Draft& draft) { Drafter(analyses, draft).run(); }

} // namespace loopswap::raising

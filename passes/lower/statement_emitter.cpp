#include "passes/lower/statement_emitter.h"

#include "passes/lower/extreme_emitter.h"
#include "passes/lower/line_table.h"
#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"
#include "passes/tree/walk.h"

namespace loopswap {
namespace {

bool mayRead(const Expr& expr, const std::string& array, const Tree& tree) {
  bool found = false;
  forEachExpr(expr, [&](const Expr& part) { found |= tree.mayOverlap(part->access.array, array); });
  return found;
}

/// How many statements from the first on can share one test of its predicate.
std::size_t samePredicateRun(std::span<const NodePtr> nodes, const Tree& tree) {
  const Expr& predicate = nodes.front()->statement()->predicate;
  std::size_t count = 1;
  while (predicate && count < nodes.size() && nodes[count]->statement() != nullptr &&
         sameExpr(nodes[count]->statement()->predicate, predicate) &&
         !mayRead(predicate, nodes[count - 1]->statement()->target.array, tree))
    ++count;
  return count;
}

} // namespace

std::size_t StatementEmitter::emitStatements(std::span<const NodePtr> nodes) {
  const std::span samePredicate = nodes.first(samePredicateRun(nodes, tree_));
  const auto assignAll = [&] {
    for (const NodePtr& node : samePredicate) {
      markLine(builder_, node->statement()->line);
      emitAssignment(*node->statement());
      values_.clear();
    }
  };
  const Statement& first = *samePredicate.front()->statement();
  // Where the predicate reads a running extreme, each lane must see what those before it have left.
  const std::optional<RunningExtreme> extreme = first.predicate ? extremeOf(first) : std::nullopt;
  if (!first.predicate || (extreme && !extreme->predicate)) {
    assignAll();
    return samePredicate.size();
  }
  Value* condition = builder_.CreateFreeze(emitExpr(first.predicate));
  // What the predicate has loaded is at hand, and needs no mask.
  forEachExpr(first.value, [&](const Expr& expr) {
    if (expr->op == Op::Load && isReadByPredicate(expr->access, first)) emitExpr(expr);
  });
  if (function_.lanes.mask == nullptr) function_.lanes.ownMask = condition;
  function_.emitWhere(condition, needsAnActiveLane(samePredicate), assignAll);
  return samePredicate.size();
}

bool StatementEmitter::needsAnActiveLane(std::span<const NodePtr> nodes) const {
  if (function_.lanes.width == 1) return false;
  const auto isUniform = [&](const Access& access) {
    return patternOf(access, tree_.array(access.array), function_.lanes.counter) ==
           LanePattern::Uniform;
  };
  const auto inRegister = [&](const Access& access) {
    return tree_.array(access.array).storage == Storage::Register;
  };
  bool needed = false;
  forEachStatement({nodes.begin(), nodes.end()}, {}, [&](const Statement& statement, auto&) {
    needed |= isUniform(statement.target) ||
              (!inRegister(statement.target) && !function_.layout().target.cheapMasks) ||
              tree_.array(statement.target.array).storage == Storage::Rows;
    forEachExpr(statement, [&](const Expr& expr) {
      // The first statement's predicate, with its loads, has been evaluated if `values_` is filled.
      if (&statement == nodes.front()->statement() && values_.contains(expr.get())) return;
      if (expr->op == Op::Load)
        needed |= (isUniform(expr->access) && !inRegister(expr->access)) ||
                  tree_.array(expr->access.array).storage == Storage::Rows;
      needed |= isIntegerDivision(expr->op) || expr->op == Op::Call || expr->op == Op::FDiv ||
                expr->op == Op::Sqrt;
    });
  });
  return needed;
}

std::optional<RunningExtreme> StatementEmitter::extremeOf(const Statement& statement) const {
  if (function_.lanes.width == 1) return std::nullopt;
  return matchRunningExtreme(statement, function_.lanes.counter);
}

void StatementEmitter::emitAssignment(const Statement& statement) {
  const Access& target = statement.target;
  if (const std::optional<RunningExtreme> extreme = extremeOf(statement)) {
    std::vector<Value*> inputs;
    inputs.reserve(extreme->inputs.size());
    for (const Expr& input : extreme->inputs) inputs.push_back(emitExpr(input));
    emitRunningExtreme(function_, operations_, memory_, target, *extreme, inputs);
    return;
  }
  const bool oneCell =
      patternOf(target, tree_.array(target.array), function_.lanes.counter) == LanePattern::Uniform;
  const std::optional<ReductionKind> reduction =
      function_.lanes.width > 1 && oneCell ? matchReduction(statement) : std::nullopt;
  if (!reduction) {
    Value* value = emitExpr(statement.value);
    if (!memory_.emitBlendedStore(statement, value))
      memory_.emitStore(target, value, statement.nonTemporal);
    return;
  }
  // `values_` is keyed by address, so these live until the store is emitted.
  const Expr contribution = contributionOf(statement, *reduction);
  const Expr identity = identityOf(*reduction, target.type);
  const Expr total = makeInput(target.type, 0);
  const Expr updated = accumulate(*reduction, makeLoad(target), total);
  Value* parts = function_.spread(emitExpr(contribution));
  if (function_.lanes.mask != nullptr)
    parts =
        builder_.CreateSelect(function_.lanes.mask, parts, function_.spread(emitExpr(identity)));
  values_[total.get()] = operations_.reduceLanes(*reduction, parts);
  memory_.emitStore(target, emitExpr(updated), false);
}

llvm::Value* StatementEmitter::emitExpr(const Expr& expr) {
  if (const auto known = values_.find(expr.get()); known != values_.end()) return known->second;
  const auto fromBits = [&](Value* word) {
    return builder_.CreateBitCast(
        builder_.CreateTrunc(word, builder_.getIntNTy(bitsOf(expr->type))),
        function_.typeOf(expr->type));
  };
  Value* value = nullptr;
  switch (expr->op) {
  case Op::Constant: value = fromBits(builder_.getInt64(expr->bits)); break;
  case Op::Input:
    value = fromBits(function_.inputWord(static_cast<std::uint32_t>(expr->bits)));
    break;
  case Op::Index:
    value = function_.emitAcrossLanes(expr->index, function_.typeOf(expr->type));
    break;
  case Op::Load: value = memory_.emitLoad(expr->access); break;
  default: {
    std::vector<Value*> operands;
    operands.reserve(expr->operands.size());
    for (const Expr& operand : expr->operands) operands.push_back(emitExpr(operand));
    value = operations_.emitOperation(*expr, std::move(operands));
  }
  }
  return values_[expr.get()] = value;
}

} // namespace loopswap

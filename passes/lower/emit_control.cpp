// Functions, loops, guards and predicates.
#include "passes/lower/ir_emitter.h"
#include "passes/lower/line_table.h"
#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"
#include "passes/tree/walk.h"
#include "protocol/variant_entry.h"

#include <llvm/IR/Module.h>

#include <cerrno>

namespace loopswap {
namespace {

using protocol::VariantContext;

/// The words of a parallel loop's closure that come before the captured counters.
enum ClosureWord : std::uint8_t { FrameWord, ScratchWord, DomainErrorWord, FirstCapturedWord };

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

IrEmitter::IrEmitter(const VariantLayout& layout, const std::string& name, llvm::FunctionType* type)
    : layout_(layout), tree_(layout.tree),
      function_(llvm::Function::Create(type, llvm::Function::InternalLinkage, name, layout.module)),
      entry_(llvm::BasicBlock::Create(type->getContext(), "entry", function_)), builder_(entry_) {
  const std::string widest = std::to_string(8 * layout.target.vectorBytes.front());
  function_->addFnAttr("min-legal-vector-width", widest);
  function_->addFnAttr("prefer-vector-width", widest);
  function_->addFnAttr("no-builtins");
  function_->setDoesNotThrow();
  llvm::BasicBlock* start = newBlock("start");
  builder_.CreateBr(start);
  builder_.SetInsertPoint(start);
}

void IrEmitter::emitVariant() {
  function_->setLinkage(llvm::Function::ExternalLinkage);
  frame_ = function_->getArg(0);
  context_ = function_->getArg(1);
  const auto field = [&](llvm::Type* type, std::size_t offset) {
    llvm::IRBuilder<> entry = atEntry();
    return entry.CreateLoad(type, entry.CreatePtrAdd(context_, entry.getInt64(offset)));
  };
  scratch_ = field(builder_.getPtrTy(), offsetof(VariantContext, scratch));
  for (const Parameter& parameter : tree_.parameters) {
    Value* value = nullptr;
    if (parameter.input == firstStepInput)
      value = field(builder_.getInt64Ty(), offsetof(VariantContext, firstStep));
    else if (parameter.input == endStepInput)
      value = field(builder_.getInt64Ty(), offsetof(VariantContext, endStep));
    else
      value = inputWord(parameter.input);
    bindings_.emplace_back(parameter.name, value);
  }
  emitBody(tree_.body);
  finishStreams();
  if (Value* failed = sawDomainError())
    emitWhere(failed, true, [&] {
      const llvm::FunctionCallee location =
          layout_.module.getOrInsertFunction("__errno_location", builder_.getPtrTy());
      builder_.CreateStore(builder_.getInt32(EDOM), builder_.CreateCall(location));
    });
  values_.clear();
  builder_.CreateRet(tree_.exit ? emitExpr(tree_.exit) : builder_.getInt32(1));
}

// Non-temporal stores are weakly ordered, so others might not see them in time.
void IrEmitter::finishStreams() {
  if (streamed_) builder_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
}

void IrEmitter::emitBody(const Body& body) {
  for (std::span<const NodePtr> rest(body); !rest.empty();) {
    const Node& node = *rest.front();
    std::size_t count = 1;
    values_.clear();
    if (node.statement() != nullptr) {
      count = samePredicateRun(rest, tree_);
      emitStatements(rest.first(count));
    } else if (const Loop* loop = node.loop()) {
      markLine(builder_, loop->line);
      emitLoop(*loop);
    } else if (const Guarded* guard = node.guarded()) {
      emitWhere(conditionOf(guard->conditions), needsAnActiveLane(guard->body), [&] {
        guards_.push_back(&guard->conditions);
        emitBody(guard->body);
        guards_.pop_back();
      });
    } else {
      emitPrefetch(node.prefetch()->access);
    }
    rest = rest.subspan(count);
  }
}

void IrEmitter::emitStatements(std::span<const NodePtr> samePredicate) {
  const auto assignAll = [&] {
    for (const NodePtr& node : samePredicate) {
      markLine(builder_, node->statement()->line);
      emitAssignment(*node->statement());
      values_.clear();
    }
  };
  const Statement& first = *samePredicate.front()->statement();
  if (!first.predicate) {
    assignAll();
    return;
  }
  Value* condition = builder_.CreateFreeze(emitExpr(first.predicate));
  // What the predicate has loaded is at hand, and needs no mask.
  forEachExpr(first.value, [&](const Expr& expr) {
    if (expr->op == Op::Load && isReadByPredicate(expr->access, first)) emitExpr(expr);
  });
  if (lanes_.mask == nullptr) lanes_.ownMask = condition;
  emitWhere(condition, needsAnActiveLane(samePredicate), assignAll);
}

/// Whether running with no lane active would be wrong, or slow enough to branch around.
bool IrEmitter::needsAnActiveLane(std::span<const NodePtr> nodes) const {
  if (lanes_.width == 1) return false;
  const auto isUniform = [&](const Access& access) {
    return patternOf(access, tree_.array(access.array), lanes_.counter) == LanePattern::Uniform;
  };
  const auto inRegister = [&](const Access& access) {
    return tree_.array(access.array).storage == Storage::Register;
  };
  bool needed = false;
  forEachStatement({nodes.begin(), nodes.end()}, {}, [&](const Statement& statement, auto&) {
    needed |= isUniform(statement.target) ||
              (!inRegister(statement.target) && !layout_.target.cheapMasks) ||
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

void IrEmitter::emitWhere(Value* condition, bool skipIfNoLane, const std::function<void()>& emit) {
  Value* const outerMask = lanes_.mask;
  Value* taken = condition;
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(condition);
      constant != nullptr && constant->isAllOnesValue()) {
    taken = builder_.getTrue();
  } else if (condition->getType()->isVectorTy()) {
    lanes_.mask =
        outerMask != nullptr ? builder_.CreateLogicalAnd(outerMask, condition) : condition;
    taken = builder_.getTrue();
    if (skipIfNoLane) taken = builder_.CreateOrReduce(lanes_.mask);
  }
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(taken)) {
    if (known->isOne()) emit();
  } else {
    llvm::BasicBlock* then = newBlock("then");
    llvm::BasicBlock* after = newBlock("endif");
    builder_.CreateCondBr(taken, then, after);
    builder_.SetInsertPoint(then);
    emit();
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }
  lanes_.mask = outerMask;
}

/// Constraints are over the unbounded integers, so their arithmetic must not wrap.
llvm::Type* IrEmitter::typeThatHolds(const Constraints& constraints) {
  for (const Affine& constraint : constraints)
    for (const std::string& counter : wideCounters_)
      if (constraint.uses(counter)) return builder_.getInt128Ty();
  return builder_.getInt64Ty();
}

llvm::Value* IrEmitter::conditionOf(const Constraints& constraints) {
  Value* all = builder_.getTrue();
  for (const Affine& constraint : constraints) {
    Value* holds =
        builder_.CreateIsNotNeg(emitAcrossLanes(constraint, typeThatHolds({constraint})));
    const bool perLane = holds->getType()->isVectorTy() || all->getType()->isVectorTy();
    all = perLane ? builder_.CreateAnd(spread(holds), spread(all)) : builder_.CreateAnd(holds, all);
  }
  return all;
}

/// The first iteration if `sign` is 1, and the last if -1.
llvm::Value* IrEmitter::boundOf(const Loop& loop, std::int64_t sign) {
  llvm::Type* type = typeThatHolds(loop.bounds);
  const auto number = [&](std::int64_t value) { return llvm::ConstantInt::getSigned(type, value); };
  Value* tightest = nullptr;
  for (const Affine& bound : loop.bounds) {
    const std::int64_t divisor = bound.factorOf(loop.counter) * sign;
    if (divisor <= 0) continue;
    const Affine rest = bound.without(loop.counter);
    Value* limit = emitAffine(sign > 0 ? -rest + (divisor - 1) : rest, type);
    if (divisor > 1) {
      Value* roundedDown = builder_.CreateSelect(
          builder_.CreateIsNeg(limit), builder_.CreateSub(limit, number(divisor - 1)), limit);
      limit = builder_.CreateSDiv(roundedDown, number(divisor));
    }
    tightest = tightest == nullptr
                   ? limit
                   : builder_.CreateBinaryIntrinsic(
                         sign > 0 ? llvm::Intrinsic::smax : llvm::Intrinsic::smin, tightest, limit);
  }
  return tightest;
}

void IrEmitter::emitIteration(const Loop& loop, Value* counter) {
  bindings_.emplace_back(loop.counter, counter);
  emitBody(loop.body);
  bindings_.pop_back();
}

void IrEmitter::emitLoop(const Loop& loop) {
  switch (loop.kind) {
  case LoopKind::Sequential: emitCounted(loop, boundOf(loop, 1), boundOf(loop, -1)); break;
  case LoopKind::Parallel: emitParallel(loop); break;
  case LoopKind::While: emitWhile(loop); break;
  case LoopKind::Let: {
    Value* value = emitLoad(loop.control);
    const bool wide = loop.control.type == Type::I64;
    if (wide) wideCounters_.push_back(loop.counter);
    emitIteration(loop, builder_.CreateSExt(builder_.CreateFreeze(value), builder_.getInt64Ty()));
    if (wide) wideCounters_.pop_back();
    break;
  }
  case LoopKind::Unrolled: {
    if (emitTransposedCopy(loop)) break;
    const Span span = iterationsOf(loop, {});
    for (std::int64_t value = span.first; value <= span.last; ++value)
      emitIteration(loop, builder_.getInt64(value));
    break;
  }
  case LoopKind::Vector: {
    const Span span = iterationsOf(loop, {});
    lanes_ = {loop.counter, static_cast<unsigned>(span.count())};
    emitIteration(loop, builder_.getInt64(span.first));
    lanes_ = {};
    break;
  }
  }
}

/// Whether a guard around the loop says, in so many words, that it has an iteration.
bool IrEmitter::surelyRuns(const Loop& loop) const {
  const auto isGuarded = [&](const Affine& wanted) {
    if (wanted.isConstant()) return wanted.constant() >= 0;
    return std::ranges::any_of(guards_, [&](const Constraints* conditions) {
      return std::ranges::any_of(*conditions, [&](const Affine& known) {
        return known.terms() == wanted.terms() && known.constant() <= wanted.constant();
      });
    });
  };
  for (const Affine& lower : loop.bounds)
    for (const Affine& upper : loop.bounds) {
      const std::int64_t up = lower.factorOf(loop.counter);
      const std::int64_t down = -upper.factorOf(loop.counter);
      if (up <= 0 || down <= 0) continue;
      if ((up != 1 && down != 1) || !isGuarded((lower * down + upper * up).tightened()))
        return false;
    }
  return loop.kind == LoopKind::Sequential;
}

void IrEmitter::emitCounted(const Loop& loop, Value* first, Value* last) {
  emitWhere(surelyRuns(loop) ? builder_.getTrue() : builder_.CreateICmpSLE(first, last), true, [&] {
    first = builder_.CreateTrunc(first, builder_.getInt64Ty());
    last = builder_.CreateTrunc(last, builder_.getInt64Ty());
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* header = newBlock("for." + loop.counter);
    builder_.CreateBr(header);
    builder_.SetInsertPoint(header);
    llvm::PHINode* counter = builder_.CreatePHI(first->getType(), 2, loop.counter);
    counter->addIncoming(first, before);
    emitIteration(loop, counter);
    counter->addIncoming(builder_.CreateNSWAdd(counter, builder_.getInt64(1)),
                         builder_.GetInsertBlock());
    llvm::BasicBlock* after = newBlock("end." + loop.counter);
    builder_.CreateCondBr(builder_.CreateICmpNE(counter, last), header, after);
    builder_.SetInsertPoint(after);
  });
}

void IrEmitter::emitWhile(const Loop& loop) {
  llvm::BasicBlock* before = builder_.GetInsertBlock();
  llvm::BasicBlock* header = newBlock("do." + loop.counter);
  builder_.CreateBr(header);
  builder_.SetInsertPoint(header);
  llvm::PHINode* counter = builder_.CreatePHI(builder_.getInt64Ty(), 2, loop.counter);
  counter->addIncoming(builder_.getInt64(0), before);
  bindings_.emplace_back(loop.counter, counter);
  emitBody(loop.body);
  values_.clear();
  Value* goesOn = emitLoad(loop.control);
  bindings_.pop_back();
  counter->addIncoming(builder_.CreateAdd(counter, builder_.getInt64(1)),
                       builder_.GetInsertBlock());
  llvm::BasicBlock* after = newBlock("end." + loop.counter);
  builder_.CreateCondBr(goesOn, header, after);
  builder_.SetInsertPoint(after);
}

void IrEmitter::emitParallel(const Loop& loop) {
  llvm::Type* word = builder_.getInt64Ty();
  llvm::Type* pointer = builder_.getPtrTy();
  llvm::Type* nothing = builder_.getVoidTy();
  Value* closure =
      atEntry().CreateAlloca(llvm::ArrayType::get(word, FirstCapturedWord + bindings_.size()));
  const auto slot = [&](std::size_t index) {
    return builder_.CreateConstGEP1_64(word, closure, index);
  };
  builder_.CreateStore(frame_, slot(FrameWord));
  builder_.CreateStore(scratch_, slot(ScratchWord));
  builder_.CreateStore(builder_.getInt64(0), slot(DomainErrorWord));
  std::vector<std::string> captured;
  for (const auto& [name, value] : bindings_) {
    builder_.CreateStore(value, slot(FirstCapturedWord + captured.size()));
    captured.push_back(name);
  }
  IrEmitter body(layout_, "parallel." + loop.counter,
                 llvm::FunctionType::get(nothing, {pointer, word, word, pointer}, false));
  body.wideCounters_ = wideCounters_;
  body.emitParallelBody(loop, captured);

  Value* first = boundOf(loop, 1);
  Value* end = builder_.CreateAdd(boundOf(loop, -1), llvm::ConstantInt::get(first->getType(), 1));
  emitWhere(builder_.CreateICmpSLT(first, end), true, [&] {
    Value* parallelFor = builder_.CreateLoad(
        pointer,
        builder_.CreatePtrAdd(context_, builder_.getInt64(offsetof(VariantContext, parallelFor))));
    builder_.CreateCall(
        llvm::FunctionType::get(nothing, {pointer, word, word, word, pointer, pointer}, false),
        parallelFor,
        {context_, builder_.CreateTrunc(first, word), builder_.CreateTrunc(end, word),
         builder_.getInt64(loop.grain), body.function_, closure});
  });
  if (!body.domainErrors_.empty())
    noteDomainError(builder_.CreateLoad(word, slot(DomainErrorWord)));
}

void IrEmitter::emitParallelBody(const Loop& loop, const std::vector<std::string>& captured) {
  llvm::IRBuilder<> entry = atEntry();
  llvm::Type* word = entry.getInt64Ty();
  const auto slot = [&](std::size_t index) {
    return entry.CreateConstGEP1_64(word, function_->getArg(0), index);
  };
  frame_ = entry.CreateLoad(entry.getPtrTy(), slot(FrameWord));
  scratch_ = entry.CreateLoad(entry.getPtrTy(), slot(ScratchWord));
  threadScratch_ = function_->getArg(3);
  for (const std::string& name : captured)
    bindings_.emplace_back(name,
                           entry.CreateLoad(word, slot(FirstCapturedWord + bindings_.size())));
  emitCounted(loop, function_->getArg(1),
              builder_.CreateSub(function_->getArg(2), builder_.getInt64(1)));
  finishStreams();
  if (Value* failed = sawDomainError())
    emitWhere(failed, true, [&] {
      builder_.CreateAlignedStore(builder_.getInt64(1), slot(DomainErrorWord), llvm::Align(8))
          ->setAtomic(llvm::AtomicOrdering::Monotonic);
    });
  builder_.CreateRetVoid();
}

} // namespace loopswap

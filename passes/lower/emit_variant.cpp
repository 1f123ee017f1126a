#include "passes/lower/emit_variant.h"

#include "passes/lower/bounds_emitter.h"
#include "passes/lower/line_table.h"
#include "passes/lower/statement_emitter.h"
#include "passes/lower/transposed_copy.h"
#include "passes/tree/lanes.h"
#include "passes/tree/walk.h"
#include "protocol/side_exits.h"
#include "protocol/variant_entry.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include <cerrno>

namespace loopswap {
namespace {

using protocol::VariantContext;

/// The words of a parallel loop's closure that come before the captured counters.
enum ClosureWord : std::uint8_t { FrameWord, ScratchWord, DomainErrorWord, FirstCapturedWord };

/// Emits one function: its prologue and epilogue, and the loops and guards between them.
class FunctionEmitter {
public:
  FunctionEmitter(const VariantLayout& layout, const std::string& name, llvm::FunctionType* type)
      : function_(layout, name, type), builder_(function_.builder()), tree_(layout.tree),
        bounds_(function_), operations_(function_),
        memory_(function_, [this](const Expr& expr) { return statements_.emitExpr(expr); }),
        statements_(function_, operations_, memory_) {}

  /// Emits the whole tree, as a function of the frame and the context.
  llvm::Function& emitEntry();

private:
  using Value = llvm::Value;

  void emitBody(const Body& body);
  void emitIteration(const Loop& loop, Value* counter);
  void emitLoop(const Loop& loop);
  [[nodiscard]] bool surelyRuns(const Loop& loop) const;
  void emitCounted(const Loop& loop, Value* first, Value* last);
  void emitWhile(const Loop& loop);
  void emitParallel(const Loop& loop);
  void emitParallelBody(const Loop& loop, const std::vector<std::string>& captured);

  FunctionBuilder function_;
  llvm::IRBuilder<>& builder_;
  const Tree& tree_;
  BoundsEmitter bounds_;
  OperationEmitter operations_;
  MemoryEmitter memory_;
  StatementEmitter statements_;
  Value* context_ = nullptr;
  /// The conditions of the guards around, outermost first.
  std::vector<const Constraints*> guards_;
};

llvm::Function& FunctionEmitter::emitEntry() {
  function_.frame = function_.function().getArg(0);
  context_ = function_.function().getArg(1);
  const auto field = [&](llvm::Type* type, std::size_t offset) {
    llvm::IRBuilder<> entry = function_.atEntry();
    return entry.CreateLoad(type, entry.CreatePtrAdd(context_, entry.getInt64(offset)));
  };
  function_.scratch = field(builder_.getPtrTy(), offsetof(VariantContext, scratch));
  for (const Parameter& parameter : tree_.parameters) {
    Value* value = nullptr;
    if (parameter.input == firstStepInput)
      value = field(builder_.getInt64Ty(), offsetof(VariantContext, firstStep));
    else if (parameter.input == endStepInput)
      value = field(builder_.getInt64Ty(), offsetof(VariantContext, endStep));
    else
      value = function_.inputWord(parameter.input);
    function_.bindings.emplace_back(parameter.name, value);
  }
  emitBody(tree_.body);
  memory_.finishStreams();
  if (Value* failed = operations_.sawDomainError())
    function_.emitWhere(failed, true, [&] {
      const llvm::FunctionCallee location =
          function_.layout().module.getOrInsertFunction("__errno_location", builder_.getPtrTy());
      builder_.CreateStore(builder_.getInt32(EDOM), builder_.CreateCall(location));
    });
  statements_.forgetValues();
  builder_.CreateRet(tree_.exit ? statements_.emitExpr(tree_.exit) : builder_.getInt32(1));
  return function_.function();
}

void FunctionEmitter::emitBody(const Body& body) {
  for (std::span<const NodePtr> rest(body); !rest.empty();) {
    const Node& node = *rest.front();
    std::size_t count = 1;
    statements_.forgetValues();
    if (node.statement() != nullptr) {
      count = statements_.emitStatements(rest);
    } else if (const Loop* loop = node.loop()) {
      markLine(builder_, loop->line);
      emitLoop(*loop);
    } else if (const Guarded* guard = node.guarded()) {
      function_.emitWhere(bounds_.conditionOf(guard->conditions),
                          statements_.needsAnActiveLane(guard->body), [&] {
                            guards_.push_back(&guard->conditions);
                            emitBody(guard->body);
                            guards_.pop_back();
                          });
    } else {
      memory_.emitPrefetch(node.prefetch()->access);
    }
    rest = rest.subspan(count);
  }
}

void FunctionEmitter::emitIteration(const Loop& loop, Value* counter) {
  function_.bindings.emplace_back(loop.counter, counter);
  emitBody(loop.body);
  function_.bindings.pop_back();
}

void FunctionEmitter::emitLoop(const Loop& loop) {
  switch (loop.kind) {
  case LoopKind::Sequential:
    emitCounted(loop, bounds_.boundOf(loop, 1), bounds_.boundOf(loop, -1));
    break;
  case LoopKind::Parallel: emitParallel(loop); break;
  case LoopKind::While: emitWhile(loop); break;
  case LoopKind::Let: {
    Value* value = memory_.emitLoad(loop.control);
    const bool wide = loop.control.type == Type::I64;
    if (wide) bounds_.wideCounters.push_back(loop.counter);
    emitIteration(loop, builder_.CreateSExt(builder_.CreateFreeze(value), builder_.getInt64Ty()));
    if (wide) bounds_.wideCounters.pop_back();
    break;
  }
  case LoopKind::Unrolled: {
    if (emitTransposedCopy(loop, function_, bounds_, memory_, statements_)) break;
    const Span span = iterationsOf(loop, {});
    for (std::int64_t value = span.first; value <= span.last; ++value)
      emitIteration(loop, builder_.getInt64(value));
    break;
  }
  case LoopKind::Vector: {
    const Span span = iterationsOf(loop, {});
    function_.lanes = {loop.counter, static_cast<unsigned>(span.count())};
    emitIteration(loop, builder_.getInt64(span.first));
    function_.lanes = {};
    break;
  }
  }
}

/// Whether a guard around the loop says, in so many words, that it has an iteration.
bool FunctionEmitter::surelyRuns(const Loop& loop) const {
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

void FunctionEmitter::emitCounted(const Loop& loop, Value* first, Value* last) {
  function_.emitWhere(
      surelyRuns(loop) ? builder_.getTrue() : builder_.CreateICmpSLE(first, last), true, [&] {
        first = builder_.CreateTrunc(first, builder_.getInt64Ty());
        last = builder_.CreateTrunc(last, builder_.getInt64Ty());
        llvm::BasicBlock* before = builder_.GetInsertBlock();
        llvm::BasicBlock* header = function_.newBlock("for." + loop.counter);
        builder_.CreateBr(header);
        builder_.SetInsertPoint(header);
        llvm::PHINode* counter = builder_.CreatePHI(first->getType(), 2, loop.counter);
        counter->addIncoming(first, before);
        emitIteration(loop, counter);
        counter->addIncoming(builder_.CreateNSWAdd(counter, builder_.getInt64(1)),
                             builder_.GetInsertBlock());
        llvm::BasicBlock* after = function_.newBlock("end." + loop.counter);
        builder_.CreateCondBr(builder_.CreateICmpNE(counter, last), header, after);
        builder_.SetInsertPoint(after);
      });
}

void FunctionEmitter::emitWhile(const Loop& loop) {
  llvm::BasicBlock* before = builder_.GetInsertBlock();
  llvm::BasicBlock* header = function_.newBlock("do." + loop.counter);
  builder_.CreateBr(header);
  builder_.SetInsertPoint(header);
  llvm::PHINode* counter = builder_.CreatePHI(builder_.getInt64Ty(), 2, loop.counter);
  counter->addIncoming(builder_.getInt64(0), before);
  function_.bindings.emplace_back(loop.counter, counter);
  emitBody(loop.body);
  statements_.forgetValues();
  Value* goesOn = memory_.emitLoad(loop.control);
  function_.bindings.pop_back();
  counter->addIncoming(builder_.CreateAdd(counter, builder_.getInt64(1)),
                       builder_.GetInsertBlock());
  llvm::BasicBlock* after = function_.newBlock("end." + loop.counter);
  builder_.CreateCondBr(goesOn, header, after);
  builder_.SetInsertPoint(after);
}

void FunctionEmitter::emitParallel(const Loop& loop) {
  llvm::Type* word = builder_.getInt64Ty();
  llvm::Type* pointer = builder_.getPtrTy();
  llvm::Type* nothing = builder_.getVoidTy();
  Value* closure = function_.atEntry().CreateAlloca(
      llvm::ArrayType::get(word, FirstCapturedWord + function_.bindings.size()));
  const auto slot = [&](std::size_t index) {
    return builder_.CreateConstGEP1_64(word, closure, index);
  };
  builder_.CreateStore(function_.frame, slot(FrameWord));
  builder_.CreateStore(function_.scratch, slot(ScratchWord));
  builder_.CreateStore(builder_.getInt64(0), slot(DomainErrorWord));
  std::vector<std::string> captured;
  for (const auto& [name, value] : function_.bindings) {
    builder_.CreateStore(value, slot(FirstCapturedWord + captured.size()));
    captured.push_back(name);
  }
  FunctionEmitter body(function_.layout(), "parallel." + loop.counter,
                       llvm::FunctionType::get(nothing, {pointer, word, word, pointer}, false));
  body.bounds_.wideCounters = bounds_.wideCounters;
  body.emitParallelBody(loop, captured);

  Value* first = bounds_.boundOf(loop, 1);
  Value* end =
      builder_.CreateAdd(bounds_.boundOf(loop, -1), llvm::ConstantInt::get(first->getType(), 1));
  function_.emitWhere(builder_.CreateICmpSLT(first, end), true, [&] {
    Value* parallelFor = builder_.CreateLoad(
        pointer,
        builder_.CreatePtrAdd(context_, builder_.getInt64(offsetof(VariantContext, parallelFor))));
    builder_.CreateCall(
        llvm::FunctionType::get(nothing, {pointer, word, word, word, pointer, pointer}, false),
        parallelFor,
        {context_, builder_.CreateTrunc(first, word), builder_.CreateTrunc(end, word),
         builder_.getInt64(loop.grain), &body.function_.function(), closure});
  });
  if (body.operations_.mayHaveDomainError())
    operations_.noteDomainError(builder_.CreateLoad(word, slot(DomainErrorWord)));
}

void FunctionEmitter::emitParallelBody(const Loop& loop, const std::vector<std::string>& captured) {
  llvm::IRBuilder<> entry = function_.atEntry();
  llvm::Type* word = entry.getInt64Ty();
  const auto slot = [&](std::size_t index) {
    return entry.CreateConstGEP1_64(word, function_.function().getArg(0), index);
  };
  function_.frame = entry.CreateLoad(entry.getPtrTy(), slot(FrameWord));
  function_.scratch = entry.CreateLoad(entry.getPtrTy(), slot(ScratchWord));
  function_.threadScratch = function_.function().getArg(3);
  for (const std::string& name : captured)
    function_.bindings.emplace_back(
        name, entry.CreateLoad(word, slot(FirstCapturedWord + function_.bindings.size())));
  emitCounted(loop, function_.function().getArg(1),
              builder_.CreateSub(function_.function().getArg(2), builder_.getInt64(1)));
  memory_.finishStreams();
  if (Value* failed = operations_.sawDomainError())
    function_.emitWhere(failed, true, [&] {
      builder_.CreateAlignedStore(builder_.getInt64(1), slot(DomainErrorWord), llvm::Align(8))
          ->setAtomic(llvm::AtomicOrdering::Monotonic);
    });
  builder_.CreateRetVoid();
}

/// The entry block of a variant reads only the frame and the context, so the call can follow it.
void callCheckFirst(llvm::Function& variant, llvm::Function& check) {
  llvm::BasicBlock& entry = variant.getEntryBlock();
  llvm::BasicBlock* passed = entry.getSingleSuccessor();
  llvm::BasicBlock* declined = llvm::BasicBlock::Create(variant.getContext(), "declined", &variant);
  entry.getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(&entry);
  if (llvm::DISubprogram* source = variant.getSubprogram())
    builder.SetCurrentDebugLocation(llvm::DILocation::get(variant.getContext(), 0, 0, source));
  llvm::Value* exit = builder.CreateCall(&check, {variant.getArg(0), variant.getArg(1)});
  builder.CreateCondBr(builder.CreateICmpEQ(exit, builder.getInt32(protocol::declinedExit)),
                       declined, passed);
  builder.SetInsertPoint(declined);
  builder.CreateRet(exit);
}

} // namespace

void emitVariant(const VariantLayout& layout) {
  llvm::LLVMContext& context = layout.module.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  auto* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(context), {pointer, pointer}, false);
  llvm::Function& variant = FunctionEmitter(layout, protocol::variantSymbolName, type).emitEntry();
  variant.setLinkage(llvm::Function::ExternalLinkage);
  if (layout.check)
    callCheckFirst(variant, FunctionEmitter(*layout.check, "check", type).emitEntry());
}

} // namespace loopswap

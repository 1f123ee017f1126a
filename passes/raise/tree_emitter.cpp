#include "passes/raise/tree_emitter.h"

#include "passes/raise/operations.h"
#include "passes/raise/side_exits.h"
#include "passes/raise/split_address.h"

#include <llvm/IR/Instructions.h>

namespace loopswap::raising {
namespace {

struct EdgeCopy {
  Access target;
  Expr value;
};

bool isReadBy(const Access& variable, const EdgeCopy& copy) {
  return copy.value->op == Op::Load && copy.value->access.array == variable.array;
}

} // namespace

Expr truthOf(const Condition& condition, const Constraints& known) {
  Expr any;
  for (const Constraints& piece : condition.where) {
    Expr all;
    for (const Affine& constraint : piece)
      if (!llvm::is_contained(known, constraint))
        all = makeBoth(
            all, makeOperation(Op::SLe, Type::I1,
                               {makeConstant(Type::I64, 0), makeIndex(Type::I64, constraint)}));
    if (!all) return condition.predicate ? condition.predicate : makeConstant(Type::I1, 1);
    any = any ? makeOperation(Op::Or, Type::I1, {any, all}) : all;
  }
  return any ? makeBoth(any, condition.predicate) : makeConstant(Type::I1, 0);
}

Sequence TreeEmitter::close() {
  Sequence closed = std::move(open_.back());
  open_.pop_back();
  return closed;
}

void TreeEmitter::assign(const Condition& when, Access target, Expr value) {
  append({.where = when.where,
          .statement = {.target = std::move(target),
                        .value = std::move(value),
                        .predicate = when.predicate,
                        .line = line_}});
}

Access TreeEmitter::speculate(const Pieces& where, Expr value, std::string_view hint) {
  Access variable = draft_.newVariable(value->type, hint);
  assign({where}, variable, std::move(value));
  open_.back().items.back().speculative = true;
  return variable;
}

Condition TreeEmitter::narrowed(const Condition& within, const Expr& test) {
  return {within.where,
          makeLoad(speculate(within.where, makeBoth(within.predicate, test), "taken"))};
}

Condition TreeEmitter::narrowed(const Condition& within, const llvm::Value* condition, bool value) {
  const Expr stable = values_.anywhere(condition);
  const Expr test = value ? stable : makeNot(stable);
  return within.predicate ? narrowed(within, test) : Condition{within.where, test};
}

Affine TreeEmitter::withLets(const Affine& form) {
  Affine result = form;
  for (const Affine::Term& term : form.terms()) {
    if (!isSymbol(term)) continue;
    const llvm::Value* value = forms_.valueOf(term);
    auto& lets = llvm::find_if(open_, [&](const Sequence& sequence) {
                   return sequence.loop != nullptr && sequence.loop->isLoopInvariant(value);
                 })->lets;
    const Affine::Term symbol{term.symbol, 1};
    auto let = llvm::find_if(lets, [&](const auto& bound) { return bound.first == symbol; });
    if (let == lets.end())
      let = lets.emplace(let, symbol, draft_.names.unique(value->getName(), "m"));
    result = result.substituted(term.variable(), Affine::of(let->second));
  }
  return result;
}

Access TreeEmitter::withoutSymbols(Access access) {
  Affine& offset = access.subscripts.back();
  const llvm::Loop* loop = open_.back().loop;
  Affine symbolic;
  bool invariant = loop != nullptr;
  for (const Affine::Term& term : offset.terms()) {
    if (!isSymbol(term)) continue;
    symbolic = symbolic + Affine::of(term.symbol, term.factor);
    invariant = invariant && loop->isLoopInvariant(forms_.valueOf(term));
  }
  if (symbolic.isConstant()) return access;
  if (invariant && !access.indirect && !(offset - symbolic).isConstant()) {
    offset = withLets(offset);
  } else {
    offset = offset - symbolic;
    access.indirect = makeSum(access.indirect, values_.ofForm(symbolic));
  }
  return access;
}

void TreeEmitter::emitAccess(const llvm::Instruction& instruction, const Condition& when) {
  const auto emit = [&](const Condition& there, Access access) {
    if (llvm::isa<llvm::StoreInst>(instruction))
      assign(there, std::move(access), values_.atUse(instruction.getOperand(0)));
    else
      assign(there, values_.variableOf(&instruction), makeLoad(std::move(access)));
  };
  Access access = arrays_.accessOf(instruction);
  const std::vector<AddressCase> cases =
      splitAddress(forms_, llvm::getLoadStorePointerOperand(&instruction));
  if (cases.empty()) emit(when, withoutSymbols(access));
  for (const AddressCase& one : cases) {
    Condition there = when;
    for (const auto& [condition, value] : one.choices) there = narrowed(there, condition, value);
    if (!one.conditions.empty())
      there.where =
          forms_.facts().intersection(there.where, {forms_.facts().essential(one.conditions)});
    access.subscripts.back() = one.offset;
    if (!there.where.empty()) emit(there, access);
  }
}

void TreeEmitter::emitInstruction(const llvm::Instruction& instruction, const Condition& when) {
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    emitAccess(instruction, when);
  } else if (!llvm::isa<llvm::PHINode>(instruction)) {
    Expr value = values_.computed(instruction);
    assign(when, values_.variableOf(&instruction), std::move(value));
  }
  if (const std::optional<Access> snapshot = values_.snapshotOf(&instruction))
    assign(when, *snapshot, makeLoad(values_.variableOf(&instruction)));
}

void TreeEmitter::emitBlock(const llvm::BasicBlock& block, const Condition& when) {
  for (const llvm::Instruction& instruction : block) {
    if (const std::uint32_t line = lineOf(instruction)) line_ = line;
    if (isAnnotation(instruction)) {
      if (const llvm::Loop* loop = open_.back().loop)
        arrays_.noteLifetimeStart(instruction, forms_.countingOf(*loop).counter);
    } else if (isSideExit(instruction)) {
      assign(when, arrays_.sideExit(), makeConstant(Type::I1, 1));
    } else if (!instruction.isTerminator() && values_.isStored(&instruction)) {
      emitInstruction(instruction, when);
    }
  }
}

void TreeEmitter::emitEdge(const llvm::BasicBlock* from, const llvm::BasicBlock* to,
                           const Condition& when, bool afterLoop) {
  std::vector<EdgeCopy> copies;
  for (const llvm::PHINode& phi : to->phis()) {
    const llvm::Value* source = phi.getIncomingValueForBlock(from);
    const auto* carried = llvm::dyn_cast<llvm::PHINode>(source);
    const bool inVariable =
        values_.isStored(source) || (afterLoop && carried && carried->getParent() == from);
    EdgeCopy copy{values_.variableOf(&phi),
                  inVariable ? makeLoad(values_.variableOf(source)) : values_.atUse(source)};
    if (!isReadBy(copy.target, copy)) copies.push_back(std::move(copy));
  }
  // The phis of a block are assigned all at once.
  while (!copies.empty()) {
    const auto ready = llvm::find_if(copies, [&](const EdgeCopy& copy) {
      return llvm::none_of(copies,
                           [&](const EdgeCopy& other) { return isReadBy(copy.target, other); });
    });
    if (ready != copies.end()) {
      assign(when, ready->target, ready->value);
      copies.erase(ready);
      continue;
    }
    const Access cycled = copies.front().target;
    const Access held = draft_.newVariable(cycled.type, "held");
    assign(when, held, makeLoad(cycled));
    for (EdgeCopy& copy : copies)
      if (isReadBy(cycled, copy)) copy.value = makeLoad(held);
  }
}

} // namespace loopswap::raising

#include "passes/raise/values.h"

#include "passes/raise/operations.h"
#include "passes/raise/phi_webs.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>

namespace loopswap::raising {
namespace {

/// Pointers into a private array are only compared and subtracted, so any address will do for it.
constexpr std::uint64_t privateAddressSpacing = std::uint64_t{1} << 56;

Expr indexOrConstant(Type type, const Affine& index) {
  return index.isConstant() ? makeConstant(type, static_cast<std::uint64_t>(index.constant()))
                            : makeIndex(type, index);
}

} // namespace

Values::Values(const Analyses& analyses, const Recurrences& recurrences, AffineForms& forms,
               Draft& draft)
    : recurrences_(recurrences), forms_(forms), draft_(draft) {
  webs_ = findPhiWebs(analyses, [this](const llvm::Value* value) { return isStored(value); });
}

int Values::costOf(const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr || llvm::isa<llvm::AllocaInst>(value) ||
      recurrences_.inductionOf(value) != nullptr)
    return 0;
  if (const auto found = costs_.find(value); found != costs_.end()) return found->second;
  int cost = mostRecomputed + 1;
  if (!instruction->mayReadFromMemory() && llvm::isSafeToSpeculativelyExecute(instruction)) {
    cost = llvm::isa<llvm::CastInst>(value) ? 0 : 1;
    for (const llvm::Value* operand : instruction->operands()) cost += costOf(operand);
  }
  return costs_[value] = std::min(cost, mostRecomputed + 1);
}

Access Values::variableOf(const llvm::Value* value) {
  const llvm::Value* owner = webs_.lookup_or(value, value);
  const auto [found, isNew] = variables_.try_emplace(owner);
  if (isNew) found->second = draft_.newVariable(typeOf(*value), owner->getName());
  return found->second;
}

std::optional<Access> Values::snapshotOf(const llvm::Value* value) {
  if (!webs_.contains(value) || !value->getType()->isIntOrPtrTy()) return std::nullopt;
  const auto [found, isNew] = snapshots_.try_emplace(value);
  if (isNew) found->second = draft_.newVariable(typeOf(*value), value->getName());
  return found->second;
}

Expr Values::ofConstant(const llvm::Constant& constant) {
  if (llvm::isa<llvm::UndefValue>(constant) || constant.isNullValue())
    return makeConstant(typeOf(constant), 0);
  const Type type = typeOf(constant);
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant))
    return makeConstant(type, integer->getZExtValue());
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&constant))
    return makeConstant(type, real->getValue().bitcastToAPInt().getZExtValue());
  refuse(constant, "the loop uses the address of " +
                       constant.stripInBoundsOffsets()->getName().str() + ", which is no input");
}

Expr Values::asIndex(const llvm::Value* value) {
  if (!value->getType()->isIntegerTy() || value->getType()->isIntegerTy(1)) return nullptr;
  const Type type = typeOf(*value);
  const AffineForm form = forms_.of(value);
  if (hasSymbols(form.value)) return nullptr;
  // An index is computed in 64 bits and must not overflow there.
  const auto fits = [&](const Affine& side) {
    return forms_.facts().implies(side + (std::int64_t{1} << 62));
  };
  const bool simple = form.value.terms().size() == 1 && form.value.constant() == 0 &&
                      std::abs(form.value.terms()[0].factor) == 1;
  if (!form.exact && !simple && !(fits(form.value) && fits(-form.value))) return nullptr;
  return indexOrConstant(type, form.value);
}

Expr Values::read(const llvm::Value* value, bool lasting) {
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return ofConstant(*constant);
  if (Expr index = asIndex(value)) return index;
  if (const auto* input = llvm::dyn_cast<llvm::Argument>(value))
    return makeInput(typeOf(*input), input->getArgNo());
  if (isStored(value)) {
    const std::optional<Access> snapshot = lasting ? snapshotOf(value) : std::nullopt;
    return makeLoad(snapshot ? *snapshot : variableOf(value));
  }
  const std::uint64_t epoch = forms_.facts().epoch();
  if (std::exchange(recomputedEpoch_, epoch) != epoch) recomputed_.clear();
  if (Expr known = recomputed_.lookup(value)) return known;
  Expr result = recomputed(*llvm::cast<llvm::Instruction>(value));
  return recomputed_[value] = result;
}

Expr Values::recomputed(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::AllocaInst>(instruction)) {
    const std::uint64_t next = (privateAddresses_.size() + 1) * privateAddressSpacing;
    return makeConstant(Type::I64, privateAddresses_.try_emplace(&instruction, next).first->second);
  }
  const Induction* induction = recurrences_.inductionOf(&instruction);
  if (induction == nullptr) return computed(instruction);
  const Type type = typeOf(instruction);
  const Expr iteration =
      resized(ofForm(forms_.countingOf(*induction->loop).iteration()), type, Op::SExt);
  return makeSum(anywhere(induction->start),
                 makeOperation(Op::Mul, type, {iteration, anywhere(induction->step)}));
}

Expr Values::computed(const llvm::Instruction& instruction) {
  if (Expr index = asIndex(&instruction)) return index;
  if (const auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction))
    for (const bool side : {true, false})
      if (domainOf(forms_, select->getCondition(), side).pieces.empty())
        return atUse(side ? select->getFalseValue() : select->getTrueValue());
  return operationOf(instruction, [this](const llvm::Value* operand) { return atUse(operand); });
}

Expr Values::ofSymbol(const llvm::Value* value) {
  if (!value->getType()->isPointerTy() || forms_.baseOf(value) == value)
    return resized(anywhere(value), Type::I64, Op::SExt);
  return makeOperation(Op::Sub, Type::I64, {anywhere(value), anywhere(forms_.baseOf(value))});
}

Expr Values::ofForm(const Affine& form) {
  Affine plain = form;
  Expr sum;
  for (const Affine::Term& term : form.terms()) {
    if (!isSymbol(term)) continue;
    plain = plain.without(term.variable());
    sum = makeSum(sum, makeProduct(ofSymbol(forms_.valueOf(term)), term.factor));
  }
  return makeSum(sum, indexOrConstant(Type::I64, plain));
}

} // namespace loopswap::raising

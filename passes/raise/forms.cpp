#include "passes/raise/forms.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/SaveAndRestore.h>

namespace loopswap::raising {
namespace {

using Instruction = llvm::Instruction;

/// Larger numbers come from hashing, not indexing, and would overflow in later passes.
constexpr std::int64_t largestFactor = std::int64_t{1} << 36;
constexpr unsigned widestRange = 62;
/// The quotients that periodic subscripts such as (i - 1 + n) % n have.
constexpr std::int64_t lowestQuotient = -1;
constexpr std::int64_t highestQuotient = 2;

std::int64_t powerOfTwo(unsigned bits) { return std::int64_t{1} << std::min(bits, widestRange); }

unsigned widthOf(const llvm::Value* value) {
  return value->getType()->isPointerTy() ? 64 : value->getType()->getIntegerBitWidth();
}

bool isModest(const Affine& affine) {
  return std::abs(affine.constant()) < powerOfTwo(widestRange) &&
         std::ranges::all_of(
             affine.terms(),
             [](const Affine::Term& term) { return std::abs(term.factor) <= largestFactor; });
}

/// The same value modulo 2^width, with the smallest numbers.
Affine reduced(const Affine& affine, unsigned width) {
  const auto wrapped = [&](std::int64_t x) { return llvm::SignExtend64(x, width); };
  Affine result(wrapped(affine.constant()));
  for (const Affine::Term& term : affine.terms())
    result = result + Affine::of(term.symbol, wrapped(term.factor));
  return result;
}

std::optional<Affine> exactQuotient(const Affine& dividend, std::int64_t divisor) {
  Affine quotient(floorDivide(dividend.constant(), divisor));
  for (const Affine::Term& term : dividend.terms()) {
    if (term.factor % divisor != 0) return std::nullopt;
    quotient = quotient + Affine::of(term.symbol, term.factor / divisor);
  }
  return quotient;
}

std::optional<Span> rangeOf(const llvm::Value* value) {
  if (!value->getType()->isIntegerTy() || widthOf(value) > 64) return std::nullopt;
  llvm::ConstantRange range = llvm::computeConstantRange(value, true);
  if (const auto* widened = llvm::dyn_cast<llvm::ZExtInst>(value))
    range =
        llvm::ConstantRange::getFull(widthOf(widened->getOperand(0))).zeroExtend(widthOf(value));
  if (range.isEmptySet() || range.getMinSignedBits() > widestRange) return std::nullopt;
  return Span{range.getSignedMin().getSExtValue(), range.getSignedMax().getSExtValue()};
}

/// The one input or private array that every path to a pointer starts from.
const llvm::Value* soleOriginOf(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> origins;
  llvm::getUnderlyingObjects(pointer, origins, nullptr, 0);
  llvm::erase_if(origins, llvm::IsaPred<llvm::UndefValue>);
  const bool sole = origins.size() == 1 && llvm::isa<llvm::Argument, llvm::AllocaInst>(origins[0]);
  return sole ? origins[0] : nullptr;
}

bool isRemainder(const llvm::Value* value) {
  const unsigned opcode = llvm::cast<Instruction>(value)->getOpcode();
  return opcode == Instruction::SRem || opcode == Instruction::URem || opcode == Instruction::And;
}

bool isMinimum(const llvm::Value* extreme) {
  const auto* call = llvm::dyn_cast<llvm::MinMaxIntrinsic>(extreme);
  return call != nullptr && llvm::ICmpInst::isLT(call->getPredicate());
}

} // namespace

bool hasSymbols(const Affine& affine) { return std::ranges::any_of(affine.terms(), isSymbol); }

void AffineForms::declareParameter(const llvm::Value* value, const Parameter& parameter) {
  parameters_[value] = parameter.name;
  facts_.declareParameter(parameter);
  if (const std::optional<Span> range = rangeOf(value)) facts_.declareRange(parameter.name, *range);
}

void AffineForms::count(const llvm::Loop& loop, Counting counting) {
  countings_[&loop] = std::move(counting);
  known_.clear();
}

void AffineForms::startProbing(const Counting& counting) {
  probed_ = counting;
  known_.clear();
}

Constraints AffineForms::stopProbing() {
  probed_.reset();
  known_.clear();
  return std::exchange(obligations_, {});
}

void AffineForms::suppose(const llvm::Value* condition, std::optional<bool> value) {
  supposed_[condition] = value;
  known_.clear();
}

const llvm::Value* AffineForms::baseOf(const llvm::Value* pointer) {
  if (const llvm::Value* base = bases_.lookup(pointer)) return base;
  const llvm::Value* base = pointer;
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer))
    base = baseOf(address->getPointerOperand());
  else if (const Induction* induction = recurrences_.inductionOf(pointer))
    base = baseOf(induction->start);
  else if (const llvm::Value* origin = soleOriginOf(pointer))
    base = origin;
  return bases_[pointer] = base;
}

AffineForm AffineForms::symbolFor(const llvm::Value* value) {
  const auto [found, isNew] = symbols_.try_emplace(value, "#" + std::to_string(symbols_.size()));
  if (isNew) {
    symbolValues_[found->second] = value;
    if (const std::optional<Span> range = rangeOf(value))
      facts_.declareRange(found->second, *range);
  }
  return {Affine::of(found->second), true};
}

AffineForm AffineForms::of(const llvm::Value* value) {
  if (std::exchange(knownEpoch_, facts_.epoch()) != facts_.epoch()) known_.clear();
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  std::optional<AffineForm> form;
  try {
    form = widthOf(value) <= 64 ? derive(value) : std::nullopt;
    if (form && !form->exact) form->value = reduced(form->value, widthOf(value));
  } catch (const Error& error) {
    if (!error.isLimit()) throw;
    form.reset();
  }
  if (!form || !isModest(form->value)) form = symbolFor(value);
  if (form->value.isConstant())
    form =
        AffineForm{llvm::SignExtend64(form->value.constant(), std::min(widthOf(value), 64U)), true};
  return known_[value] = *form;
}

std::optional<AffineForm> AffineForms::derive(const llvm::Value* value) {
  if (value->getType()->isPointerTy() && baseOf(value) == value) return AffineForm{0, true};
  if (llvm::isa<llvm::UndefValue>(value)) return AffineForm{0, true};
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value))
    return AffineForm{Affine(constant->getSExtValue()) * 1, true};
  if (const auto found = parameters_.find(value); found != parameters_.end())
    return AffineForm{Affine::of(found->second), true};
  if (const Induction* induction = recurrences_.inductionOf(value))
    return ofInduction(value, *induction);
  if (const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value))
    return ofArithmetic(*operation);
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) return ofCast(*cast);
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(value))
    return ofAddress(*address);
  if (const auto* frozen = llvm::dyn_cast<llvm::FreezeInst>(value))
    return AffineForm{of(frozen->getOperand(0)).value, false};
  if (const auto* select = llvm::dyn_cast<llvm::SelectInst>(value))
    for (const bool side : {true, false})
      if (domainOf(*this, select->getCondition(), side).pieces.empty())
        return of(side ? select->getFalseValue() : select->getTrueValue());
  return ofExtreme(value);
}

std::optional<AffineForm> AffineForms::ofInduction(const llvm::Value* phi,
                                                   const Induction& induction) {
  const Counting& counting = countingOf(*induction.loop);
  const Affine step = of(induction.step).value;
  if (!step.isConstant()) return std::nullopt;
  if (phi == counting.primary)
    return AffineForm{counting.position * step.constant(), induction.neverWraps};
  const Affine start = induction.neverWraps ? asSigned(induction.start) : of(induction.start).value;
  return AffineForm{start + counting.iteration() * step.constant(), induction.neverWraps};
}

std::optional<AffineForm> AffineForms::ofArithmetic(const llvm::BinaryOperator& operation) {
  const auto* overflowing = llvm::dyn_cast<llvm::OverflowingBinaryOperator>(&operation);
  const bool exact = overflowing != nullptr && overflowing->hasNoSignedWrap();
  const auto operand = [&](unsigned i) {
    return exact ? asSigned(operation.getOperand(i)) : of(operation.getOperand(i)).value;
  };
  switch (operation.getOpcode()) {
  case Instruction::Add: return AffineForm{operand(0) + operand(1), exact};
  case Instruction::Sub: return AffineForm{operand(0) - operand(1), exact};
  case Instruction::Mul:
    for (const unsigned i : {1U, 0U})
      if (operand(i).isConstant()) return AffineForm{operand(1 - i) * operand(i).constant(), exact};
    return std::nullopt;
  case Instruction::Shl: {
    const Affine shift = operand(1);
    if (!shift.isConstant() || shift.constant() < 0 || shift.constant() >= widestRange) break;
    return AffineForm{operand(0) * powerOfTwo(shift.constant()), exact};
  }
  case Instruction::Or:
    if (!llvm::cast<llvm::PossiblyDisjointInst>(operation).isDisjoint()) break;
    return AffineForm{operand(0) + operand(1), false};
  case Instruction::Xor:
    if (operand(1) != Affine(-1)) break;
    return AffineForm{negated(operand(0)), of(operation.getOperand(0)).exact};
  default: return ofDivision(operation);
  }
  return std::nullopt;
}

std::optional<std::pair<Affine, std::int64_t>>
AffineForms::flooredQuotientOf(const llvm::Value* value) {
  const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
  if (operation == nullptr || operation->getType()->isIntegerTy(1)) return std::nullopt;
  const Affine right = of(operation->getOperand(1)).value;
  if (!right.isConstant() || right.constant() <= 0) return std::nullopt;
  const llvm::Value* left = operation->getOperand(0);
  const unsigned opcode = operation->getOpcode();
  std::int64_t divisor = right.constant();
  if (opcode == Instruction::AShr || opcode == Instruction::LShr)
    divisor = powerOfTwo(std::min<std::int64_t>(divisor, widestRange));
  else if (opcode == Instruction::And && llvm::isMask_64(divisor))
    ++divisor;
  else if (!operation->isIntDivRem())
    return std::nullopt;
  if (divisor > largestFactor) return std::nullopt;
  if (opcode == Instruction::And) return std::pair(of(left).value, divisor);
  if (opcode == Instruction::AShr) return std::pair(asSigned(left), divisor);
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem) {
    const Affine dividend = asSigned(left);
    const bool divides = dividend.constant() % divisor == 0 && exactQuotient(dividend, divisor);
    if (!divides && !ensure(dividend)) return std::nullopt;
    return std::pair(dividend, divisor);
  }
  const std::optional<Affine> dividend = asUnsigned(left);
  return dividend ? std::optional(std::pair(*dividend, divisor)) : std::nullopt;
}

std::optional<AffineForm> AffineForms::ofDivision(const llvm::BinaryOperator& operation) {
  const auto division = flooredQuotientOf(&operation);
  if (!division) return std::nullopt;
  const auto& [dividend, divisor] = *division;
  std::optional<Affine> quotient = exactQuotient(dividend, divisor);
  Affine whole;
  for (const Affine::Term& term : dividend.terms())
    if (term.factor % divisor == 0) whole = whole + Affine::of(term.symbol, term.factor / divisor);
  for (std::int64_t guess = lowestQuotient;
       !quotient && !hasSymbols(dividend) && guess <= highestQuotient; ++guess) {
    const Affine remainder = dividend - (whole + guess) * divisor;
    if (facts_.implies(remainder) && facts_.implies(negated(remainder - divisor)))
      quotient = whole + guess;
  }
  if (!quotient) return std::nullopt;
  return AffineForm{isRemainder(&operation) ? dividend - *quotient * divisor : *quotient,
                    divisor > 1 || isRemainder(&operation)};
}

std::optional<AffineForm> AffineForms::ofCast(const llvm::CastInst& cast) {
  const llvm::Value* source = cast.getOperand(0);
  switch (cast.getOpcode()) {
  case Instruction::Trunc:
    if (cast.hasNoSignedWrap()) return AffineForm{asSigned(source), true};
    return AffineForm{of(source).value, false};
  case Instruction::SExt: return AffineForm{asSigned(source), true};
  case Instruction::ZExt: {
    const std::optional<Affine> value = cast.hasNonNeg() ? asSigned(source) : asUnsigned(source);
    return value ? std::optional(AffineForm{*value, true}) : std::nullopt;
  }
  case Instruction::PtrToInt:
  case Instruction::PtrToAddr:
    return AffineForm{symbolFor(baseOf(source)).value + of(source).value, false};
  default: return std::nullopt;
  }
}

std::optional<AffineForm> AffineForms::ofAddress(const llvm::GetElementPtrInst& address) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scaled;
  llvm::APInt constant(64, 0);
  if (!address.collectOffset(address.getDataLayout(), 64, scaled, constant)) return std::nullopt;
  Affine offset = of(address.getPointerOperand()).value + constant.getSExtValue();
  for (const auto& [index, bytes] : scaled)
    offset =
        offset + (widthOf(index) < 64 ? asSigned(index) : of(index).value) * bytes.getSExtValue();
  return AffineForm{offset, false};
}

/// The two values of which a min, a max or an abs is the signed min or max.
std::optional<std::pair<Affine, Affine>> AffineForms::choicesOf(const llvm::Value* extreme) {
  if (const auto* abs = llvm::dyn_cast<llvm::IntrinsicInst>(extreme);
      abs != nullptr && abs->getIntrinsicID() == llvm::Intrinsic::abs) {
    const Affine x = asSigned(abs->getArgOperand(0));
    if (hasSymbols(x) || !ensureWithin(-x, widthOf(abs) - 1)) return std::nullopt;
    return std::pair(x, -x);
  }
  const auto* call = llvm::dyn_cast<llvm::MinMaxIntrinsic>(extreme);
  if (call == nullptr) return std::nullopt;
  std::pair choices(asSigned(call->getLHS()), asSigned(call->getRHS()));
  if (!call->isSigned() && !(ensure(choices.first) && ensure(choices.second))) return std::nullopt;
  return choices;
}

std::optional<AffineForm> AffineForms::ofExtreme(const llvm::Value* value) {
  const auto choices = choicesOf(value);
  if (!choices) return std::nullopt;
  const auto& [a, b] = *choices;
  if (facts_.implies(b - a)) return AffineForm{isMinimum(value) ? a : b, true};
  if (facts_.implies(a - b)) return AffineForm{isMinimum(value) ? b : a, true};
  return std::nullopt;
}

std::optional<Affine> AffineForms::borderOf(const llvm::Value* value) {
  if (const auto choices = choicesOf(value)) return choices->second - choices->first;
  const auto division = flooredQuotientOf(value);
  if (!division) return std::nullopt;
  const auto& [dividend, divisor] = *division;
  if (!facts_.implies(dividend - lowestQuotient * divisor) ||
      !facts_.implies(negated(dividend - (highestQuotient + 1) * divisor)))
    return std::nullopt;
  for (std::int64_t quotient = lowestQuotient + 1; quotient <= highestQuotient; ++quotient)
    if (Affine border = dividend - quotient * divisor; !facts_.implies(border)) return border;
  return std::nullopt;
}

std::optional<Restatement> AffineForms::restate(const Affine& goal, const Affine::Term& symbol) {
  const llvm::Value* value = valueOf(symbol);
  if (const auto choices = choicesOf(value))
    return Restatement{{goal.substituted(symbol.variable(), choices->first),
                        goal.substituted(symbol.variable(), choices->second)},
                       isMinimum(value) == (symbol.factor > 0)};
  const auto division = std::abs(symbol.factor) == 1 ? flooredQuotientOf(value) : std::nullopt;
  if (!division || isRemainder(value) || division->second == 1) return std::nullopt;
  const auto& [dividend, divisor] = *division;
  const Affine rest = goal.without(symbol.variable()) * divisor;
  return Restatement{{symbol.factor > 0 ? rest + dividend : rest + (divisor - 1) - dividend}};
}

std::optional<Restatement> AffineForms::restate(const Affine& goal) {
  std::optional<Restatement> alternatives;
  for (const Affine::Term& term : goal.terms()) {
    std::optional<Restatement> restated = isSymbol(term) ? restate(goal, term) : std::nullopt;
    if (restated && restated->needsAll) return restated;
    if (restated) alternatives = std::move(restated);
  }
  return alternatives;
}

bool AffineForms::ensure(const Affine& goal) {
  const bool deferred = probed_ && goal.uses(probed_->counter);
  const Affine now = deferred ? goal.substituted(probed_->counter, probed_->first) : goal;
  bool holds = hasSymbols(now) ? facts_.implies(now) : facts_.ensure(now);
  const llvm::SaveAndRestore deeper(restatements_, restatements_ + 1);
  const bool settled = holds || restatements_ > mostRestatements;
  if (const std::optional<Restatement> restated = settled ? std::nullopt : restate(now)) {
    const auto follows = [this](const Affine& part) { return ensure(part); };
    holds = restated->needsAll ? std::ranges::all_of(restated->goals, follows)
                               : std::ranges::any_of(restated->goals, follows);
  }
  if (holds && deferred) obligations_.push_back(goal);
  return holds;
}

bool AffineForms::ensureWithin(const Affine& value, unsigned bits) {
  return ensure(value + powerOfTwo(bits)) && ensure(negated(value - powerOfTwo(bits)));
}

Affine AffineForms::asSigned(const llvm::Value* value) {
  const AffineForm form = of(value);
  if (form.exact) return form.value;
  const AffineForm exact = ensureWithin(form.value, widthOf(value) - 1)
                               ? AffineForm{form.value, true}
                               : symbolFor(value);
  if (exact.value == form.value) known_[value] = exact;
  return exact.value;
}

std::optional<Affine> AffineForms::asUnsigned(const llvm::Value* value) {
  const AffineForm form = of(value);
  const std::int64_t modulus = powerOfTwo(widthOf(value));
  if (ensure(form.value) && (form.exact || ensure(negated(form.value - modulus))))
    return form.value;
  // Constants are kept signed, so a value in the upper half of the range comes out negative.
  if (widthOf(value) < 64 && (probed_ || facts_.implies(negated(form.value))) &&
      ensure(negated(form.value)) && ensure(form.value + modulus))
    return form.value + modulus;
  return std::nullopt;
}

} // namespace loopswap::raising

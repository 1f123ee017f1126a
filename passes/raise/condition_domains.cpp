#include "passes/raise/forms.h"

#include <algorithm>
#include <llvm/IR/PatternMatch.h>

namespace loopswap::raising {
namespace {

namespace pattern = llvm::PatternMatch;

constexpr int deepestCondition = 8;

ConditionDomain nowhere() { return {Pieces{}, true}; }

class ConditionSolver {
public:
  explicit ConditionSolver(AffineForms& forms) : forms_(forms) {}

  ConditionDomain of(const llvm::Value* condition, bool wanted, int depth) {
    const llvm::Value* a = nullptr;
    const llvm::Value* b = nullptr;
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(condition))
      return constant->isOne() == wanted ? ConditionDomain{everywhere(), true} : nowhere();
    if (const std::optional<bool> supposed = forms_.supposed(condition))
      return *supposed == wanted ? ConditionDomain{everywhere(), true} : nowhere();
    if (depth > deepestCondition) return {};
    if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(condition))
      return ofComparison(wanted ? comparison->getPredicate() : comparison->getInversePredicate(),
                          comparison->getOperand(0), comparison->getOperand(1));
    if (pattern::match(condition, pattern::m_Not(pattern::m_Value(a))))
      return of(a, !wanted, depth + 1);
    const bool isAnd =
        pattern::match(condition, pattern::m_LogicalAnd(pattern::m_Value(a), pattern::m_Value(b)));
    if (!isAnd &&
        !pattern::match(condition, pattern::m_LogicalOr(pattern::m_Value(a), pattern::m_Value(b))))
      return ofInteger(condition, wanted);
    const ConditionDomain first = of(a, wanted, depth + 1);
    const ConditionDomain second = of(b, wanted, depth + 1);
    return isAnd == wanted ? both(first, second) : either(first, second);
  }

private:
  ConditionDomain both(const ConditionDomain& a, const ConditionDomain& b) {
    Pieces pieces = forms_.facts().intersection(a.pieces, b.pieces);
    if (pieces.size() > mostPieces) return {a.pieces, false};
    const bool exact = pieces.empty() || (a.exact && b.exact);
    return {std::move(pieces), exact};
  }

  ConditionDomain either(const ConditionDomain& a, const ConditionDomain& b) {
    if (a.pieces.empty()) return b;
    if (b.pieces.empty()) return a;
    Pieces rest = b.pieces;
    for (const Constraints& piece : a.pieces) {
      rest = forms_.facts().intersection(outside(piece), rest);
      if (a.pieces.size() + rest.size() > mostPieces) return {};
    }
    rest.insert(rest.begin(), a.pieces.begin(), a.pieces.end());
    return {coalesced(std::move(rest)), a.exact && b.exact};
  }

  Pieces outside(const Constraints& piece) {
    Pieces pieces;
    for (auto broken = piece.begin(); broken != piece.end(); ++broken) {
      pieces.emplace_back(piece.begin(), broken);
      pieces.back().push_back(negated(*broken));
    }
    return forms_.facts().intersection(everywhere(), pieces);
  }

  ConditionDomain nonNegative(const Affine& goal, int restatements = 0) {
    const bool probing = forms_.probed() != nullptr;
    const std::optional<Restatement> restated =
        restatements < mostRestatements ? forms_.restate(goal) : std::nullopt;
    if (restated && (restated->needsAll || !probing)) {
      ConditionDomain domain = nonNegative(restated->goals[0], restatements + 1);
      if (restated->goals.size() == 1) return domain;
      const ConditionDomain other = nonNegative(restated->goals[1], restatements + 1);
      return restated->needsAll ? both(domain, other) : either(domain, other);
    }
    if (hasSymbols(goal) && !probing) return {};
    return {forms_.facts().intersection(everywhere(), {{goal}}), true};
  }

  /// A flag that is a parameter.
  ConditionDomain ofInteger(const llvm::Value* condition, bool wanted) {
    if (!llvm::isa<llvm::Argument>(condition)) return {};
    const Affine value = forms_.asSigned(condition);
    return nonNegative(wanted ? negated(value) : value);
  }

  ConditionDomain ofEquality(const Affine& difference, bool equal) {
    if (equal) return both(nonNegative(difference), nonNegative(-difference));
    if (const Counting* counting = forms_.probed();
        counting && difference.uses(counting->counter)) {
      // A loop that tests with != approaches its end from one side.
      const Affine remaining = difference * (difference.factorOf(counting->counter) < 0 ? 1 : -1);
      if (forms_.ensure(remaining)) return nonNegative(remaining - 1);
    }
    return either(nonNegative(negated(difference)), nonNegative(difference - 1));
  }

  std::optional<Affine> differenceOf(llvm::CmpInst::Predicate predicate, const llvm::Value* a,
                                     const llvm::Value* b) {
    const bool pointers = a->getType()->isPointerTy();
    if (pointers && forms_.baseOf(a) != forms_.baseOf(b)) return std::nullopt;
    if (pointers || llvm::ICmpInst::isEquality(predicate)) {
      const AffineForm x = forms_.of(a);
      const AffineForm y = forms_.of(b);
      // No object wraps around the address space, and a small difference is 0 only if it is 0.
      const unsigned bits = pointers ? 63 : a->getType()->getIntegerBitWidth();
      Affine difference = x.value - y.value;
      if ((!pointers && x.exact && y.exact) ||
          (forms_.ensureWithin(difference, bits) && forms_.ensureWithin(-difference, bits)))
        return difference;
      return std::nullopt;
    }
    if (llvm::ICmpInst::isSigned(predicate)) return forms_.asSigned(a) - forms_.asSigned(b);
    const std::optional<Affine> x = forms_.asUnsigned(a);
    const std::optional<Affine> y = x ? forms_.asUnsigned(b) : std::nullopt;
    return x && y ? std::optional(*x - *y) : std::nullopt;
  }

  ConditionDomain ofComparison(llvm::CmpInst::Predicate predicate, const llvm::Value* a,
                               const llvm::Value* b) {
    if (!a->getType()->isIntOrPtrTy()) return {};
    const std::optional<Affine> difference = differenceOf(predicate, a, b);
    if (!difference) return {};
    if (llvm::ICmpInst::isEquality(predicate))
      return ofEquality(*difference, predicate == llvm::CmpInst::ICMP_EQ);
    const bool greater = llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate);
    return nonNegative(*difference * (greater ? 1 : -1) -
                       (llvm::CmpInst::isStrictPredicate(predicate) ? 1 : 0));
  }

  AffineForms& forms_;
};

} // namespace

ConditionDomain domainOf(AffineForms& forms, const llvm::Value* condition, bool wanted) {
  return ConditionSolver(forms).of(condition, wanted, 0);
}

Constraints conjunctionOf(AffineForms& forms, const Affine& goal, int restatements) {
  const std::optional<Restatement> restated =
      restatements < mostRestatements ? forms.restate(goal) : std::nullopt;
  if (!restated || !restated->needsAll) return {goal.tightened()};
  Constraints all;
  for (const Affine& part : restated->goals)
    llvm::append_range(all, conjunctionOf(forms, part, restatements + 1));
  return all;
}

} // namespace loopswap::raising
